#include <stdint.h>

void run(const uint8_t x[restrict][N], uint32_t *restrict y, const uint32_t *restrict table,
         long first, long end) {
    for (long row = first; row < end; row++) {
        uint32_t rest = 0xffffffff;
        for (int i = 0; i < N; i++)
            rest = table[(rest ^ x[row][i]) & 255] ^ rest >> 8;
        y[row] = ~rest;
    }
}
