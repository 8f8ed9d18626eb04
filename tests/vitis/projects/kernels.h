// The kernels of all these projects.
#pragma once

#include <adf.h>

struct line {
    int32 slope;
    float offset;
};

namespace shapes {

template <class T, int Step> class ramp {
    line rule;
    T (&table)[4];
    unsigned calls = 0;

  public:
    ramp(line given, T (&values)[4], unsigned first) : rule(given), table(values), calls(first) {
    }

    void run(adf::output_buffer<T, adf::extents<4>> &out);

    static void registerKernelClass() {
        REGISTER_FUNCTION(ramp::run);
        REGISTER_PARAMETER(table);
    }
};

} // namespace shapes

extern int32 weights[4];

void start_at_100();
void weigh(input_window_int32 *in, output_window_int32 *out);
void add_gain(adf::input_buffer<int32> &in, adf::output_buffer<int32> &out, int16 gain, int32 &sum);
void copy(adf::input_buffer<int32> &in, adf::output_buffer<int32> &out);
void swap_parts(adf::input_circular_buffer<cint16> &in, adf::output_buffer<cint16> &out);
void every_other(adf::input_async_buffer<int32> &in, output_stream<int32> *out);
void widen(input_stream<int32> *in, output_cascade<acc80> *out);
void narrow(input_stream<acc80> *in, output_stream<int32> *out);
template <class T> void halve(adf::input_buffer<T> &in, adf::output_buffer<T> &out, T plus);
void echo(input_stream<int32> *in, input_stream<int32> *back, output_stream<int32> *out);
void count_for_ever(output_stream<int32> *out);
void repeat_for_ever(input_stream<int32> *in, output_stream<int32> *out);
