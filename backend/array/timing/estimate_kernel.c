// Estimates a firing as a competent kernel would do the same work. A core issues to all of its
// units in each cycle, so a block takes about as long as its busiest unit, and an innermost loop as
// long for each trip. Nothing else overlaps.
//
// The optimiser is given no CPU's registers, so it only inlines, forwards, vectorises and finds
// sums of products. Such a kernel would add their floats in the order that suits the core.
#include "backend/array/timing/estimate_kernel.h"

#include "backend/array/timing/kernel_analysis.h"
#include "ir/affine.h"
#include "ir/constant.h"
#include "ir/eval/math.h"
#include "ir/opt/optimise.h"
#include "support/integer.h"

#include <math.h>

// In cycles. No source gives these; they are of the order of the cores' pipelines.
enum { CALL_CYCLES = 12, LOCK_CYCLES = 8, LOOP_CYCLES = 12, BRANCH_CYCLES = 6 };
// A statement on more bytes than this is a loop of its own, and a loop of so few trips is none.
enum { UNROLLED_BYTES = 512, UNROLLED_TRIPS = 8 };
// A kernel is estimated for the values of its constant parameters, in up to so many variants.
enum { MAX_VARIANTS = 16, MAX_KNOWN_ELEMENTS = 1 << 12 };

// The parts of shuffles, and of stores beside an `mmul`, that the arithmetic has to wait for.
static const double EXPOSED_SHUFFLES = 0.5, EXPOSED_STORES = 0.75;

typedef struct {
    Ir *ir;
    const Device *device;
    bool bf16; // all floats that leave the kernel are bf16
    const Kernel *kernel;
    const Function *body; // its own function, optimised
    Caveats caveats;
    Map callees; // their cycles
} Estimator;

// What the Ops that count want of one before them.
typedef struct {
    bool value;     // it is needed as it stands
    bool in_factor; // it is part of a product's factor
    // Else, if this is not 0, only sliding products need it, which pick their own operands out of
    // what is loaded. This is the least reuse of any of them.
    double reuse;
} Need;

// One function, walked backwards so that an Op counts only if something that counts needs it.
typedef struct {
    Estimator *estimator;
    const Function *function;
    KernelAnalysis analysis;
    Need *needs; // for each Op
    OpSetting setting;
    const Op *loop; // the innermost
} WorkWalk;

static Work function_work(Estimator *estimator, const Function *function, OpSetting setting);
static Work block_work(const WorkWalk *walk, const Block *block);

static double work_cycles(Work work) {
    double arithmetic = fmax(work.vector + EXPOSED_SHUFFLES * work.shuffle, work.shuffle);
    double busiest = fmax(fmax(arithmetic, work.resize), fmax(work.load, work.scalar));
    return work.serial +
           fmax(busiest + (work.has_mmul ? EXPOSED_STORES * work.store : 0), work.store);
}

static void add_work(Work *work, Work more, double times) {
    work->vector += times * more.vector;
    work->shuffle += times * more.shuffle;
    work->load += times * more.load;
    work->store += times * more.store;
    work->scalar += times * more.scalar;
    work->resize += times * more.resize;
    work->serial += times * more.serial;
    work->has_mmul |= more.has_mmul;
}

static void need(const WorkWalk *walk, const Op *op) {
    if (op->kind != OP_CONSTANT)
        walk->needs[op->id].value = true;
}

static void need_for_sliding(const WorkWalk *walk, const Op *op, double reuse) {
    if (op->kind == OP_CONSTANT)
        return;
    double *least = &walk->needs[op->id].reuse;
    *least = *least ? fmin(*least, reuse) : reuse;
}

// A test of `phase(port)` holds once for each window, and an unlikely one never. Of other
// branches, the longer counts.
static double branch_cycles(const WorkWalk *walk, const Op *op) {
    double then = branch_is_unlikely(op) ? 0 : work_cycles(block_work(walk, &op->blocks[0]));
    double otherwise = work_cycles(block_work(walk, &op->blocks[1]));
    const Op *test = op->operands[0];
    if ((test->kind != OP_EQ && test->kind != OP_NE) || test->operands[0]->kind != OP_PHASE)
        return BRANCH_CYCLES + fmax(then, otherwise);
    double share = 1 / (double)test->operands[0]->access.variable->every;
    share = test->kind == OP_EQ ? share : 1 - share;
    return BRANCH_CYCLES + share * then + (1 - share) * otherwise;
}

