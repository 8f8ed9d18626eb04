// What each operation costs on an AI Engine core: which unit it keeps busy, and for how long.
#include "backend/array/timing/estimate_kernel.h"

#include "backend/array/timing/kernel_analysis.h"
#include "ir/constant.h"
#include "ir/view.h"
#include "support/integer.h"

#include <math.h>

typedef enum {
    PRODUCT_8X8,
    PRODUCT_16X8,
    PRODUCT_16X16,
    PRODUCT_32X16,
    PRODUCT_32X32,
    PRODUCT_BF16,
    PRODUCT_F32,
    PRODUCT_KINDS,
} ProductKind;

#define ELEMENT_BIT(element) (UINT32_C(1) << (element))
#define NOWHERE_NATIVE                                                                             \
    (ELEMENT_BIT(ELEMENT_I64) | ELEMENT_BIT(ELEMENT_U64) | ELEMENT_BIT(ELEMENT_F16) |              \
     ELEMENT_BIT(ELEMENT_F64))

typedef struct {
    int vector_bytes;
    int register_bytes; // a local array up to this size never goes to memory
    // Multiply-accumulates in a cycle.
    double matrix[PRODUCT_KINDS], per_element[PRODUCT_KINDS];
    int return_cycles;      // for a vector to go from the accumulators back into the multiplier
    uint32_t lacks;         // elements whose arithmetic all goes at the rate of f32 products
    bool emulates_products; // of f32, and of i32 by i32, which it builds from narrower ones
    bool pre_adds;          // it can add two samples on their way into the multiplier
    bool has_bf16_math;     // an instruction for 2^x, and one for tanh
} CoreModel;

static const CoreModel cores[] = {
    [CORE_AIE1] = {32,
                   256,
                   {128, 64, 32, 16, 8, 8, 8},
                   {16, 16, 16, 16, 8, 8, 8},
                   4,
                   NOWHERE_NATIVE | ELEMENT_BIT(ELEMENT_BF16),
                   .pre_adds = true},
    [CORE_AIE_ML] = {64,
                     512,
                     {256, 128, 64, 32, 16, 128, 21},
                     {32, 32, 32, 16, 8, 16, 0.5},
                     16,
                     NOWHERE_NATIVE,
                     .emulates_products = true},
    [CORE_AIE2P] = {64,
                    512,
                    {512, 256, 128, 64, 32, 128, 21},
                    {32, 32, 32, 16, 8, 16, 0.5},
                    16,
                    NOWHERE_NATIVE,
                    .emulates_products = true,
                    .has_bf16_math = true},
};

enum {
    LOAD_UNITS = 2,
    MATRIX_GRAIN = 4,         // the matrix instructions take no fewer rows, columns or steps
    SCALAR_FLOAT_CYCLES = 6,  // the scalar unit has no floats, so each waits for the vector unit
    NEWTON_PRODUCTS = 6,      // in a float quotient or square root
    DIVIDE_STEPS = 32,        // an integer quotient takes one step for each bit, one at a time
    MAX_SHARED_LOADS = 8,     // sliding products that take their samples from one load
    EMULATED_SUM_CYCLES = 8,  // to add a vector of emulated f32 products to an accumulator
    NATIVE_MATH_CYCLES = 4,   // for a vector of f32, with the scaling before it
    MMUL_START_CYCLES = 64,   // to start the three loops of a large one
    ACCUMULATOR_LANES = 32,   // that are cleared in a cycle
    CHAINED_FLOAT_CYCLES = 3, // of a vector of float products that the next product waits for
    WIDE_ACCUMULATOR_LANES = 8,
};

typedef struct {
    const Device *device;
    const CoreModel *core;
    OpSetting setting;
    Work *work;
    Caveats *caveats;
} OpMeter;

static double count_of(const OpMeter *meter, const Op *op) {
    return (double)op->type->count * meter->setting.repeats;
}

static double vectors(const OpMeter *meter, double count, Element element) {
    return ceil(count * element_bytes(element) / meter->core->vector_bytes);
}

