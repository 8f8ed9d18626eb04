// What main() does for buffers that the array can't hold, or can't walk as the graph asks: it keeps
// them in its own memory, and moves each connection's elements through a GMIO.
#pragma once

#include "kernels/aiec_scalar.hpp"
#include "kernels/aiec_walk.hpp"

#include <adf.h>
#include <string>
#include <sys/stat.h>
#include <vector>

namespace host {

using bytes = std::vector<char>;

[[noreturn]] inline void fail(const std::string &message) {
    fprintf(stderr, "error: %s\n", message.c_str());
    exit(1);
}

// Numbers as text, with a PLIO's layout.
template <class T> class input_file {
    std::string path;
    FILE *file;

  public:
    explicit input_file(const char *name)
        : path(std::string("data/") + name), file(fopen(path.c_str(), "r")) {
        if (!file)
            fail("cannot read " + path);
    }
    ~input_file() {
        fclose(file);
    }

    void read(void *memory, long count) {
        for (T *value = static_cast<T *>(memory); count; count--) {
            char word[64], *end;
            if (fscanf(file, "%63s", word) != 1)
                fail(path + " has too few numbers for these iterations");
            if constexpr (std::is_integral_v<T>)
                *value++ = T(strtoull(word, &end, 10));
            else
                *value++ = exact::convert<T>(strtod(word, &end));
            if (*end)
                fail(path + " has '" + word + "', which is not a number of its port's type");
        }
    }
};

// It goes where the simulator puts those of PLIOs.
template <class T> class output_file {
    FILE *file;
    long per_line, written = 0;

  public:
    output_file(const char *name, long numbers_per_line) : per_line(numbers_per_line) {
#if defined(__X86SIM__)
        const std::string folder = "x86simulator_output";
#else
        const std::string folder = "aiesimulator_output";
#endif
        mkdir(folder.c_str(), 0777);
        if (!(file = fopen((folder + "/" + name).c_str(), "w")))
            fail("cannot write " + folder + "/" + name);
    }
    ~output_file() {
        if ((written % per_line && fputc('\n', file) < 0) || ferror(file) || fclose(file))
            fail("cannot write an output");
    }

    void write(const void *memory, long count) {
        for (const T *value = static_cast<const T *>(memory); count--; value++) {
            if constexpr (std::is_unsigned_v<T>)
                fprintf(file, "%llu", (unsigned long long)*value);
            else if constexpr (std::is_integral_v<T>)
                fprintf(file, "%lld", (long long)*value);
            else
                fprintf(file, "%.*e", sizeof(T) == 8 ? 16 : 9, double(*value));
            fputc(++written % per_line ? ' ' : '\n', file);
        }
    }
};

// Memory that a DMA can reach.
struct shared_memory {
    char *data;

    explicit shared_memory(size_t size) : data(static_cast<char *>(adf::GMIO::malloc(size))) {
        if (!data)
            fail("there is no memory for a buffer");
    }
    shared_memory(const shared_memory &) = delete;
    ~shared_memory() {
        adf::GMIO::free(data);
    }
};

// What a connection brings to a buffer: from the array if it has a GMIO, and else by push().
class inlet {
    adf::output_gmio *gmio;
    size_t round_bytes, left, posted = 0;
    bytes queue;
    shared_memory landing;

    // One transfer is always under way, so that the array need not wait for main().
    void post(size_t size) {
        posted = size < left ? size : left;
        left -= posted;
        if (posted)
            gmio->aie2gm_nb(landing.data, posted);
    }

    void receive() {
        gmio->wait();
        queue.insert(queue.end(), landing.data, landing.data + posted);
        post(round_bytes);
    }

  public:
    inlet(adf::output_gmio *from, size_t round, size_t total, size_t delay)
        : gmio(from), round_bytes(round), left(total), queue(delay), landing(round) {
        if (gmio)
            post(round - delay % round);
    }

    void push(const bytes &more) {
        queue.insert(queue.end(), more.begin(), more.end());
    }

    bytes take() {
        while (queue.size() < round_bytes && posted)
            receive();
        if (queue.size() < round_bytes)
            fail("a buffer's round came before its data");
        bytes round(queue.begin(), queue.begin() + round_bytes);
        queue.erase(queue.begin(), queue.begin() + round_bytes);
        return round;
    }

    // Takes what a delay has left in the array.
    void finish() {
        while (posted)
            receive();
    }
};

// What a connection takes from a buffer to the array. It has room for an iteration.
class outlet {
    adf::input_gmio &gmio;
    size_t size, used = 0;
    shared_memory memory;

  public:
    outlet(adf::input_gmio &to, size_t iteration_bytes)
        : gmio(to), size(iteration_bytes), memory(size) {
    }

    void send(const bytes &round) {
        if (used == size) {
            gmio.wait();
            used = 0;
        }
        memcpy(memory.data + used, round.data(), round.size());
        gmio.gm2aie_nb(memory.data + used, round.size());
        used += round.size();
    }
};

// One round, after the last `history` elements of the rounds before it.
class buffer {
    size_t size, history_bytes, round_bytes, start;
    shared_memory memory;

  public:
    buffer(size_t element_bytes, size_t count, size_t history = 0)
        : size(element_bytes), history_bytes(history * size), round_bytes(count * size),
          start((history_bytes + 63) / 64 * 64), memory(start + round_bytes) {
        memset(memory.data, 0, start + round_bytes);
    }

    char *data() {
        return memory.data + start;
    }

    void next_round(bool keeps_contents = false) {
        memmove(data() - history_bytes, data() - history_bytes + round_bytes, history_bytes);
        if (!keeps_contents)
            memset(data(), 0, round_bytes);
    }

    template <class Walk> void write(const bytes &given, const Walk &walk) {
        const char *from = given.data();
        auto visit = [&](int element, int count) {
            if (element >= 0)
                memcpy(data() + element * size, from, count * size);
            from += count * size;
        };
        walk(visit);
    }

    // The walk counts from `margin` elements before this round.
    template <class Walk> bytes read(size_t margin, const Walk &walk) {
        bytes taken;
        auto visit = [&](int element, int count) {
            if (element < 0)
                return taken.resize(taken.size() + count * size);
            const char *from = data() - margin * size + element * size;
            taken.insert(taken.end(), from, from + count * size);
        };
        walk(visit);
        return taken;
    }
};

} // namespace host
