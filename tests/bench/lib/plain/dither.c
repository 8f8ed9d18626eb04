#include <stdint.h>
#include <string.h>

void run(const uint8_t x[restrict][301], uint8_t y[restrict][301]) {
    static int e[201][303];
    memset(e, 0, sizeof e);
    for (int i = 0; i < 200; i++)
        for (int j = 0; j < 301; j++) {
            int v = x[i][j] + e[i][j + 1] / 16, o = v > 127 ? 255 : 0, d = v - o;
            y[i][j] = o;
            e[i][j + 2] += 7 * d;
            e[i + 1][j] += 3 * d;
            e[i + 1][j + 1] += 5 * d;
            e[i + 1][j + 2] += d;
        }
}