// The narrowest element that holds a value: a product of widened values is a narrow product.
static Element narrowest(const Op *op) {
    Element element = op->type->element;
    if (element_is_float(element)) {
        while (op->kind == OP_VIEW || op->kind == OP_RESHAPE || op->kind == OP_UNFOLD ||
               (op->kind == OP_CONVERT && element_is_float(op->operands[0]->type->element)))
            op = op->operands[0];
        return op->type->element == ELEMENT_BF16 ? ELEMENT_BF16 : element;
    }
    for (int bytes = 1; bytes <= 4 && bytes < element_bytes(element); bytes *= 2) {
        int64_t values = INT64_C(1) << 8 * bytes;
        if (op->range.low >= 0 ? op->range.high < values
                               : op->range.low >= -values / 2 && op->range.high < values / 2)
            return element_integer(bytes, true);
    }
    return element;
}

// The same for a factor, whose sign the multiplier can change, and which may come from its
// pre-adder.
static Element factor_element(const OpMeter *meter, const Op *op) {
    const Op *origin = op;
    while (op_rearranges(origin) && origin->kind != OP_CONCAT)
        origin = origin->operands[0];
    if (element_is_float(origin->type->element))
        return narrowest(op);
    if (meter->core->pre_adds && op_pre_adds(origin))
        return narrowest(origin->operands[0]);
    bool only_signs = origin->kind == OP_MUL && origin->operands[1]->range.low >= -1 &&
                      origin->operands[1]->range.high <= 1;
    return narrowest(only_signs || origin->kind == OP_NEG ? origin->operands[0] : op);
}

static bool core_lacks(const OpMeter *meter, Element element) {
    uint32_t lacking = meter->core->lacks & ELEMENT_BIT(element);
    meter->caveats->emulated |= lacking;
    return lacking;
}

static bool core_lacks_bf16(const OpMeter *meter) {
    return meter->core->lacks & ELEMENT_BIT(ELEMENT_BF16);
}

static ProductKind product_of(const OpMeter *meter, Element a, Element b) {
    if (core_lacks(meter, a) || core_lacks(meter, b))
        return PRODUCT_F32;
    if (meter->setting.bf16 && element_is_float(a) && !core_lacks_bf16(meter))
        return PRODUCT_BF16;
    int wide = (int)max64(element_bytes(a), element_bytes(b));
    int narrow = (int)min64(element_bytes(a), element_bytes(b));
    if (narrow == 4 || (element_is_float(a) && wide == 4)) {
        if (meter->core->emulates_products)
            meter->caveats->emulated |= ELEMENT_BIT(element_is_float(a) ? ELEMENT_F32 : a);
        return element_is_float(a) ? PRODUCT_F32 : PRODUCT_32X32;
    }
    if (element_is_float(a))
        return PRODUCT_BF16;
    return wide == 4     ? PRODUCT_32X16
           : narrow == 2 ? PRODUCT_16X16
           : wide == 2   ? PRODUCT_16X8
                         : PRODUCT_8X8;
}

// There are too few registers to hide the pipeline of a `chained` float product behind others. An
// emulated one has that in its rate.
static void meter_products(const OpMeter *meter, double count, Element a, Element b, bool chained) {
    if (count == 1 && !element_is_float(a)) {
        meter->work->scalar++;
        return;
    }
    ProductKind product = product_of(meter, a, b);
    bool waits = chained && element_is_float(a) &&
                 (product == PRODUCT_BF16 || !meter->core->emulates_products);
    meter->work->vector +=
        ceil(count / meter->core->per_element[product]) * (waits ? CHAINED_FLOAT_CYCLES : 1);
}

// Whether it is the constant that negates one part of each complex float, which only flips a bit.
static bool is_sign(const Op *op) {
    while (op->kind == OP_VIEW || op->kind == OP_RESHAPE)
        op = op->operands[0];
    return op->kind == OP_CONSTANT && op->type->count == 2 &&
           fabs(constant_at(op->constant, 0).f) == 1 && fabs(constant_at(op->constant, 1).f) == 1;
}

