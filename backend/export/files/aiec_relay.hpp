// Kernels that stand for a buffer of the graph. Its elements pass through them in order, and each
// keeps the last `Kept` in a ring, which is as far back as its pattern ever turns. Elements have
// `Size` bytes, and a round has `Count` of them.
#pragma once

#include "aiec_ports.hpp"
#include "aiec_walk.hpp"

namespace relay {

constexpr unsigned SCRAP_BYTES = 64;

inline unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

// Takes a round in order, and sends what a pattern reads of it. The pattern counts from `Margin`
// elements before the round.
template <unsigned Size, unsigned Count, unsigned Margin, unsigned Kept> class reader {
    alignas(32) char ring[Kept * Size] = {};
    unsigned origin = 0; // the place of the pattern's element 0

  public:
    template <class In, class Out, class Walk> void round(In &in, Out &out, const Walk &walk) {
        unsigned arrived = Margin;
        const auto fetch = [&](unsigned end) {
            for (unsigned run; arrived < end; arrived += run) {
                unsigned place = (origin + arrived) % Kept;
                run = least(end - arrived, Kept - place);
                in.read(ring + place * Size, run * Size);
            }
        };
        auto visit = [&](int element, unsigned count) {
            static const char zeros[SCRAP_BYTES] = {};
            for (unsigned done = 0, run; done < count; done += run) {
                unsigned place = (origin + element + done) % Kept;
                run = least(count - done, element < 0 ? SCRAP_BYTES / Size : Kept - place);
                fetch(element < 0 ? 0 : element + done + run);
                out.write(element < 0 ? zeros : ring + place * Size, run * Size, false);
            }
        };
        // With room for the whole round, its sender never waits for its receiver.
        if (Kept == Margin + Count)
            fetch(Kept);
        walk(visit);
        fetch(Margin + Count);
        origin = (origin + Count) % Kept;
    }
};

// Stands for the writers before the first.
struct nothing {
    void read(char *, int) {
    }
};

// Puts what it takes where a pattern says, and sends the round in order. A buffer's writers form a
// chain: each adds its own elements to the round that comes from the one `before`.
template <unsigned Size, unsigned Count, unsigned Kept, bool Persistent = false> class writer {
    alignas(32) char ring[Kept * Size] = {};

  public:
    template <class In, class Out, class Walk, class Before = nothing>
    void round(In &in, Out &out, const Walk &walk, Before &&before = {}) {
        alignas(32) char scrap[SCRAP_BYTES];
        constexpr bool is_first = std::is_same_v<Before, nothing>;
        unsigned sent = 0;
        const auto send = [&](unsigned end) {
            for (unsigned run; sent < end; sent += run) {
                char *own = ring + sent % Kept * Size;
                run = least(least(end - sent, Kept - sent % Kept),
                            is_first ? Kept : SCRAP_BYTES / Size);
                before.read(scrap, run * Size);
                for (unsigned i = 0; !is_first && i < run * Size; i++)
                    own[i] |= scrap[i];
                out.write(own, run * Size, false);
                if (!Persistent)
                    memset(own, 0, run * Size);
            }
        };
        auto visit = [&](int element, unsigned count) {
            for (unsigned done = 0, run; done < count; done += run) {
                unsigned place = (element + done) % Kept;
                run = least(count - done, element < 0 ? SCRAP_BYTES / Size : Kept - place);
                if (element >= 0 && element + done + run > Kept)
                    send(element + done + run - Kept);
                in.read(element < 0 ? scrap : ring + place * Size, run * Size);
            }
        };
        walk(visit);
        send(Count);
    }
};

template <class From, class To> inline void convert(const void *from, void *to, int count) {
    for (int i = 0; i < count; i++)
        static_cast<To *>(to)[i] = exact::convert<To>(static_cast<const From *>(from)[i]);
}

// Gives a packet's header another id, and keeps its parity.
inline int32_t renumbered(int32_t header, const uint8_t (&ids)[32]) {
    uint32_t change = (header & 31) ^ ids[header & 31];
    return header ^ change ^ exact::popcount(change) << 31;
}

} // namespace relay
