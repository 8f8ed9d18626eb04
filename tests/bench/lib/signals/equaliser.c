void run(const float x[restrict][2], float y[restrict][2], const float c[restrict][5]) {
    float z[2][3][2] = {0};
    for (int i = 0; i < N; i++)
        for (int side = 0; side < 2; side++) {
            float v = x[i][side];
            for (int s = 0; s < 3; s++) {
                float next = c[s][0] * v + z[side][s][0];
                z[side][s][0] = c[s][1] * v - c[s][3] * next + z[side][s][1];
                z[side][s][1] = c[s][2] * v - c[s][4] * next;
                v = next;
            }
            y[i][side] = v;
        }
}