static double call_cycles(Estimator *estimator, const Function *callee) {
    const double *known = pointer_map_get(&estimator->callees, callee);
    if (known)
        return *known;
    double cycles =
        CALL_CYCLES +
        work_cycles(function_work(estimator, callee, (OpSetting){1, .bf16 = estimator->bf16}));
    Arena *arena = estimator->ir->arena;
    *pointer_map_slot(arena, &estimator->callees, callee) =
        arena_copy(arena, &cycles, sizeof cycles);
    return cycles;
}

static void add_math(const WorkWalk *walk, const Op *op, Work *work) {
    Element element = op->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    OpSetting setting = {1, .bf16 = walk->setting.bf16 || op->type->element == ELEMENT_BF16};
    if (estimate_native_math(walk->estimator->device, op, setting, work))
        return;
    setting.repeats = (double)op->type->count;
    Work recipe = function_work(walk->estimator,
                                math_recipe(walk->estimator->ir, op->kind, element), setting);
    recipe.load = recipe.store = 0;
    add_work(work, recipe, 1);
}

static bool moves_with(const Op *value, const Op *loop, int depth) {
    bool moves = value == loop || depth == 0;
    for (int i = 0; !moves && value->kind != OP_FOR && i < value->operand_count; i++)
        moves = moves_with(value->operands[i], loop, depth - 1);
    return moves;
}

// Sums stay in the accumulators through the loop that adds to them, a block at a time if need be.
static bool stays_in_accumulators(const WorkWalk *walk, const Op *access) {
    enum { INDEX_DEPTH = 8 };
    const Variable *variable = access->access.variable;
    if (!walk->analysis.variables[variable->id].accumulates)
        return false;
    if (variable->role == ROLE_LOCAL)
        return true;
    for (int i = access->kind == OP_STORE; walk->loop && i < access->operand_count; i++)
        if (moves_with(access->operands[i], walk->loop, INDEX_DEPTH))
            return false;
    return walk->loop != NULL;
}

// The items of a stream take the time of that stream, and no load or store.
static bool is_stream(const WorkWalk *walk, const Variable *variable) {
    const Kernel *kernel = walk->estimator->kernel;
    return walk->function == walk->estimator->body && variable->id < kernel->ports.count &&
           kernel->ports.items[variable->id].kind != PORT_WINDOW;
}

static bool is_free(const WorkWalk *walk, const Op *op) {
    if (op->kind == OP_LOAD || op->kind == OP_STORE)
        return is_stream(walk, op->access.variable) || stays_in_accumulators(walk, op);
    // An accumulator of 48 bits wraps there by itself.
    if (op->kind == OP_SHR && op->type->element == ELEMENT_I64 && op->operands[0]->kind == OP_SHL)
        return true;
    if (op->kind == OP_ADD || op->kind == OP_SUB) {
        // With its product, it is one multiply-accumulate.
        if (!element_is_float(op->type->element) && op->type->count > 1 &&
            (op_only_multiplies(op->operands[0]) || op_only_multiplies(op->operands[1])))
            return true;
    }
    return walk->analysis.settled[op->id];
}

// The reuse of the sliding products that an Op is, sums, or is loaded for; or 0.
static double sliding_reuse(const WorkWalk *walk, const Op *op) {
    const Op *product = op->kind == OP_REDUCE ? op->operands[0] : op;
    double reuse = op_is_product(product)      ? product_reuse(&walk->analysis, product)
                   : walk->needs[op->id].value ? 0
                                               : walk->needs[op->id].reuse;
    return reuse >= SLIDING_REUSE ? reuse : 0;
}

static void add_loop(const WorkWalk *walk, const Op *loop, Work *work) {
    WorkWalk inner = *walk;
    inner.loop = loop;
    Work body = block_work(&inner, &loop->blocks[0]);
    bool guessed = false;
    double trips = loop_trips(loop, &guessed);
    walk->estimator->caveats.guessed |= guessed;
    if (!guessed && trips <= UNROLLED_TRIPS)
        add_work(work, body, trips);
    else
        work->serial += LOOP_CYCLES + trips * fmax(work_cycles(body), 1);
}

