#include "ir/opt/recurrence/delay_lines.h"

#include "ir/copy.h"
#include "ir/opt/rewrite.h"

#include <stdlib.h>

// Fewer entries are better off in registers.
enum { LEAST_ENTRIES = 8, LEAST_TRIPS = 16, MOST_LINE_ELEMENTS = 1 << 21, MOST_SAMPLE_OPS = 64 };

bool takes_entries(const Op *access, int64_t count) {
    const Type *type = access->access.variable->type;
    const View *view = access->access.view;
    if (type->rank < 1 || type->rank > 2 ||
        view->type->count != type->count / type->dims[0] * count ||
        (count > 1 ? view->axes[0].axis || view->axes[0].step != 1 : view->axes[0].axis >= 0))
        return false;
    const ViewAxis *across = &view->axes[1];
    return type->rank == 1 || type->dims[1] == 1 ||
           (across->step == 1 && view->type->dims[across->axis] == type->dims[1]);
}

Variable *build_long_line(Builder *builder, const Variable *line, int64_t trips) {
    View all = view_slice(builder->ir, line->type, 0, 0, line->type->dims[0] + trips, 1);
    return build_local(builder, line->name, all.type);
}

typedef struct {
    Arena *arena;
    const LoopAnalysis *loop;
    const Variable *line;
    Map seen;
    int depth;
} Feedback;

static bool reaches_line(Feedback *f, const Op *op) {
    enum { MOST_DEPTH = 512 };
    if (!loop_contains(f->loop, op) || op == f->loop->loop || pointer_map_get(&f->seen, op))
        return false;
    *pointer_map_slot(f->arena, &f->seen, op) = f;
    bool does = ++f->depth > MOST_DEPTH ||
                (op->kind == OP_LOAD && op->access.variable == f->line) ||
                reaches_line(f, loop_parent(f->loop, op));
    for (int i = 0; !does && i < op->operand_count; i++)
        does = reaches_line(f, op->operands[i]);
    if (op->kind == OP_LOAD && !pointer_map_get(&f->seen, op->access.variable)) {
        *pointer_map_slot(f->arena, &f->seen, op->access.variable) = f;
        vec_each (access, &loop_accesses(f->loop, op->access.variable)->accesses)
            does = does || ((*access)->kind != OP_LOAD && reaches_line(f, *access));
    }
    f->depth--;
    return does;
}

bool feeds_back(Arena *arena, const LoopAnalysis *loop, const Variable *line, const Op *sample) {
    return reaches_line(&(Feedback){arena, loop, .line = line}, sample);
}

// Loops that shift.

// The lowest entry that an access takes in any trip, if it moves by `*step`, which is 1 or -1.
static bool find_walk(const Op *loop, const Op *access, int64_t *lowest, int64_t *step) {
    if (!takes_entries(access, 1))
        return false;
    const ViewAxis *along = &access->access.view->axes[0];
    Affine index = affine_of(along->start);
    if (index.count != 1 || index.terms[0].value != loop || llabs(index.terms[0].scale) != 1 ||
        loop->step != 1)
        return false;
    *step = index.terms[0].scale;
    *lowest = along->offset + index.offset + (*step > 0 ? loop->range.low : -loop->range.high);
    return true;
}

// `for k in 0..L - 1 { d[k] = d[k + 1]; }` reads each entry before it is overwritten.
static bool copy_at_once(Builder builder, const Op *loop) {
    const Op *store = lone_store(loop), *load = store ? store->operands[0] : NULL;
    int64_t trips = constant_trips(loop), to, from, steps[2];
    if (!store || trips < LEAST_ENTRIES - 1 || load->kind != OP_LOAD ||
        load->access.variable != store->access.variable || !find_walk(loop, store, &to, steps) ||
        !find_walk(loop, load, &from, steps + 1) || steps[0] != steps[1] ||
        (from - to) * steps[0] <= 0)
        return false;
    Variable *variable = store->access.variable;
    View source = view_slice(builder.ir, variable->type, 0, from, trips, 1);
    View place = view_slice(builder.ir, variable->type, 0, to, trips, 1);
    build_store(&builder, variable, &place, build_load(&builder, variable, &source));
    return true;
}

