void run(const float *restrict x, float *restrict y) {
    float line[DELAY] = {0};
    for (int i = 0, at = 0; i < N; i++) {
        line[at] = y[i] = x[i] + 0.7f * line[at];
        if (++at == DELAY)
            at = 0;
    }
}
