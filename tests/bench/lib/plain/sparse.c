void run(const int *restrict start, const int *restrict col, const float *restrict val,
         const float *restrict x, float *restrict y, long first, long end) {
    for (long i = first; i < end; i++) {
        float s = 0;
        for (int n = start[i]; n < start[i + 1]; n++)
            s += val[n] * x[col[n]];
        y[i] = s;
    }
}