// Lines.

typedef struct {
    const LoopAnalysis *loop;
    Variable *variable;
    const Op *shift, *insert; // stores; they are one if that stores a concat
    const Op *sample;
    bool is_newest_first;
    bool is_known_early; // the sample, before the loop
    Map sample_ops;
    Variable *line; // oldest first
} DelayLine;

static int64_t fixed_entry(const Op *access, int64_t count) {
    const ViewAxis *along = &access->access.view->axes[0];
    return takes_entries(access, count) && !along->start ? along->offset : -1;
}

// Whether `value` is all of the variable but its oldest entry.
static bool is_kept_part(const DelayLine *d, const Op *value) {
    return value->kind == OP_LOAD && value->access.variable == d->variable &&
           loop_contains(d->loop, value) &&
           fixed_entry(value, d->variable->type->dims[0] - 1) == !d->is_newest_first;
}

static bool find_sample(DelayLine *d) {
    int64_t length = d->variable->type->dims[0];
    const Op *value = d->shift->operands[0];
    if (d->shift != d->insert) {
        d->sample = d->insert->operands[0];
        return fixed_entry(d->shift, length - 1) == d->is_newest_first && is_kept_part(d, value) &&
               fixed_entry(d->insert, 1) == (d->is_newest_first ? 0 : length - 1);
    }
    if (!view_is_whole(d->shift->access.view, d->variable->type) || value->kind != OP_CONCAT ||
        value->operand_count != 2 || value->axis)
        return false;
    d->sample = value->operands[!d->is_newest_first];
    return is_kept_part(d, value->operands[d->is_newest_first]);
}

// Notes the Ops that a value needs. False if it can't be worked out before the loop.
static bool note_sample_ops(Arena *arena, DelayLine *d, const Op *op, int *budget) {
    if (op == d->loop->loop || !loop_contains(d->loop, op) || pointer_map_get(&d->sample_ops, op))
        return true;
    if (--*budget < 0 || op_has_effect(op) ||
        (op->kind == OP_LOAD && loop_changes(d->loop, op->access.variable)))
        return false;
    *pointer_map_slot(arena, &d->sample_ops, op) = d;
    for (int i = 0; i < op->operand_count; i++)
        if (!note_sample_ops(arena, d, op->operands[i], budget))
            return false;
    return true;
}

static bool find_line(Arena *arena, const VariableAccesses *used, DelayLine *d) {
    vec_each (item, &used->accesses) {
        const Op *access = *item;
        if (access->kind == OP_LOAD)
            continue;
        const Op **role = takes_entries(access, 1) ? &d->insert : &d->shift;
        if (access->kind != OP_STORE || *role || loop_parent(d->loop, access) != d->loop->loop)
            return false;
        *role = access;
    }
    if (!d->shift)
        return false;
    d->insert = d->insert ? d->insert : d->shift;
    // From a shift to the next insert, the newest entry is there twice.
    vec_each (item, &used->accesses) {
        int id = (*item)->id, shift = d->shift->id, insert = d->insert->id;
        if (shift <= insert ? shift < id && id < insert : id < insert || shift < id)
            return false;
    }
    d->is_newest_first = !find_sample(d);
    if (!find_sample(d))
        return false;
    d->is_known_early = note_sample_ops(arena, d, d->sample, &(int){MOST_SAMPLE_OPS});
    return d->is_known_early || !feeds_back(arena, d->loop, d->variable, d->sample);
}

// The variable's place in the line after `counter + shifts` shifts. `counter` may be NULL.
static View window_of(const DelayLine *d, Op *counter, int64_t shifts) {
    View view = view_whole(d->variable->type);
    view.axes[0] = d->is_newest_first
                       ? (ViewAxis){counter, shifts + d->variable->type->dims[0] - 1, -1, 0}
                       : (ViewAxis){counter, shifts, 1, 0};
    return view;
}

// Where a view of the variable lies in the current trip, before its shift or after.
static View place_in_line(const DelayLine *d, Builder *builder, const Copies *copies,
                          const View *old, bool is_shifted) {
    const Op *loop = d->loop->loop;
    View view = copy_view(copies, old);
    View window = window_of(d, build_convert(builder, ELEMENT_I64, copies_get(copies, loop)),
                            is_shifted - loop->range.low);
    return build_composed_view(builder, &window, &view);
}

