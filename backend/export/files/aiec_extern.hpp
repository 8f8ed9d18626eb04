// Turns a port into whatever the function of a kernel in C or C++ takes.
#pragma once

#include "aiec_scalar.hpp"

#include <assert.h>
#include <new>
#include <stddef.h>

namespace carried {

// One of adf.h's older windows.
template <class T, class = void> constexpr bool is_window = false;
template <class T>
constexpr bool is_window<T, std::void_t<decltype(window_incr(std::declval<T *>(), 1))>> = true;

// One of its buffers.
template <class T, class = void> constexpr bool is_buffer = false;
template <class T>
constexpr bool
    is_buffer<T, std::void_t<decltype(std::declval<T &>().data()), typename T::value_type>> =
        std::is_constructible_v<std::remove_cv_t<T>, typename T::value_type *, unsigned, unsigned>;

template <template <class> class Window, class Sample> Sample sample_of(Window<Sample> *);

struct memory {
    const void *start; // of the margin
    unsigned bytes, margin_bytes;
    alignas(void *) char buffer[64] = {};

    template <class T> T *view() {
        if constexpr (is_buffer<T>) {
            using Sample = typename T::value_type;
            static_assert(sizeof(T) <= sizeof buffer);
            return new (buffer) std::remove_cv_t<T>((Sample *)start, bytes / sizeof(Sample),
                                                    margin_bytes / sizeof(Sample));
        } else if constexpr (is_window<T>) {
            static_assert(sizeof(T) <= sizeof buffer);
            T *window = new (buffer) T;
            using Sample = decltype(sample_of(window));
            window_init(window, (Sample *)start, (margin_bytes + bytes) / sizeof(Sample));
            window->winsize = bytes;
            return window;
        } else {
            return (T *)start;
        }
    }

    template <class T> operator T *() {
        return view<T>();
    }
    template <class T, class = std::enable_if_t<!std::is_pointer_v<T>>> operator T &() {
        return *view<T>();
    }
};

// A scalar parameter. The floats of 16 bits go by their bits.
template <class Half> struct half_value {
    Half given;

    template <class T, class = std::enable_if_t<sizeof(T) == sizeof(Half)>> operator T() const {
        return exact::bitcast<T>(given);
    }
};

template <class T> decltype(auto) value(T &given) {
    if constexpr (exact::is_half<T>)
        return half_value<T>{given};
    else
        return (given);
}

} // namespace carried
