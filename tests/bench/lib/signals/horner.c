void run(const float *restrict x, float *restrict y, const float *restrict c, long first,
         long end) {
    for (long i = first; i < end; i++) {
        float total = c[0];
        for (int k = 1; k < 13; k++)
            total = total * x[i] + c[k];
        y[i] = total;
    }
}