static void lay_sample(const DelayLine *d, Builder *builder, const Copies *copies) {
    const Type *type = d->variable->type;
    View newest = view_index(builder->ir, type, 0, d->is_newest_first ? 0 : type->dims[0] - 1);
    View place = place_in_line(d, builder, copies, &newest, d->insert->id >= d->shift->id);
    build_store(
        builder, d->line, &place,
        build_reshape(builder, copies_get(copies, d->sample), place.type->rank, place.type->dims));
}

static void lay_samples(Arena *arena, const DelayLine *d, Builder builder) {
    const Op *loop = d->loop->loop;
    Copies copies = {.arena = arena};
    builder.block = copy_op(&builder, &copies, loop)->blocks;
    vec_each (op, &loop->blocks[0])
        if (pointer_map_get(&d->sample_ops, *op))
            copy_op(&builder, &copies, *op);
    lay_sample(d, &builder, &copies);
}

static bool slide_access(Builder *builder, Copies *copies, const Op *op) {
    const DelayLine *d = copies->context;
    bool is_next = d->shift == d->insert && op == d->shift->operands[0];
    if (!d->is_known_early && (d->shift == d->insert ? is_next : op == d->insert))
        lay_sample(d, builder, copies);
    if (!is_next && (op->kind != OP_LOAD || op->access.variable != d->variable))
        return op == d->shift || op == d->insert;
    View place = place_in_line(d, builder, copies, (is_next ? d->shift : op)->access.view,
                               is_next || op->id > d->shift->id);
    copies_set(copies, op, build_load(builder, d->line, &place));
    return true;
}

static void build_line(Arena *arena, DelayLine *d, Builder builder) {
    Ir *ir = builder.ir;
    int64_t trips = constant_trips(d->loop->loop);
    d->line = build_long_line(&builder, d->variable, trips);
    View first = window_of(d, NULL, 0), last = window_of(d, NULL, trips);
    build_store(&builder, d->line, &first, build_load(&builder, d->variable, NULL));
    if (d->is_known_early)
        lay_samples(arena, d, builder);
    copy_whole(&builder, &(Copies){arena, .rewrite = slide_access, d}, d->loop->loop);
    int64_t length = d->line->type->dims[0];
    if (d->insert->id < d->shift->id)
        build_store_entry(&builder, d->line, build_i64(ir, length - 1),
                          build_load_entry(&builder, d->line, build_i64(ir, length - 2)));
    build_store(&builder, d->variable, NULL, build_load(&builder, d->line, &last));
}

// A quick test, which spares most loops the analysis.
static bool may_shift(const Op *loop) {
    vec_each (item, &loop->blocks[0]) {
        const Op *value = (*item)->kind == OP_STORE ? (*item)->operands[0] : *item;
        if (value != *item &&
            (value->kind == OP_CONCAT ||
             (value->kind == OP_LOAD && value->access.variable == (*item)->access.variable)))
            return true;
    }
    return false;
}

static bool slide_if_shifted(Rewriting *rewriting, Op *op) {
    int64_t trips = constant_trips(op);
    if (rewrite_inside(rewriting, op) || !trips || !may_shift(op))
        return false;
    if (copy_at_once(rewriting->builder, op))
        return true;
    const LoopAnalysis *loop = analyse_loop(rewriting->arena, op);
    if (trips < LEAST_TRIPS || op->step != 1 || loop->may_stop || loop->jumps || loop->calls_c)
        return false;
    vec_each (used, &loop->variables) {
        DelayLine d = {loop, .variable = (*used)->accesses.items[0]->access.variable};
        const Type *type = d.variable->type;
        if (type->rank && type->dims[0] >= LEAST_ENTRIES &&
            type->dims[0] + trips <= MOST_LINE_ELEMENTS / (type->count / type->dims[0]) &&
            find_line(rewriting->arena, *used, &d)) {
            build_line(rewriting->arena, &d, rewriting->builder);
            return true;
        }
    }
    return false;
}

bool slide_delay_lines(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, slide_if_shifted, NULL);
}
