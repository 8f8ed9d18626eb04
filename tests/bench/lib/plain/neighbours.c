void run(const float x[restrict][12], int y[restrict][5], const float p[restrict][12], long first,
         long end) {
    for (long i = first; i < end; i++) {
        float best[5] = {1e30f, 1e30f, 1e30f, 1e30f, 1e30f};
        for (int n = 0; n < 700; n++) {
            float d = 0;
            for (int c = 0; c < 12; c++)
                d += (x[i][c] - p[n][c]) * (x[i][c] - p[n][c]);
            if (d < best[4]) {
                int j = 4;
                for (; j > 0 && best[j - 1] > d; j--) {
                    best[j] = best[j - 1];
                    y[i][j] = y[i][j - 1];
                }
                best[j] = d;
                y[i][j] = n;
            }
        }
    }
}
