#include <string.h>

void run(const float x[restrict][150], float y[restrict][150]) {
    memcpy(y, x, 150 * sizeof *y);
    for (int m = 0; m < 150; m++)
        for (int i = 0; i < 150; i++)
            for (int j = 0; j < 150; j++)
                if (y[i][m] + y[m][j] < y[i][j])
                    y[i][j] = y[i][m] + y[m][j];
}
