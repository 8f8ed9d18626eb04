// The kernel printer: a kernel's IR, optimised for the part's core, as a C++ function on the AIE
// API. A target writes the entry that its tools call, and calls that function from it.
//
// It prints every function. What has no vector form on the core becomes scalar C++ with the same
// bits, and a warning at its source line.
#pragma once

#include "backend/export/export.h"

typedef enum {
    ARGUMENT_POINTER, // `T *`, to a window with its margin, to an array parameter or to state
    ARGUMENT_VALUE,   // `T`: a real scalar parameter
    ARGUMENT_PHASE,   // `int32_t`: the firings that a port's window has already been held for
    // A reference to any object that has `read(T *, count)`, `last()` and `write(const T *, count,
    // last)`, as far as they are used. It stands for a port that the function uses item by item.
    ARGUMENT_STREAM,
} KernelArgumentKind;

typedef struct {
    KernelArgumentKind kind;
    const Variable *variable; // of the interface; up to the number of ports, its id is the port's
    const char *name;
    const char *element; // the T above, without `const`; of a complex element, that of a part
} KernelArgument;

typedef struct {
    const Kernel *kernel;
    const Function *function; // the kernel's `function`, or its `fifo_function`
    // NULL, or for each interface variable NULL or the value that this parameter always has. Such a
    // one is no argument.
    const Constant *const *known;
    // NULL, or for each interface variable the bytes by which its pointer is past a multiple of
    // the device's `alignment`; -1 if that varies.
    const int *misalignment;
} KernelRequest;

typedef struct {
    const char *name; // unique in the project; the function is `aiec_kernels::NAME`
    VEC(KernelArgument) arguments;
    // The start of a source file in the project's folder kernels/: comments, includes, tables and
    // the function. For a kernel in C or C++, that calls the user's own, whose files it includes.
    const char *source;
    int64_t stack_bytes; // of the arrays that it keeps there
    int64_t table_bytes; // of its static data
} PrintedKernel;

// Adds the headers that printed code includes to kernels/. Call it once.
void add_kernel_headers(Export *export);
// Takes a name for a file in kernels/ and its function.
const char *kernel_file_name(Export *export, const char *wanted);
// The function leaves the rounding and saturation modes as a core starts with them.
PrintedKernel print_kernel(Export *export, const KernelRequest *request);

// The parameters that are the same constant in every node of a kernel, as a request's `known`.
const Constant **constant_parameters(const Export *export, const Kernel *kernel);

// Adds a function for a host program, in plain C++ that needs only kernels/aiec_scalar.hpp, which
// computes a derived parameter. Gives its name. It takes a `const T *` for each of the parameter's
// inputs, and a `T *` for the result.
const char *print_derivation(Export *export, const Parameter *parameter, Text *text);
