#include <stdint.h>
#include <stdlib.h>

static int segment(int size) {
    static const int ends[] = {0xff, 0x1ff, 0x3ff, 0x7ff, 0xfff, 0x1fff, 0x3fff};
    for (int n = 0; n < 7; n++)
        if (size <= ends[n])
            return n;
    return 7;
}

void run(const int16_t *restrict x, uint8_t *restrict y, long first, long end) {
    for (long i = first; i < end; i++) {
        int size = (abs(x[i]) < 32635 ? abs(x[i]) : 32635) + 132, n = segment(size);
        y[i] = (n << 4 | (size >> (n + 3) & 15)) ^ (x[i] < 0 ? 0x7f : 0xff);
    }
}
