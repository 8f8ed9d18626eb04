// What stands between the ports of adf.h and an exported kernel, where the graph has something
// that adf.h has not.
#pragma once

#include "aiec_scalar.hpp"

#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

namespace ports {

// A window that is held for `Every` firings. The first `Delayed` windows are zeros, and the port's
// own come after those.
template <int Every, int Delayed = 0> struct held {
    int phase = 0, delayed = Delayed;

    template <class Port, class Sample = std::nullptr_t>
    void *enter(Port &port, Sample zeros = nullptr) {
        if (delayed)
            return (void *)zeros;
        if (!phase)
            port.acquire();
        return port.data();
    }

    template <class Port> void leave(Port &port) {
        if (++phase < Every)
            return;
        phase = 0;
        if (delayed)
            delayed--;
        else
            port.release();
    }
};

// Counts a node's `Firings` in an iteration, of which a parameter wants `turns` out of `Most`. The
// graph always moves the windows of all.
template <int64_t Firings, int64_t Most> struct length {
    int64_t next = 0;

    bool wants_next(int64_t turns) {
        int64_t firing = next;
        next = firing + 1 < Firings ? firing + 1 : 0;
        return firing * Most < turns * Firings;
    }
};

// What a firing that is not wanted does with a stream: `count` items of `Bytes`.
template <int Bytes, class T, class Port> void skip_reading(Port &port, int count) {
    for (T item[Bytes / sizeof(T)]; count--;)
        port.read(item, Bytes / sizeof(T));
}
template <int Bytes, class T, class Port> void skip_writing(Port &port, int count) {
    for (const T item[Bytes / sizeof(T)] = {}; count--;)
        port.write(item, Bytes / sizeof(T), false);
}

// Becomes whichever stream a kernel in C++ takes.
struct any_stream {
    void *handle;

    template <class T> operator T *() const {
        return static_cast<T *>(handle);
    }
    template <class T, class = std::enable_if_t<std::is_class_v<T>>> operator T &() const {
        return *static_cast<T *>(handle);
    }
};

// A stream moves words of 32 bits. This has what is left of one, or of a window, between firings.
struct stream_state {
    int32_t word = 0;
    int bytes = 0, delayed_bytes = 0;
    bool last = false;
};

// Each element of a `Widened` type has a word to itself, as an `int32_t` or a `float`.
template <class Stream, class Words, class Widened = void> struct stream {
    using Wide = std::conditional_t<exact::is_half<Widened>, float, int32_t>;

    Stream *port;
    stream_state &state;

    template <class T> void read(T *values, int count) {
        char *to = reinterpret_cast<char *>(values), *end = to + count * sizeof(T);
        for (; state.delayed_bytes && to < end; state.delayed_bytes--)
            *to++ = 0;
        if constexpr (!std::is_void_v<Widened>)
            for (; to < end; to += sizeof(Widened))
                *reinterpret_cast<Widened *>(to) =
                    exact::convert<Widened>(Wide(readincr(port, state.last)));
        while (to < end) {
            if (!state.bytes) {
                state.word = readincr(reinterpret_cast<Words *>(port), state.last);
                state.bytes = 4;
            }
            int size = end - to < state.bytes ? int(end - to) : state.bytes;
            memcpy(to, reinterpret_cast<char *>(&state.word) + 4 - state.bytes, size);
            to += size, state.bytes -= size;
        }
    }

    bool last() const {
        return state.last && !state.bytes;
    }

    template <class T> void write(const T *values, int count, bool last) {
        const char *from = reinterpret_cast<const char *>(values), *end = from + count * sizeof(T);
        if constexpr (!std::is_void_v<Widened>)
            for (; from < end; from += sizeof(Widened))
                writeincr(port, Wide(*reinterpret_cast<const Widened *>(from)),
                          last && from + sizeof(Widened) == end);
        while (from < end) {
            int size = end - from < 4 - state.bytes ? int(end - from) : 4 - state.bytes;
            memcpy(reinterpret_cast<char *>(&state.word) + state.bytes, from, size);
            from += size, state.bytes = (state.bytes + size) % 4;
            if (!state.bytes)
                writeincr(reinterpret_cast<Words *>(port), state.word, last && from == end);
        }
    }

    any_stream native() const {
        return {port};
    }
};

// Each `ItemBytes` go as whole transfers of `Words` words.
template <class Cascade, int Words, int ItemBytes> struct cascade {
    static constexpr int padded = (ItemBytes + 4 * Words - 1) / (4 * Words) * Words;

    Cascade *port;

    template <class T> void read(T *values, int count) {
        alignas(aie::vector_decl_align) int32_t item[padded];
        for (unsigned done = 0; done < count * sizeof(T); done += ItemBytes) {
            for (int i = 0; i < padded; i += Words)
                aie::store_v(item + i, readincr_v<Words>(port));
            memcpy(reinterpret_cast<char *>(values) + done, item, ItemBytes);
        }
    }

    template <class T> void write(const T *values, int count, bool) {
        alignas(aie::vector_decl_align) int32_t item[padded] = {};
        for (unsigned done = 0; done < count * sizeof(T); done += ItemBytes) {
            memcpy(item, reinterpret_cast<const char *>(values) + done, ItemBytes);
            for (int i = 0; i < padded; i += Words)
                writeincr(port, aie::load_v<Words>(item + i));
        }
    }

    any_stream native() const {
        return {port};
    }
};

// An asynchronous buffer as a stream: it holds each window of `bytes` until that is used up.
template <class Buffer> struct windows {
    Buffer &port;
    stream_state &state;
    int bytes;

    template <class Copy> void move(int left, const Copy &copy) {
        for (int size; left; left -= size) {
            if (!state.bytes)
                port.acquire();
            size = left < bytes - state.bytes ? left : bytes - state.bytes;
            copy((char *)port.data() + state.bytes, size);
            state.bytes = state.bytes + size < bytes ? state.bytes + size : 0;
            if (!state.bytes)
                port.release();
        }
    }

    template <class T> void read(T *values, int count) {
        char *to = reinterpret_cast<char *>(values), *end = to + count * sizeof(T);
        for (; state.delayed_bytes && to < end; state.delayed_bytes--)
            *to++ = 0;
        move(int(end - to),
             [&](const char *from, int size) { memcpy(to, from, size), to += size; });
    }

    bool last() const {
        return false;
    }

    template <class T> void write(const T *values, int count, bool) {
        const char *from = reinterpret_cast<const char *>(values);
        move(count * sizeof(T), [&](char *to, int size) { memcpy(to, from, size), from += size; });
    }

    any_stream native() const {
        return {&port};
    }
};
template <class Buffer> windows(Buffer &, stream_state &, int) -> windows<Buffer>;

} // namespace ports
