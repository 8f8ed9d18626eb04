#include <stdint.h>

void run(const uint8_t *restrict x, uint8_t *restrict y, long first, long end) {
    for (long i = first; i < end; i++) {
        uint8_t byte = 0;
        for (int k = 0; k < 8; k++)
            byte = byte << 1 | (x[8 * i + k] & 1);
        y[i] = byte;
    }
}
