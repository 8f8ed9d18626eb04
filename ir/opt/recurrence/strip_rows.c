// The loop becomes one over strips, around one over a strip's steps. If the strips don't divide it,
// the first is the short one. It is transposed whole all the same, and what it stores past its last
// step, the next one stores again.
#include "ir/opt/recurrence/strip_rows.h"

#include "ir/copy.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "ir/walk.h"
#include "support/integer.h"

enum { LEAST_STRIP_STEPS = 16, LINE_BYTES = 64, LEAST_STRIPS = 4, LEAST_BYTES = 8192 };

// What the loop loads or stores at `counter + offset` along the first axis.
typedef struct {
    Op *access; // or the Op that combines two loads, if those can share one transposition
    int64_t offset;
    Op *whole; // the store that fills an input's local, or the one that empties an output's
    Variable *strip;
    bool is_direct; // it has no local, and loads its lanes far apart along one axis
} RowStream;

typedef struct {
    Arena *arena;
    const int *accesses;
    Block *block;
    int at; // of the loop, in the block
    const LoopAnalysis *loop;
    int64_t trips, steps;
    VEC(RowStream) streams;
} Stripper;

// Whether a store to `variable` must stay after it. A check may be what keeps that in range.
static bool touches(const Op *outer, const Variable *variable) {
    each_op_of (op, outer)
        if (op->kind == OP_EXTERN || op->kind >= OP_BREAK || op_may_stop(op) ||
            op_variable(op) == variable)
            return true;
    return false;
}

static bool is_whole_access(const Op *op, OpKind kind, const Variable *variable) {
    return op->kind == kind && op->access.variable == variable &&
           view_is_whole(op->access.view, variable->type);
}

// Whether its last axis is the first of its source.
static bool is_transpose(const Op *op) {
    if (op->kind != OP_LOAD && op->kind != OP_VIEW)
        return false;
    int64_t strides[MAX_RANK];
    view_strides(op->access.view, op_view_source(op), strides);
    return strides[0] > 0 && strides[op->type->rank - 1] > strides[0];
}

static bool is_in_memory(const Op *op) {
    return op->kind == OP_VIEW || op->kind == OP_RESHAPE ? is_in_memory(op->operands[0])
                                                         : op->kind == OP_LOAD;
}

// The one store to a local that the loop reads. Outside the loop, only this block may load it.
static Op *find_fill(const Stripper *s, const Variable *local) {
    Op *fill = NULL;
    int found = 1;
    for (int at = 0; at < s->block->count; at++) {
        Op *op = s->block->items[at];
        if (!fill && at < s->at && is_whole_access(op, OP_STORE, local))
            fill = op;
        found += fill && (op == fill || is_whole_access(op, OP_LOAD, local));
    }
    return fill && found == s->accesses[local->id] && is_transpose(fill->operands[0]) &&
                   is_in_memory(fill->operands[0])
               ? fill
               : NULL;
}

// The store of the transpose of a local that the loop fills, if it could as well be in the loop.
static Op *find_drain(const Stripper *s, const Variable *local) {
    for (int at = s->at + 1; s->accesses[local->id] == 2 && at < s->block->count; at++) {
        Op *op = s->block->items[at];
        const Op *value = op->kind == OP_STORE ? op->operands[0] : NULL;
        if (!value || value->kind != OP_LOAD || value->access.variable != local)
            continue;
        bool is = value->type->count == local->type->count && !value->operand_count &&
                  value->type->rank == local->type->rank && value->access.view->axes[0].step == 1 &&
                  value->access.view->axes[0].axis > 0 && !view_repeats(value->access.view) &&
                  uses_in_block(s->block, value).count == 1;
        for (int i = 1; i < op->operand_count; i++)
            is = is && op->operands[i]->id < s->loop->loop->id;
        is = is && !s->loop->calls_c && !loop_accesses(s->loop, op->access.variable);
        for (int between = s->at + 1; between < at; between++)
            is = is && !touches(s->block->items[between], op->access.variable);
        return is ? op : NULL;
    }
    return NULL;
}