static void add_op(const WorkWalk *walk, const Op *op, Work *work) {
    if (op->kind == OP_IF) {
        work->serial += branch_cycles(walk, op);
    } else if (op->kind == OP_FOR || op->kind == OP_LOOP) {
        add_loop(walk, op, work);
    } else if (op->kind == OP_CALL) {
        work->serial += call_cycles(walk->estimator, op->callee);
    } else if (is_free(walk, op)) {
        return;
    } else if (op_is_math(op->kind)) {
        add_math(walk, op, work);
    } else {
        OpSetting setting = walk->setting;
        setting.reuse = sliding_reuse(walk, op);
        setting.in_factor = walk->needs[op->id].in_factor;
        estimate_op(walk->estimator->device, op, setting, work, &walk->estimator->caveats);
        if (op->kind == OP_SRS && walk->needs[op->id].in_factor)
            work->serial += return_cycles(walk->estimator->device, op);
        if (op->kind == OP_STORE && type_bytes(op->operands[0]->type) > UNROLLED_BYTES)
            work->serial += LOOP_CYCLES;
    }
}

static void note_factor(const WorkWalk *walk, const Op *op) {
    if (op->kind != OP_CONSTANT)
        walk->needs[op->id].in_factor = true;
}

// The multiplier takes narrow operands, and repeats them.
static void need_factor(const WorkWalk *walk, const Op *factor, double reuse) {
    if (reuse) {
        need_for_sliding(walk, factor, reuse);
        return;
    }
    while (factor->kind != OP_CONCAT && op_rearranges(factor) &&
           factor->type->count >= factor->operands[0]->type->count)
        factor = factor->operands[0];
    need(walk, factor);
    note_factor(walk, factor);
}

// The address generators work out a view's starts, and the rare side of a select is a branch.
static void need_operands(const WorkWalk *walk, const Op *op) {
    int count = op->kind == OP_LOAD                           ? 0
                : op->kind == OP_VIEW || op->kind == OP_STORE ? 1
                                                              : op->operand_count;
    for (int i = 0; i < count; i++)
        if (op_is_product(op) && i >= count - 2)
            need_factor(walk, op->operands[i], sliding_reuse(walk, op));
        else if (op->kind != OP_SELECT || !op->rare || i != 1)
            need(walk, op->operands[i]);
    for (int i = 0; i < count && walk->needs[op->id].in_factor && op->kind != OP_SRS; i++)
        note_factor(walk, op->operands[i]);
    for (int i = count; i < op->operand_count; i++)
        if (affine_of(op->operands[i]).count)
            need(walk, affine_of(op->operands[i]).terms[0].value);
}

// Whether the multiplier does an Op's work on the way, for the sliding products that need it.
static bool passes_through(const WorkWalk *walk, const Op *op) {
    Need wanted = walk->needs[op->id];
    if (wanted.value ||
        !(op_rearranges(op) || (op_pre_adds(op) && core_has_pre_adder(walk->estimator->device))))
        return false;
    for (int i = 0; i < (op->kind == OP_VIEW ? 1 : op->operand_count); i++)
        need_for_sliding(walk, op->operands[i], wanted.reuse);
    return true;
}

// Checks and prints are for the run on a CPU, and would not be on the part.
static bool counts(const WorkWalk *walk, const Op *op) {
    if (!op_is_statement(op->kind))
        return (walk->needs[op->id].value || walk->needs[op->id].reuse) &&
               !passes_through(walk, op);
    if (op->kind == OP_STORE)
        return !is_layout(&walk->analysis, op->access.variable);
    return op->kind != OP_CHECK_INDEX && op->kind != OP_ASSERT && op->kind != OP_PRINT;
}

static Work block_work(const WorkWalk *walk, const Block *block) {
    Work work = {0};
    for (int i = block->count - 1; i >= 0; i--) {
        const Op *op = block->items[i];
        if (!counts(walk, op))
            continue;
        add_op(walk, op, &work);
        need_operands(walk, op);
    }
    return work;
}

static Work function_work(Estimator *estimator, const Function *function, OpSetting setting) {
    Arena *arena = estimator->ir->arena;
    WorkWalk walk = {estimator, function, analyse_kernel(arena, function),
                     arena_array(arena, Need, function->op_count), .setting = setting};
    walk.setting.symmetric = walk.analysis.symmetric;
    return block_work(&walk, &function->body);
}

