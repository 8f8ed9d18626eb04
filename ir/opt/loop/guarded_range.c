#include "ir/opt/loop/guarded_range.h"

#include "support/integer.h"

enum { MOST_VISITS = 256 };

typedef struct {
    const LoopAnalysis *loop;
    const Op *op;
    bool only_shared;
    int visits_left;
} RangeQuestion;

static void narrow_by(RangeQuestion *q, const Op *test, bool holds, const Op *value, Range *range) {
    if (!op_is_elementwise(test->kind) || --q->visits_left < 0)
        return;
    const Op *a = test->operands[0], *b = test->operands[test->operand_count - 1];
    if (test->kind == OP_NOT) {
        narrow_by(q, a, !holds, value, range);
    } else if (test->kind == (holds ? OP_AND : OP_OR)) {
        narrow_by(q, a, holds, value, range);
        narrow_by(q, b, holds, value, range);
    } else if ((test->kind == OP_LT || test->kind == OP_LE) && (a == value || b == value)) {
        int strictly = (test->kind == OP_LT) == holds;
        Range other = (a == value ? b : a)->range;
        if ((a == value) == holds)
            range->high = min64(range->high, other.high - strictly);
        else
            range->low = max64(range->low, other.low + strictly);
    } else if (test->kind == (holds ? OP_NE : OP_EQ) && (a == value || b == value)) {
        Range other = (a == value ? b : a)->range;
        range->low += other.low == range->low && other.high == range->low;
        range->high -= other.low == range->high && other.high == range->high;
    }
}

static Range range_of(RangeQuestion *q, const Op *value);

static Range range_from_operands(RangeQuestion *q, const Op *value) {
    if (value->kind != OP_ADD && value->kind != OP_SUB && value->kind != OP_MUL)
        return value->range;
    Range a = range_of(q, value->operands[0]), b = range_of(q, value->operands[1]);
    Range result = value->kind == OP_ADD      ? (Range){a.low + b.low, a.high + b.high}
                   : value->kind == OP_SUB    ? (Range){a.low - b.high, a.high - b.low}
                   : a.low >= 0 && b.low >= 0 ? (Range){a.low * b.low, a.high * b.high}
                                              : value->range;
    return result.low >= INT32_MIN && result.high <= INT32_MAX ? result : value->range;
}

static Range range_of(RangeQuestion *q, const Op *value) {
    if (value->type->element != ELEMENT_I32 || --q->visits_left < 0)
        return value->range;
    Range range = range_from_operands(q, value);
    for (const Op *op = q->op, *around; (around = loop_parent(q->loop, op)); op = around)
        if (around->kind == OP_IF &&
            !(q->only_shared && loop_variance(q->loop, around) == VARIANCE_VARYING))
            narrow_by(q, around->operands[0], loop_side(q->loop, op) == 0, value, &range);
    return range.low <= range.high ? range : value->range;
}

Range guarded_range(const LoopAnalysis *loop, const Op *value, const Op *op, bool only_shared) {
    return range_of(&(RangeQuestion){loop, op, only_shared, MOST_VISITS}, value);
}