// Integer products that reuse both factors are sliding multiplies, which the matrix unit does. With
// few taps, part of it idles.
static void meter_multiplication(const OpMeter *meter, const Op *op) {
    const CoreModel *core = meter->core;
    double count = real_products(op) * meter->setting.repeats;
    Element a = factor_element(meter, product_factor(op, 0));
    Element b = factor_element(meter, product_factor(op, 1));
    if (op->kind == OP_MUL && element_is_float(a) &&
        (is_sign(op->operands[0]) || is_sign(op->operands[1]))) {
        meter->work->vector += vectors(meter, count, op->type->element);
        return;
    }
    if (count == 1 || element_is_float(a) || meter->setting.reuse < SLIDING_REUSE) {
        // Each lane of AIE1 has at least the two multipliers that one part of a complex product
        // needs.
        bool pairs = op_is_complex(op->kind) && core->pre_adds && !element_is_float(a) &&
                     element_bytes(a) <= 2 && element_bytes(b) <= 2;
        meter_products(meter, pairs ? count / 2 : count, a, b, meter->setting.in_factor);
        ProductKind product =
            count > 1 || element_is_float(a) ? product_of(meter, a, b) : PRODUCT_8X8;
        // Only the matrix unit takes factors of two widths, so the bytes are unpacked first.
        if (product == PRODUCT_16X8 && !core->pre_adds)
            meter->work->shuffle += vectors(meter, count, ELEMENT_I16);
        if (op->kind != OP_MUL && core->emulates_products && product == PRODUCT_F32)
            meter->work->vector += EMULATED_SUM_CYCLES * vectors(meter, count, ELEMENT_F32);
        return;
    }
    ProductKind product = product_of(meter, a, b);
    double rate = fmin(core->matrix[product], core->per_element[product] * meter->setting.reuse);
    if (product == PRODUCT_F32)
        rate = core->per_element[product];
    else if (core->pre_adds && meter->setting.symmetric && product != PRODUCT_32X32)
        rate *= 2;
    meter->work->vector += count / rate;
}

static void meter_mmul(const OpMeter *meter, const Op *op) {
    const Type *left = op->operands[1]->type;
    ProductKind product = product_of(meter, narrowest(op->operands[1]), narrowest(op->operands[2]));
    int64_t steps = left->dims[left->rank - 1], rows = left->count / steps;
    int64_t columns = max64(op->type->count / rows, 1);
    double padded = (double)round_up(rows, MATRIX_GRAIN) * (double)round_up(steps, MATRIX_GRAIN) *
                    (double)round_up(columns, MATRIX_GRAIN);
    double cycles =
        ceil(fmin(padded / meter->core->matrix[product],
                  count_of(meter, op) * (double)steps / meter->core->per_element[product]));
    meter->work->vector += cycles;
    meter->work->serial += fmin(MMUL_START_CYCLES, cycles / 8);
    if (op->operands[0]->kind == OP_CONSTANT)
        meter->work->vector += ceil(count_of(meter, op) / ACCUMULATOR_LANES);
    meter->work->has_mmul = true;
}

// `instructions` of the plain kind, such as additions and comparisons, on each element.
static void meter_plain(const OpMeter *meter, double count, Element element, double instructions) {
    if (count == 1 && !element_is_float(element))
        meter->work->scalar += instructions;
    else if (core_lacks(meter, element))
        meter->work->vector += instructions * ceil(count / meter->core->per_element[PRODUCT_F32]);
    else
        meter->work->vector += instructions * vectors(meter, count, element);
}

// A constant divisor becomes a product and a shift.
static void meter_division(const OpMeter *meter, const Op *op, Element element) {
    double count = count_of(meter, op);
    if (element_is_float(element)) {
        meter_products(meter, NEWTON_PRODUCTS * count, element, element, true);
    } else if (op->operands[1]->range.low == op->operands[1]->range.high) {
        meter_products(meter, count, element, element, false);
        meter_plain(meter, count, element, op->kind == OP_REM ? 4 : 2);
    } else {
        meter->work->scalar += DIVIDE_STEPS * count;
    }
}

// A 64-bit integer whose values fit in 32 bits needs no more.
static Element working_element(const Op *op) {
    Element element = op->type->element;
    if (element_is_integer(element) && element_bytes(narrowest(op)) <= 4 &&
        element_bytes(element) > 4)
        return ELEMENT_I32;
    return element;
}