// Without a profile nothing is known of it, but that it goes through its windows.
static Work extern_work(Estimator *estimator, const Kernel *kernel) {
    const ExternProfile *profile = &kernel->external->profile;
    Work work = {.serial = profile->count ? 0 : LOOP_CYCLES};
    vec_each (port, &kernel->ports)
        if (!profile->count)
            work.vector +=
                (double)ceil_divide(type_bytes(port->type), estimator->device->access_bytes);
    vec_each (stretch, profile) {
        Work part = {
            .serial = (double)(LOOP_CYCLES * stretch->loops + BRANCH_CYCLES * stretch->branches)};
        estimate_stretch(estimator->device, stretch, &part, &estimator->caveats);
        work.serial += (double)stretch->repeats * work_cycles(part);
    }
    return work;
}

static double window_cycles(const Device *device, const Kernel *kernel) {
    double cycles = 0;
    vec_each (port, &kernel->ports) {
        if (port->role == ROLE_PARAM || port->kind != PORT_WINDOW)
            continue;
        int64_t margin_bytes = port->margin * element_bytes(port->type->element);
        cycles += (double)(2 * LOCK_CYCLES + ceil_divide(margin_bytes, device->access_bytes)) /
                  (double)port->every;
    }
    return cycles;
}

static int64_t whole_cycles(double cycles) {
    return (int64_t)ceil(fmin(cycles, (double)UNLIMITED));
}

// A kernel that gives only bf16 would make its products in bf16, whatever it names between.
static bool gives_only_bf16(const Kernel *kernel) {
    bool any = false;
    vec_each (port, &kernel->ports) {
        Element element = port->type->element;
        if (port->role == ROLE_OUT && element != ELEMENT_BF16)
            return false;
        any |= port->role == ROLE_OUT;
    }
    return any && !kernel->external;
}

// The firing of a kernel with these constant parameters, each of which may be NULL.
typedef struct {
    const Constant **known;
    Firing firing;
} Variant;

typedef VEC(Variant) Variants;

static const Constant **known_arguments(Arena *arena, const Node *node, bool any) {
    const Kernel *kernel = node->kernel;
    const Constant **known =
        arena_array(arena, const Constant *, node_function(node)->interface_count);
    for (int i = 0; any && i < kernel->ports.count; i++) {
        const Parameter *argument = node->arguments[i];
        if (argument && argument->kind == PARAMETER_CONSTANT &&
            argument->type->count <= MAX_KNOWN_ELEMENTS)
            known[i] = argument->value;
    }
    return known;
}

static const Variant *find_variant(const Variants *variants, const Constant **known, int count) {
    vec_each (variant, variants) {
        bool same = true;
        for (int i = 0; same && i < count; i++)
            same = known[i] == variant->known[i] ||
                   (known[i] && variant->known[i] && constant_equal(known[i], variant->known[i]));
        if (same)
            return variant;
    }
    return NULL;
}

Firing estimate_firing(Ir *ir, const Device *device, const Node *node, Map *estimated) {
    const Kernel *kernel = node->kernel;
    void **slot = pointer_map_slot(ir->arena, estimated, kernel);
    Variants *variants = *slot = *slot ? *slot : arena_new(ir->arena, Variants);
    const Constant **known = known_arguments(ir->arena, node, variants->count < MAX_VARIANTS);
    const Variant *found = find_variant(variants, known, kernel->ports.count);
    if (found)
        return found->firing;

    const Function *function = kernel->needs_fifos ? kernel->fifo_function : kernel->function;
    VectorUnit core = {.regroups_floats = true};
    Estimator estimator = {ir,
                           device,
                           gives_only_bf16(kernel),
                           kernel,
                           kernel->external ? NULL : optimise_for_cpu(ir, function, known, core),
                           .caveats.guessed = kernel->external != NULL};
    Work work = kernel->external ? extern_work(&estimator, kernel)
                                 : function_work(&estimator, estimator.body,
                                                 (OpSetting){1, .bf16 = estimator.bf16});
    int64_t cycles = whole_cycles(CALL_CYCLES + work_cycles(work));
    int64_t windows = whole_cycles(window_cycles(device, kernel));
    Firing firing = {cycles, cycles + windows, CALL_CYCLES + windows, estimator.caveats};
    vec_push(ir->arena, variants, (Variant){known, firing});
    return firing;
}
