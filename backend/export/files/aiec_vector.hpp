// Short sequences of the AIE API that exported kernels use again and again.
#pragma once

#include "aiec_scalar.hpp"

#include <aie_api/aie.hpp>

// Goes before a loop that has at least so many trips.
#if defined(__chess__)
#define PIPELINED(trips) [[chess::prepare_for_pipelining]] [[chess::min_loop_count(trips)]]
#elif defined(__AIECC__)
#define PIPELINED_PRAGMA(words) _Pragma(#words)
#define PIPELINED(trips) PIPELINED_PRAGMA(clang loop min_iteration_count(trips))
#else
#define PIPELINED(trips)
#endif

namespace vec {

// Kernels that share a tile share its modes, and expect them as the core starts.
struct default_modes_on_return {
    ~default_modes_on_return() {
        aie::set_rounding(aie::rounding_mode::floor);
        aie::set_saturation(aie::saturation_mode::none);
    }
};

// The lanes of `a` and `b` by turns, `run` at a time.
template <class T, unsigned N>
inline aie::vector<T, 2 * N> zip(const aie::vector<T, N> &a, const aie::vector<T, N> &b,
                                 unsigned run) {
    const auto halves = aie::interleave_zip(a, b, run);
    return aie::concat(halves.first, halves.second);
}

// Of a matrix with so many rows. AIE1 transposes only wide elements; a zip of the halves moves one
// bit of a lane's number from the row to the column.
template <unsigned Rows, class T, unsigned N>
inline aie::vector<T, N> transpose(const aie::vector<T, N> &v) {
#if __AIE_ARCH__ == 10
    if constexpr (Rows == 1)
        return v;
    else
        return transpose<Rows / 2>(
            zip(v.template extract<N / 2>(0), v.template extract<N / 2>(1), 1));
#else
    return aie::transpose(v, Rows, N / Rows);
#endif
}

// To a wider integer type, which holds every value.
template <class To, class T, unsigned N>
inline aie::vector<To, N> widen(const aie::vector<T, N> &v) {
    aie::accum<acc32, N> wide;
    wide.from_vector(v);
    return wide.template to_vector<To>();
}

// The low bits of each lane, whatever the saturation mode is.
template <class To, class T, unsigned N>
inline aie::vector<To, N> narrow(const aie::vector<T, N> &v) {
    if constexpr (sizeof(T) == 2 * sizeof(To))
        return aie::filter_even(v.template cast_to<To>());
    else
        return narrow<To>(narrow<int16_t>(v));
}

template <class Tag, class T, unsigned N>
inline aie::accum<Tag, N> to_accum(const aie::vector<T, N> &v, int shift = 0) {
    aie::accum<Tag, N> sums;
    sums.from_vector(v, shift);
    return sums;
}

// Integers of 64 bits from their halves. The low one is added as signed, so 2^32 may be owed.
template <class Tag, unsigned N>
inline aie::accum<Tag, N> join_words(const aie::vector<int32_t, N> &low,
                                     const aie::vector<int32_t, N> &high) {
    const auto zero = aie::zeros<int32_t, N>(), root = aie::broadcast<int32_t, N>(1 << 16);
    return aie::mac(aie::add(to_accum<Tag>(high, 32), low),
                    aie::select(zero, root, aie::lt(low, zero)), root);
}

// The API's `select` has the opposite order.
template <class V, unsigned N> inline V where(const aie::mask<N> &m, const V &yes, const V &no) {
    return aie::select(no, yes, m);
}

template <unsigned N> using floats = aie::vector<float, N>;

// To the nearest whole number, with ties to even: no float from 2^23 on has a fraction.
template <unsigned N> inline floats<N> round(const floats<N> &x) {
    const floats<N> size = aie::abs(x), big = aie::broadcast<float, N>(0x1p23f);
    const floats<N> zero = aie::zeros<float, N>(), whole = aie::sub(aie::add(size, big), big);
    return where(aie::lt(size, big) & aie::lt(zero, size),
                 where(aie::lt(x, zero), aie::neg(whole), whole), x);
}

template <unsigned N> inline floats<N> floor(const floats<N> &x) {
    const floats<N> nearest = round(x);
    return where(aie::lt(x, nearest), aie::sub(nearest, aie::broadcast<float, N>(1)), nearest);
}

template <unsigned N> inline floats<N> ceil(const floats<N> &x) {
    return aie::neg(floor(aie::neg(x)));
}

// Truncates, and clamps to the range of T; a NaN gives 0. The rounding of `to_fixed` differs
// between releases of the API, so it is given only whole numbers.
template <class T, unsigned N> inline aie::vector<int32_t, N> truncate(const floats<N> &x) {
    const floats<N> zero = aie::zeros<float, N>(), whole = floor(aie::abs(x));
    const floats<N> low = aie::broadcast<float, N>(float(exact::least<T>));
    const floats<N> high = aie::broadcast<float, N>(float(exact::greatest<T>));
    const auto inside = aie::lt(low, x) & aie::lt(x, high);
    const floats<N> kept = where(inside, where(aie::lt(x, zero), aie::neg(whole), whole), zero);
    return where(aie::le(high, x), aie::broadcast<int32_t, N>(exact::greatest<T>),
                 where(aie::le(x, low), aie::broadcast<int32_t, N>(exact::least<T>),
                       aie::to_fixed<int32_t>(kept, 0)));
}

template <unsigned N> inline floats<N> times(const floats<N> &a, const floats<N> &b) {
    return aie::mul(a, b).template to_vector<float>();
}
template <unsigned N> inline floats<N> times(const floats<N> &a, float b) {
    return aie::mul(a, b).template to_vector<float>();
}

template <unsigned N> inline aie::mask<N> is_zero(const floats<N> &x) {
    return aie::le(aie::abs(x), aie::zeros<float, N>());
}

// Computes the `rare` lanes again, with a function of scalars.
template <unsigned N, class Function, class... Vectors>
inline floats<N> patch(const aie::mask<N> &rare, const Function &function, floats<N> usual,
                       const Vectors &...arguments) {
    if (!rare.empty())
        for (unsigned i = 0; i < N; i++)
            if (rare.test(i))
                usual.set(function(arguments.get(i)...), i);
    return usual;
}

// What rounding took from `a * b`. Halves of 12 bits multiply exactly.
template <unsigned N>
inline floats<N> product_error(const floats<N> &a, const floats<N> &b, const floats<N> &product) {
    const auto upper_half = [](const floats<N> &x) {
        const floats<N> large = aie::add(times(x, 0x1p12f), x);
        return aie::sub(large, aie::sub(large, x));
    };
    const floats<N> a1 = upper_half(a), a0 = aie::sub(a, a1);
    const floats<N> b1 = upper_half(b), b0 = aie::sub(b, b1);
    const floats<N> most = aie::add(aie::sub(times(a1, b1), product), times(a1, b0));
    return aie::add(aie::add(most, times(a0, b1)), times(a0, b0));
}

// Where `near + step` rounds to the same float even if `step` has only 16 good bits.
template <unsigned N>
inline aie::mask<N> rounds_surely(const floats<N> &near, const floats<N> &step) {
    return is_zero(aie::sub(aie::add(near, times(step, 1 - 0x1p-15f)),
                            aie::add(near, times(step, 1 + 0x1p-15f))));
}

// Where no step with such numbers overflows or underflows.
template <unsigned N> inline aie::mask<N> is_moderate(const floats<N> &x) {
    const floats<N> size = aie::abs(x);
    return aie::lt(aie::broadcast<float, N>(0x1p-48f), size) &
           aie::lt(size, aie::broadcast<float, N>(0x1p48f));
}

// The next four round once, as IEEE 754 does. Each adds a small step to an estimate, and leaves to
// scalar code the few lanes in which that may not be good enough.

template <unsigned N>
inline floats<N> fused_mac(const floats<N> &sum, const floats<N> &a, const floats<N> &b) {
#ifdef AIEC_FAST_FLOATS
    return aie::mac(to_accum<accfloat>(sum), a, b).template to_vector<float>();
#else
    const floats<N> product = times(a, b), lost = product_error(a, b, product);
    const floats<N> near = aie::add(sum, product), part = aie::sub(near, sum);
    const floats<N> dropped =
        aie::add(aie::sub(sum, aie::sub(near, part)), aie::sub(product, part));
    const floats<N> step = aie::add(dropped, lost);
    const auto is_plain = is_zero(a) | is_zero(b) | is_zero(step);
    const auto is_sure = aie::lt(aie::broadcast<float, N>(0x1p-100f), aie::abs(product)) &
                         aie::le(step, step) &
                         (is_zero(lost) | is_zero(dropped) | rounds_surely(near, step));
    return patch(~(is_sure | is_zero(a) | is_zero(b)), exact::mac<float>,
                 where(is_plain, near, aie::add(near, step)), sum, a, b);
#endif
}

template <unsigned N>
inline floats<N> fused_msc(const floats<N> &sum, const floats<N> &a, const floats<N> &b) {
    return fused_mac(sum, aie::neg(a), b);
}

template <unsigned N> inline floats<N> divide(const floats<N> &a, const floats<N> &b) {
    const floats<N> inverse = aie::inv(b), near = times(a, inverse), back = times(near, b);
    const floats<N> step =
        times(aie::sub(aie::sub(a, back), product_error(near, b, back)), inverse);
    const auto is_sure = is_zero(a) | (is_moderate(a) & rounds_surely(near, step));
    return patch(
        ~(is_sure & is_moderate(b)), [](float x, float y) { return x / y; },
        where(is_zero(a), near, aie::add(near, step)), a, b);
}

// On AIE-ML, `invsqrt` has only ten good bits.
template <unsigned N> inline floats<N> sqrt(const floats<N> &x) {
    const floats<N> rough = aie::invsqrt(x), three = aie::broadcast<float, N>(3);
    const floats<N> inverse =
        times(times(rough, 0.5f), aie::sub(three, times(times(x, rough), rough)));
    const floats<N> near = times(x, inverse), back = times(near, near);
    const floats<N> step =
        times(aie::sub(aie::sub(x, back), product_error(near, near, back)), times(inverse, 0.5f));
    const auto is_sure =
        aie::lt(aie::zeros<float, N>(), x) & is_moderate(x) & rounds_surely(near, step);
    return patch(
        ~(is_sure | is_zero(x)), [](float y) { return sqrtf(y); },
        where(is_zero(x), x, aie::add(near, step)), x);
}

// The least or greatest lane, or a NaN if there is one.
template <unsigned N> inline float reduce_min(const floats<N> &x) {
    return aie::le(x, x).full() ? aie::reduce_min(x) : exact::not_a_number<float>;
}
template <unsigned N> inline float reduce_max(const floats<N> &x) {
    return aie::le(x, x).full() ? aie::reduce_max(x) : exact::not_a_number<float>;
}

} // namespace vec
