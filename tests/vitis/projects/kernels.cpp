#include "kernels.h"

template <class T, int Step>
void shapes::ramp<T, Step>::run(adf::output_buffer<T, adf::extents<4>> &out) {
    for (int i = 0; i < 4; i++)
        out.data()[i] = table[i] + rule.slope * int(calls) * Step + rule.offset;
    calls++;
}

static int32 bias;

void start_at_100() {
    bias = 100;
    printf("started\n");
}

// Each of four outputs weighs four inputs, of which three may be in the margin.
void weigh(input_window_int32 *in, output_window_int32 *out) {
    window_incr(in, 1);
    for (int i = 0; i < 4; i++) {
        int32 sum = bias;
        for (int32 weight : weights)
            sum += weight * window_readincr(in);
        window_decr(in, 3);
        window_writeincr(out, sum);
    }
}

void add_gain(adf::input_buffer<int32> &in, adf::output_buffer<int32> &out, int16 gain,
              int32 &sum) {
    sum = 0;
    for (unsigned i = 0; i < in.size(); i++)
        sum += out.data()[i] = in.data()[i] + gain;
}

void copy(adf::input_buffer<int32> &in, adf::output_buffer<int32> &out) {
    std::copy_n(in.data(), in.size(), out.data());
}

void swap_parts(adf::input_circular_buffer<cint16> &in, adf::output_buffer<cint16> &out) {
    auto x = aie::begin_circular(in);
    for (unsigned i = 0; i < out.size(); i++, x++)
        out.data()[i] = {(*x).imag, (*x).real};
}

// Holds a buffer for two calls.
void every_other(adf::input_async_buffer<int32> &in, output_stream<int32> *out) {
    static unsigned calls;
    if (calls % 2 == 0)
        in.acquire();
    writeincr(out, in.data()[calls % 2]);
    if (calls++ % 2)
        in.release();
}

#if __AIE_ARCH__ == 10
void widen(input_stream<int32> *in, output_cascade<acc80> *out) {
    writeincr(out, aie::mul(readincr_v<4>(in), int32(1 << 30)));
}

void narrow(input_stream<acc80> *in, output_stream<int32> *out) {
    writeincr(out, readincr_v<4>(in).to_vector<int32>(29));
}
#endif

template <class T> void halve(adf::input_buffer<T> &in, adf::output_buffer<T> &out, T plus) {
    for (unsigned i = 0; i < in.size(); i++)
        out.data()[i] = T(float(in.data()[i]) / 2 + float(plus));
}

void echo(input_stream<int32> *in, input_stream<int32> *back, output_stream<int32> *out) {
    writeincr(out, readincr(in) + readincr(back));
}

void repeat_for_ever(input_stream<int32> *in, output_stream<int32> *out) {
    auto copies = aie::broadcast<int32, 16>(readincr(in));
    for (;;)
        writeincr(out, copies);
}

void count_for_ever(output_stream<int32> *out) {
    for (uint32 n = 0;; n++)
        writeincr(out, int32(n));
}
