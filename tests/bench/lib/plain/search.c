void run(const float *restrict x, int *restrict y, const float *restrict t, long first, long end) {
    for (long i = first; i < end; i++) {
        int lo = 0, hi = 1000;
        while (lo < hi) {
            int mid = (lo + hi) / 2;
            if (t[mid] < x[i])
                lo = mid + 1;
            else
                hi = mid;
        }
        y[i] = lo;
    }
}
