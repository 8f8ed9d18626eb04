#include <adf.h>

// Adds each window, from its margin on, to the one that it holds.
void older(input_window<int16> *x, output_window_int16 *sums) {
    for (unsigned i = 0; i < window_size(x); i++)
        window_writeincr(sums, window_read(sums) + window_readincr(x));
}