// Integers widen on their way in and narrow on their way out, beside the arithmetic.
static void meter_conversion(const OpMeter *meter, const Op *op) {
    Element to = op->type->element, from = op->operands[0]->type->element;
    double count = count_of(meter, op);
    if (element_is_float(to) != element_is_float(from))
        meter_plain(meter, count, element_is_float(to) ? to : from, 1);
    else if (count > 1)
        meter->work->resize +=
            vectors(meter, count, element_bytes(to) < element_bytes(from) ? to : from);
}

static void meter_elementwise(const OpMeter *meter, const Op *op) {
    double count = count_of(meter, op);
    const Op *typical = op->type->element == ELEMENT_BOOL ? op->operands[0] : op;
    Element element = working_element(typical);
    if (count == 1 && element_is_float(element) && op->kind != OP_BITCAST)
        meter->work->serial += SCALAR_FLOAT_CYCLES;
    // The accumulators are wide enough to add 64-bit integers, and to shift them on their way in.
    if (count > 1 && element == ELEMENT_I64 &&
        (op->kind == OP_ADD || op->kind == OP_SUB ||
         (op->kind == OP_SHL && op_is_uniform(op->operands[1])))) {
        *(op->kind == OP_SHL ? &meter->work->resize : &meter->work->vector) +=
            ceil(count / WIDE_ACCUMULATOR_LANES);
        return;
    }
    switch (op->kind) {
    case OP_MUL:
    case OP_MAC:
    case OP_MSC: meter_multiplication(meter, op); break;
    case OP_DIV:
    case OP_REM:
    case OP_SQRT: meter_division(meter, op, element); break;
    case OP_SRS:
    case OP_CONVERT: meter_conversion(meter, op); break;
    case OP_BITCAST: break;
    // It only clears the sign of a float, which takes no float arithmetic.
    case OP_ABS:
        meter_plain(meter, count, element == ELEMENT_F16 ? ELEMENT_U16 : element, 1);
        break;
    default: meter_plain(meter, count, element, 1);
    }
}

// The accesses that a view takes: one or more for each contiguous run, but no more than reading
// all that it spans. Gives false unless it is one run.
static bool count_accesses(const Op *op, int access_bytes, double *accesses) {
    const View *view = op->access.view;
    int64_t strides[MAX_RANK], run = 1, runs = 1, span = 1;
    view_strides(view, op_view_source(op), strides);
    for (int axis = view->type->rank - 1; axis >= 0; axis--) {
        int64_t count = strides[axis] ? view->type->dims[axis] : 1;
        span += (count - 1) * max64(strides[axis], -strides[axis]);
        if (runs == 1 && strides[axis] == run)
            run *= count;
        else
            runs *= count;
    }
    int bytes = element_bytes(view->type->element);
    *accesses = (double)min64(runs * ceil_divide(run * bytes, access_bytes),
                              ceil_divide(span * bytes, access_bytes));
    return runs == 1 || run * bytes >= access_bytes;
}

static void meter_access(const OpMeter *meter, const Op *op) {
    double accesses;
    bool is_contiguous = count_accesses(op, meter->device->access_bytes, &accesses);
    if (meter->setting.reuse >= SLIDING_REUSE)
        accesses /= fmin(meter->setting.reuse, MAX_SHARED_LOADS);
    else if (!is_contiguous)
        meter->work->shuffle += accesses;
    if (op->kind == OP_VIEW ||
        (op->access.variable->role == ROLE_LOCAL &&
         type_bytes(op->access.variable->type) <= meter->core->register_bytes))
        return;
    if (op->kind == OP_LOAD)
        meter->work->load += accesses / LOAD_UNITS;
    else
        meter->work->store += accesses;
}

// Each entry that a run-time index picks takes an access of its own.
static double indexed_accesses(const OpMeter *meter, const Type *entries, const Op *indices) {
    int64_t entry_bytes = type_bytes(entries) / indices->type->count;
    return count_of(meter, indices) * (double)ceil_divide(entry_bytes, meter->device->access_bytes);
}

static void meter_reduction(const OpMeter *meter, const Op *op) {
    const Op *value = op->operands[0];
    Element element = working_element(op);
    // Products are added up as they are made, and those that slide each in a lane of its own.
    bool sums_products = op->reduce.combine == OP_ADD && op_only_multiplies(value);
    if (sums_products && meter->setting.reuse >= SLIDING_REUSE)
        return;
    if (!sums_products)
        meter_plain(meter, count_of(meter, value), element, 1);
    double lanes = fmin((double)meter->core->vector_bytes / element_bytes(element),
                        (double)value->type->count);
    if ((double)op->type->count < lanes)
        meter->work->serial += 2 * ceil(log2(lanes / (double)op->type->count));
}

