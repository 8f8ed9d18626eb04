void run(const float x[restrict][325], float y[restrict][321], long first, long end) {
    static float slopes[2][2][242][323]; // for each of two threads
    float(*gx)[323] = slopes[first > 0][0], (*gy)[323] = slopes[first > 0][1];
    for (long i = first; i < end + 2; i++)
        for (int j = 0; j < 323; j++) {
            gx[i][j] = x[i + 1][j + 2] - x[i + 1][j];
            gy[i][j] = x[i + 2][j + 1] - x[i][j + 1];
        }
    for (long i = first; i < end; i++)
        for (int j = 0; j < 321; j++) {
            float a = 0, b = 0, c = 0;
            for (int u = 0; u < 3; u++)
                for (int v = 0; v < 3; v++) {
                    float p = gx[i + u][j + v], q = gy[i + u][j + v];
                    a += p * p;
                    b += q * q;
                    c += p * q;
                }
            y[i][j] = a * b - c * c - 0.04f * (a + b) * (a + b);
        }
}