static void find_stream(Stripper *s, const VariableAccesses *used) {
    const Variable *local = used->variable;
    Op *access = (Op *)used->accesses.items[0];
    const Op *loop = s->loop->loop;
    const View *view = access->access.view;
    RowStream stream = {.access = access};
    if (local->role != ROLE_LOCAL || local->type->rank < 2 || used->accesses.count > 1 ||
        type_bytes(local->type) < LEAST_BYTES || access->kind == OP_SCATTER ||
        access->operand_count != 1 + used->is_stored || view->axes[0].axis >= 0 ||
        loop_parent(s->loop, access) != loop ||
        !affine_difference(view->axes[0].start, loop, &stream.offset))
        return;
    stream.offset += view->axes[0].offset;
    int64_t first = loop->operands[0]->range.low + stream.offset;
    if (first < 0 || first + s->trips > local->type->dims[0])
        return;
    if (!used->is_stored)
        stream.whole = find_fill(s, local);
    else if (s->trips * view->type->count == local->type->count)
        stream.whole = find_drain(s, local);
    if (!stream.whole)
        return;
    vec_push(s->arena, &s->streams, stream);
    int64_t inner =
        type_bytes(local->type) / local->type->dims[0] / local->type->dims[local->type->rank - 1];
    while (s->steps * inner < LINE_BYTES)
        s->steps *= 2;
}

// The axis along which a load's lanes lie far apart, and each trip moves on by one. Otherwise -1.
static int axis_of_rows(const Stripper *s, const Op *load) {
    enum { LEAST_LANES = 4 };
    const View *view = load->access.view;
    int found = -1;
    for (int axis = 0; axis < view->source_rank; axis++) {
        const ViewAxis *along = &view->axes[axis];
        IndexMovement index = loop_index_movement(s->loop, along->start);
        if (index.rest != VARIANCE_INVARIANT ||
            (index.count && (along->axis || along->step < LEAST_STRIP_STEPS ||
                             movement_step(&index, s->loop->loop) != 1)))
            return -1;
        found = index.count ? axis : found;
    }
    return found >= 0 && load->type->dims[0] >= LEAST_LANES && load->type->rank < MAX_AXES &&
                   load->type->count <= 2 * load->type->dims[0]
               ? found
               : -1;
}

// Rows that lie one after another in a flat array, as frames do in `x[256 * frame + i]`.
static void find_direct_streams(Stripper *s) {
    enum { MOST_STREAMS = 4 };
    vec_each (item, &s->loop->loop->blocks[0]) {
        Op *op = *item;
        if (op->kind == OP_LOAD && role_is_read_only(op->access.variable->role) &&
            s->streams.count < MOST_STREAMS && loop_always_reaches(s->loop, op) &&
            axis_of_rows(s, op) >= 0)
            vec_push(s->arena, &s->streams, (RowStream){op, .is_direct = true});
    }
}

static const RowStream *stream_of(const Stripper *s, const Op *op) {
    vec_each (stream, &s->streams)
        if (stream->access == op)
            return stream;
    return NULL;
}

// Whether it is made of nothing but whole entries of inputs, which have no other use.
static bool combines_streams(const Stripper *s, const Op *op) {
    bool is = op_is_elementwise(op->kind) && op->operand_count == 2 &&
              op->operands[0] != op->operands[1] && op->type == op->operands[0]->type;
    for (int i = 0; is && i < 2; i++) {
        const Op *load = op->operands[i];
        const RowStream *stream = stream_of(s, load);
        is = stream && load->kind == OP_LOAD && load->type->rank == 1 &&
             uses_in_block(s->loop->loop->blocks, load).count == 1;
        const Type *type = is && !stream->is_direct ? load->access.variable->type : NULL;
        is = is && (!type || (type->rank == 2 && load->type->count == type->dims[1] &&
                              load->access.view->axes[1].step == 1));
    }
    return is;
}

static View strip_view(const Stripper *s, Builder *builder, const Type *type, int axis, Op *start,
                       int64_t offset) {
    View view = view_slice(builder->ir, type, axis, offset, s->steps, 1);
    view.axes[axis].start = start;
    return view;
}

// All that the strip's trips load is one slice, in which each lane has a window.
static Op *build_direct_input(const Stripper *s, Builder *builder, const Op *load, Op *start) {
    View view = *load->access.view;
    ViewAxis *rows = &view.axes[axis_of_rows(s, load)];
    for (ViewAxis *along = view.axes; along < view.axes + view.source_rank; along++)
        along->start = build_start_at(builder, s->loop, along->start, start);
    Type shape = *load->type;
    int64_t lanes = shape.dims[0], step = rows->step;
    shape.dims[0] = (lanes - 1) * step + s->steps;
    view.type = type_array(builder->ir, shape.element, shape.rank, shape.dims);
    rows->step = 1;
    Op *windows =
        build_unfold(builder, build_load(builder, load->access.variable, &view), 0, lanes, step);
    int order[MAX_RANK] = {1, 0};
    for (int axis = 2; axis < windows->type->rank; axis++)
        order[axis] = axis;
    View turned = view_transpose(builder->ir, windows->type, order);
    return build_view(builder, windows, &turned);
}

