// What the code of a kernel in C or C++ calls in the runtime. The compiler writes these calls.
#pragma once

#include "runtime/abi/routine.h"

// Memory that a call is given.
typedef struct {
    const char *name; // of the port; NULL for the kernel's variables
    int64_t bytes;
} AiecExtent;

typedef struct {
    const AiecFault *unplaced; // for a fault whose line is not known
    const AiecExtent *extents; // for each of the call's arguments
    int64_t count;
    int64_t uses_other_memory; // it may have pointers from the C library
} AiecExternKernel;

// Nothing else lies this near to a window whose bounds are checked.
enum { AIEC_RED_ZONE_BYTES = 1 << 16 };

// Calls `body`, in which the next five may end the call. Gives NULL unless one did. Afterwards the
// floating-point mode is the default again.
const AiecFault *aiec_extern_call(void (*body)(void *const *arguments), void *const *arguments,
                                  const AiecExternKernel *kernel, AiecContext *context);
// `fault` has the position, and takes its message from the context's text. It may be NULL.
_Noreturn void aiec_extern_stop(const AiecFault *fault, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void aiec_extern_assert_fail(const AiecFault *fault, const char *condition);
_Noreturn void aiec_extern_exit(const AiecFault *fault);
// Stops unless the kernel may access these bytes. In a window they must also be so aligned.
void aiec_extern_check(const AiecFault *fault, const char *address, int64_t bytes, int64_t writes,
                       int64_t alignment);
// Stops unless these bytes are inside the array.
void aiec_extern_check_write(const AiecFault *fault, const char *address, int64_t bytes,
                             const char *array, int64_t array_bytes);

// These stand for the C library's. They write to standard error, since standard output may be data.
int aiec_extern_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
int aiec_extern_vprintf(const char *format, __builtin_va_list arguments)
    __attribute__((format(printf, 1, 0)));
int aiec_extern_puts(const char *line);
int aiec_extern_putchar(int character);
int aiec_extern_dprintf(int descriptor, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int64_t aiec_extern_write(int descriptor, const void *bytes, uint64_t count);

// These give the C library's numbers, from a state of the node's own, which starts as zeros.
enum { AIEC_LIBRARY_STATE_BYTES = 256 };
typedef struct AiecRandom AiecRandom;
int aiec_extern_rand(AiecRandom *state);
long aiec_extern_random(AiecRandom *state);
void aiec_extern_srand(unsigned seed, AiecRandom *state);
double aiec_extern_drand48(AiecRandom *state);
long aiec_extern_lrand48(AiecRandom *state);
long aiec_extern_mrand48(AiecRandom *state);
void aiec_extern_srand48(long seed, AiecRandom *state);
