// Access patterns, where no DMA can walk them. A walk is a nest of loops that calls
// `visit(element, count)` for each run of neighbours, with `outside` for padding.
#pragma once

#include <stdint.h>

namespace walk {

constexpr int outside = -1;

enum border { zeros, edge };

// A coordinate that may leave the range from 0 up to `limit`. Along a row it moves by `step`, which
// is 0 or 1.
struct axis {
    int64_t at, step, limit, stride;
};

// Visits a row of neighbours that may cross the buffer's border.
template <border Border, class Visit, int Count>
inline void row(Visit &visit, int64_t element, int64_t count, const axis (&axes)[Count]) {
    for (int64_t done = 0, run; done < count; done += run) {
        int64_t nearest = element + done;
        bool is_inside = true;
        run = count - done;
        for (const axis &a : axes) {
            int64_t at = a.at + a.step * done, kept = at < 0 ? 0 : at < a.limit ? at : a.limit - 1;
            int64_t ahead = Border == edge && kept != at ? 1 : at < 0 ? -at : a.limit - at;
            nearest += (kept - at) * a.stride;
            is_inside &= kept == at;
            run = a.step && ahead > 0 && ahead < run ? ahead : run;
        }
        visit(is_inside || Border == edge ? int(nearest) : outside, int(run));
    }
}

// For a length from a parameter. The graph always moves the greatest, so the rest is padding.
template <class Visit> inline auto only_first(int64_t left, Visit &visit) {
    return [left, &visit](int element, int count) mutable {
        int kept = left < count ? int(left) : count;
        left -= kept;
        if (kept)
            visit(element, kept);
        if (kept < count)
            visit(outside, count - kept);
    };
}

} // namespace walk