static Op *build_input(const Stripper *s, Builder *builder, const RowStream *stream, Op *start) {
    if (stream->is_direct)
        return build_direct_input(s, builder, stream->access, start);
    Op *rows = stream->whole->operands[0];
    View view = strip_view(s, builder, rows->type, 0, start, stream->offset);
    return build_view(builder, rows, &view);
}

static Op *build_turned(Builder *builder, Op *matrix) {
    View view = view_transpose(builder->ir, matrix->type, (int[]){1, 0});
    return build_view(builder, matrix, &view);
}

static Variable *build_strip(Builder *builder, Name name, Op *value) {
    Variable *strip = build_variable(builder, name, ROLE_LOCAL, value->type);
    strip->packed = true;
    build_store(builder, strip, NULL, value);
    return strip;
}

static void build_output(const Stripper *s, Builder *builder, const RowStream *stream, Op *start) {
    const Op *drain = stream->whole, *load = drain->operands[0];
    View place =
        strip_view(s, builder, load->type, load->access.view->axes[0].axis, start, stream->offset);
    View turned = *load->access.view;
    turned.type = place.type;
    place = build_composed_view(builder, drain->access.view, &place);
    build_store(builder, drain->access.variable, &place,
                build_load(builder, stream->strip, &turned));
}

// Gives each stream its strip, and fills those of inputs.
static void build_strips(Stripper *s, Builder *before, Builder *builder, Op *start) {
    vec_each (item, &s->loop->loop->blocks[0]) {
        Op *op = *item;
        RowStream *stream = (RowStream *)stream_of(s, op);
        if (combines_streams(s, op)) {
            Op *rows[2];
            for (int i = 0; i < 2; i++)
                rows[i] = build_turned(
                    builder, build_input(s, builder, stream_of(s, op->operands[i]), start));
            Op *both = build_turned(builder, build_elementwise_as(builder, op, rows));
            RowStream joined = {
                op, .strip = build_strip(builder, op->operands[0]->access.variable->name, both)};
            vec_push(s->arena, &s->streams, joined);
        } else if (stream && op->kind == OP_LOAD) {
            stream->strip = build_strip(builder, op->access.variable->name,
                                        build_input(s, builder, stream, start));
        } else if (stream) {
            const Type *type = strip_view(s, builder, op->access.variable->type, 0, NULL, 0).type;
            stream->strip =
                build_strip(before, op->access.variable->name, build_zeros(builder->ir, type));
        }
    }
}

static void build_step(const Stripper *s, Builder builder, Op *start, Op *step) {
    Ir *ir = builder.ir;
    Copies copies = {.arena = s->arena};
    copies_set(&copies, s->loop->loop, build_binary(&builder, OP_ADD, start, step));
    vec_each (item, &s->loop->loop->blocks[0]) {
        const Op *op = *item;
        const RowStream *stream = stream_of(s, op);
        if (!stream) {
            copy_whole(&builder, &copies, op);
            continue;
        }
        View entry = stream->whole ? *op->access.view : view_index(ir, stream->strip->type, 0, 0);
        entry.axes[0] = (ViewAxis){.start = step, .axis = -1};
        builder.span = op->span;
        if (op->kind == OP_STORE)
            build_store(&builder, stream->strip, &entry, copies_get(&copies, op->operands[0]));
        else
            copies_set(&copies, op, build_load(&builder, stream->strip, &entry));
    }
}

static void loop_over_steps(const Stripper *s, Builder builder, Op *start, Op *count) {
    Op *step = enter_for(&builder, build_i32(builder.ir, 0), count, 1);
    build_step(s, builder, start, step);
}

// Whether a step does so little that it should find its strip still in the registers.
static bool is_light(const Stripper *s) {
    enum { MOST_OPS = 16, MOST_BYTES = 2048 };
    const Block *body = s->loop->loop->blocks;
    vec_each (op, body)
        if (op_block_count(*op) || op_is_math((*op)->kind) || op_may_stop(*op))
            return false;
    vec_each (stream, &s->streams)
        if (stream->access->kind == OP_STORE || type_bytes(stream->strip->type) > MOST_BYTES)
            return false;
    return body->count <= MOST_OPS && s->steps == LEAST_STRIP_STEPS;
}