double return_cycles(const Device *device, const Op *narrowed) {
    return cores[device->core].return_cycles *
           (double)ceil_divide(type_bytes(narrowed->type), cores[device->core].vector_bytes);
}

int core_vector_bytes(const Device *device) {
    return cores[device->core].vector_bytes;
}

int64_t core_matrix_rate(const Device *device, Element element, bool *is_native) {
    Caveats caveats = {0};
    OpMeter meter = {device, &cores[device->core], .caveats = &caveats};
    Element part = element_part(element);
    double rate = meter.core->matrix[product_of(&meter, part, part)];
    *is_native = !caveats.emulated;
    return max64((int64_t)rate / (part == element ? 1 : 4), 1);
}

bool core_has_pre_adder(const Device *device) {
    return cores[device->core].pre_adds;
}

bool estimate_native_math(const Device *device, const Op *op, OpSetting setting, Work *work) {
    OpMeter meter = {device, &cores[device->core], setting, .work = work};
    if (!setting.bf16 || !meter.core->has_bf16_math || (op->kind != OP_EXP && op->kind != OP_TANH))
        return false;
    work->vector += NATIVE_MATH_CYCLES * vectors(&meter, count_of(&meter, op), ELEMENT_F32);
    return true;
}

void estimate_op(const Device *device, const Op *op, OpSetting setting, Work *work,
                 Caveats *caveats) {
    OpMeter meter = {device, &cores[device->core], setting, work, caveats};
    if (op_is_complex(op->kind))
        meter_multiplication(&meter, op);
    else if (op_is_elementwise(op->kind))
        meter_elementwise(&meter, op);
    else if (op->kind == OP_MMUL)
        meter_mmul(&meter, op);
    else if (op->kind == OP_REDUCE)
        meter_reduction(&meter, op);
    else if (op->kind == OP_READ)
        work->load += (double)ceil_divide(type_bytes(op->type), device->stream_bytes);
    else if (op->kind == OP_WRITE)
        work->store += (double)ceil_divide(type_bytes(op->operands[0]->type), device->stream_bytes);
    else if (op->kind == OP_SCATTER)
        work->store += indexed_accesses(&meter, op->operands[0]->type, op->operands[1]);
    else if (op_has_view(op->kind))
        meter_access(&meter, op);
    else if (op->kind == OP_GATHER && op->operands[1]->kind != OP_CONSTANT)
        work->load += indexed_accesses(&meter, op->type, op->operands[1]);
    else if (op->kind == OP_GATHER || op->kind == OP_CONCAT)
        work->shuffle += vectors(&meter, count_of(&meter, op), op->type->element);
}

static double tally_cycles(ExternTally tally, int bytes_per_cycle) {
    return (double)max64(tally.count, ceil_divide(tally.bytes, bytes_per_cycle));
}

static double product_cycles(const OpMeter *meter, const ExternProducts *products,
                             const double *rates) {
    if (!products->operations)
        return 0;
    double rate = rates[product_of(meter, products->factors[0], products->factors[1])];
    return fmax((double)products->operations, ceil((double)products->count / rate));
}

void estimate_stretch(const Device *device, const ExternStretch *stretch, Work *work,
                      Caveats *caveats) {
    const CoreModel *core = &cores[device->core];
    OpMeter meter = {device, core, {.repeats = 1}, work, caveats};
    work->vector += product_cycles(&meter, &stretch->matrix, core->matrix) +
                    product_cycles(&meter, &stretch->per_element, core->per_element) +
                    tally_cycles(stretch->vector, core->vector_bytes);
    work->shuffle += tally_cycles(stretch->shuffles, core->vector_bytes);
    work->load += tally_cycles(stretch->loads, device->access_bytes) / LOAD_UNITS;
    work->store += tally_cycles(stretch->stores, device->access_bytes);
    work->scalar += (double)stretch->scalar_steps;
    work->serial += (double)(SCALAR_FLOAT_CYCLES * stretch->scalar_floats);
}
