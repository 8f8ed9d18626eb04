#include <math.h>

void run(const float x[restrict][384], float y[restrict][384], const float *restrict g,
         const float *restrict b, long first, long end) {
    for (long i = first; i < end; i++) {
        float mean = 0, v = 0;
        for (int j = 0; j < 384; j++)
            mean += x[i][j];
        mean /= 384;
        for (int j = 0; j < 384; j++)
            v += (x[i][j] - mean) * (x[i][j] - mean);
        float s = 1 / sqrtf(v / 384 + 1e-5f);
        for (int j = 0; j < 384; j++)
            y[i][j] = (x[i][j] - mean) * s * g[j] + b[j];
    }
}