// A short strip's steps stay a loop, on a copy in memory.
static void write_out_steps(Stripper *s, Builder builder, Op *start, Op *count) {
    Builder whole = builder, partial = builder;
    if (count->kind != OP_CONSTANT) {
        Op *steps = build_i32(builder.ir, s->steps);
        Op *branch = build_if(&builder, build_binary(&builder, OP_EQ, count, steps));
        whole.block = &branch->blocks[0];
        partial.block = &branch->blocks[1];
    }
    for (int64_t step = 0; step < s->steps; step++)
        build_step(s, whole, start, build_i32(builder.ir, step));
    if (count->kind == OP_CONSTANT)
        return;
    vec_each (stream, &s->streams)
        stream->strip =
            build_strip(&partial, stream->strip->name, build_load(&partial, stream->strip, NULL));
    loop_over_steps(s, partial, start, count);
}

static void build_stripped(Stripper *s, Builder builder) {
    Ir *ir = builder.ir;
    const Op *loop = s->loop->loop;
    int64_t begin = loop->operands[0]->range.low, missing = round_up(s->trips, s->steps) - s->trips;
    Block *outer = builder.block, own = {0};
    Builder inside = builder;
    inside.block = &own;
    Op *strips = enter_for(&inside, build_i32(ir, begin - missing),
                           build_i32(ir, begin + s->trips - s->steps + 1), s->steps);
    Op *steps = build_i32(ir, s->steps), *start = strips, *count = steps;
    if (missing) {
        start = build_binary(&inside, OP_MAX, strips, loop->operands[0]);
        count = build_binary(&inside, OP_ADD, strips, build_i32(ir, s->steps - begin));
        count = build_binary(&inside, OP_MIN, count, steps);
    }
    build_strips(s, &builder, &inside, start);
    if (is_light(s))
        write_out_steps(s, inside, start, count);
    else
        loop_over_steps(s, inside, start, count);
    vec_each (stream, &s->streams)
        if (stream->access->kind == OP_STORE)
            build_output(s, &inside, stream, start);
    vec_push(ir->arena, outer, strips);
}

// What is left of the block reads the rows where they lie, and doesn't empty the outputs' locals.
static bool keeps(Ir *ir, const Stripper *s, Op *op) {
    vec_each (stream, &s->streams) {
        if (stream->access->kind == OP_STORE && stream->whole && op == stream->whole)
            return false;
        if (stream->whole && stream->access->kind == OP_LOAD &&
            is_whole_access(op, OP_LOAD, stream->access->access.variable))
            rewrite_as(ir, op, stream->whole->operands[0]);
    }
    return true;
}

static bool strip_loop(Builder builder, const int *accesses, int at) {
    Arena arena = {0};
    Block *block = builder.block;
    const Op *loop = block->items[at];
    Stripper s = {&arena,
                  accesses,
                  block,
                  at,
                  analyse_loop(&arena, loop),
                  constant_trips(loop),
                  LEAST_STRIP_STEPS,
                  {0}};
    vec_each (used, &s.loop->variables)
        find_stream(&s, *used);
    find_direct_streams(&s);
    bool strips = s.streams.count && !s.loop->jumps && s.trips >= LEAST_STRIPS * s.steps &&
                  loop->range.low >= 0 && loop->range.high < INT32_MAX - s.steps;
    if (strips) {
        Block old = *block;
        *block = (Block){0};
        builder.span = loop->span;
        vec_each (op, &old) {
            if (*op == loop)
                build_stripped(&s, builder);
            else if (keeps(builder.ir, &s, *op))
                vec_push(builder.ir->arena, block, *op);
        }
    }
    arena_free(&arena);
    return strips;
}

// At most one loop of each block, as the counts of accesses are then out of date.
static bool strip_within(Builder builder, const int *accesses) {
    bool changed = false;
    for (int at = 0; at < builder.block->count; at++) {
        const Op *op = builder.block->items[at];
        if (constant_trips(op) >= LEAST_STRIPS * LEAST_STRIP_STEPS && op->step == 1 &&
            strip_loop(builder, accesses, at))
            return true;
        for (int i = 0; i < op_block_count(op); i++) {
            Builder inside = builder;
            inside.block = &op->blocks[i];
            changed |= strip_within(inside, accesses);
        }
    }
    return changed;
}

bool strip_rows(Ir *ir, Function *function) {
    return strip_within((Builder){ir, function, &function->body, function->span},
                        count_accesses(ir->arena, function));
}
