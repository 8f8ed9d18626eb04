// Compares views axis by axis, through the difference of their starts.
#include "ir/opt/alias.h"

#include "ir/affine.h"
#include "support/integer.h"

// Indices are far smaller than this, so sums of the two can't overflow.
static const Range FAR = {-(INT64_C(1) << 60), INT64_C(1) << 60};

// Bounds on `a - b`.
static Range start_gap(const Op *a, const Op *b) {
    if (a == b)
        return (Range){0, 0};
    Affine gap = affine_of(a), other = affine_of(b);
    Range bounds;
    return affine_add(&gap, &other, -1) && affine_range(&gap, &bounds) ? bounds : FAR;
}

bool views_disjoint(const View *a, const View *b) {
    for (int axis = 0; axis < a->source_rank; axis++) {
        const ViewAxis *x = &a->axes[axis], *y = &b->axes[axis];
        Range gap = start_gap(x->start, y->start);
        Range left = view_extent(a, axis), right = view_extent(b, axis);
        if (gap.low + left.low > right.high || gap.high + left.high < right.low)
            return true;
        int64_t period = gcd64(x->step, y->step);
        if (gap.low == gap.high && period && (gap.low + x->offset - y->offset) % period)
            return true;
    }
    return false;
}

bool view_within(const View *part, const View *whole, const Type *source, View *relative) {
    *relative = (View){.type = part->type, .source_rank = whole->type->rank};
    for (int axis = 0; axis < relative->source_rank; axis++)
        relative->axes[axis].axis = -1;
    for (int axis = 0; axis < source->rank; axis++) {
        const ViewAxis *inner = &part->axes[axis], *outer = &whole->axes[axis];
        int64_t count = outer->step ? whole->type->dims[outer->axis] : 1;
        if (count == source->dims[axis] && outer->step >= 0) {
            if (outer->step)
                relative->axes[outer->axis] = *inner;
            continue;
        }
        Range gap = start_gap(inner->start, outer->start);
        int64_t moved = gap.low + inner->offset - outer->offset;
        if (gap.low != gap.high || (!outer->step && (moved || inner->step)))
            return false;
        if (!outer->step)
            continue;
        if (moved % outer->step || inner->step % outer->step)
            return false;
        relative->axes[outer->axis] =
            (ViewAxis){NULL, moved / outer->step, inner->step / outer->step, inner->axis};
        Range extent = view_extent(relative, outer->axis);
        if (extent.low < 0 || extent.high >= count)
            return false;
    }
    return true;
}
