#include <math.h>

void run(const float *restrict x, float *restrict y) {
    float cut = 0;
    for (int i = 0; i < N; i++) {
        float wanted = 0.75f * fmaxf(8.686f * logf(fabsf(x[i]) + 1e-6f) + 10, 0);
        cut += (wanted > cut ? 0.1f : 0.002f) * (wanted - cut);
        y[i] = x[i] * expf(-0.1151f * cut);
    }
}
