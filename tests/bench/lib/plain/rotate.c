#include <math.h>
#include <stdint.h>

void run(const uint8_t x[restrict][487], uint8_t y[restrict][487], const float *restrict m,
         long first, long end) {
    for (int i = first; i < end; i++)
        for (int j = 0; j < 487; j++) {
            float u = m[0] * (j - 243) - m[1] * (i - 180) + 243,
                  v = m[1] * (j - 243) + m[0] * (i - 180) + 180;
            int c = floorf(u), r = floorf(v);
            y[i][j] = 0;
            if (r >= 0 && r < 359 && c >= 0 && c < 486) {
                float a = u - c, b = v - r;
                float top = x[r][c] * (1 - a) + x[r][c + 1] * a,
                      low = x[r + 1][c] * (1 - a) + x[r + 1][c + 1] * a;
                y[i][j] = top * (1 - b) + low * b;
            }
        }
}
