#include <math.h>

void run(const float x[restrict][N], float y[restrict][N], long first, long end) {
    for (long row = first; row < end; row++) {
        float energy = 0;
        for (int i = 0; i < N; i++)
            energy += x[row][i] * x[row][i];
        float gain = 0.25f / sqrtf(energy / N);
        for (int i = 0; i < N; i++)
            y[row][i] = x[row][i] * gain;
    }
}
