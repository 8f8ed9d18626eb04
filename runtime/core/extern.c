// Serves kernels in C and C++: ends a call at a fault, checks their accesses, and stands in for
// parts of the C library.
#include "runtime/core/extern.h"

#include "runtime/abi/extern.h"
#include "runtime/core/float_mode.h"

#include <elf.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    void *const *arguments;
    const AiecExternKernel *kernel;
    AiecContext *context;
    const char *stack_top;
    const AiecFault *volatile fault;
    jmp_buf exit;
} ExternCall;

static _Thread_local ExternCall *running;

// The start of the program or library that holds this, and so the kernels' constants.
extern const char image[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

// Out of line, so that no caller keeps the address of a thread's variable across a wait.
__attribute__((noinline)) void *aiec_extern_swap(void *call) {
    ExternCall *before = running;
    running = call;
    return before;
}

const AiecFault *aiec_extern_call(void (*body)(void *const *arguments), void *const *arguments,
                                  const AiecExternKernel *kernel, AiecContext *context) {
    ExternCall call;
    call.arguments = arguments;
    call.kernel = kernel;
    call.context = context;
    call.stack_top = __builtin_frame_address(0);
    call.fault = NULL;
    running = &call;
    if (!_setjmp(call.exit))
        body(arguments);
    aiec_extern_swap(NULL);
    (void)float_mode_enter();
    return call.fault;
}

void aiec_extern_stop(const AiecFault *fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(running->context->text, sizeof running->context->text, format, arguments);
    va_end(arguments);
    running->fault = fault ? fault : running->kernel->unplaced;
    _longjmp(running->exit, 1);
}

void aiec_extern_assert_fail(const AiecFault *fault, const char *condition) {
    aiec_extern_stop(fault, "assertion failed: %s", condition);
}

void aiec_extern_exit(const AiecFault *fault) {
    aiec_extern_stop(fault, "the kernel called exit or abort");
}

static bool lies_between(const char *address, const void *begin, const void *end) {
    return (uintptr_t)address >= (uintptr_t)begin && (uintptr_t)address < (uintptr_t)end;
}

// The first loaded segment begins with the header, and the others follow in order of address.
static const char *image_end(void) {
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Phdr *first = (const void *)(image + header->e_phoff);
    const Elf64_Phdr *last = first + header->e_phnum - 1;
    while (first->p_type != PT_LOAD)
        first++;
    while (last->p_type != PT_LOAD)
        last--;
    return image + (last->p_vaddr + last->p_memsz - first->p_vaddr);
}

void aiec_extern_check(const AiecFault *fault, const char *address, int64_t bytes, int64_t writes,
                       int64_t alignment) {
    const ExternCall *call = running;
    if (!bytes || lies_between(address, __builtin_frame_address(0), call->stack_top))
        return;
    const char *verb = writes ? "write" : "read";
    const AiecExtent *nearest = NULL;
    int64_t nearest_offset = 0, least_distance = AIEC_RED_ZONE_BYTES;
    for (int64_t i = 0; i < call->kernel->count; i++) {
        const AiecExtent *extent = &call->kernel->extents[i];
        int64_t offset = (int64_t)((uintptr_t)address - (uintptr_t)call->arguments[i]);
        if (offset >= 0 && offset <= extent->bytes && bytes <= extent->bytes - offset) {
            if (extent->name && (uintptr_t)address % (uintptr_t)alignment)
                aiec_extern_stop(fault,
                                 "misaligned vector %s at offset %" PRId64
                                 " of the window '%s': it needs a multiple of %" PRId64,
                                 verb, offset, extent->name, alignment);
            return;
        }
        if (!extent->name || offset <= -least_distance || offset >= extent->bytes + least_distance)
            continue;
        least_distance = offset < 0 ? -offset : offset > extent->bytes ? offset - extent->bytes : 0;
        nearest = extent;
        nearest_offset = offset;
    }
    if (nearest)
        aiec_extern_stop(fault,
                         "a %s of %" PRId64 " byte%s at offset %" PRId64
                         " is outside the window '%s', which has %" PRId64 " bytes",
                         verb, bytes, bytes == 1 ? "" : "s", nearest_offset, nearest->name,
                         nearest->bytes);
    if (!call->kernel->uses_other_memory && !lies_between(address, image, image_end()))
        aiec_extern_stop(fault, "a %s at %p is far outside every window and variable of the kernel",
                         verb, (const void *)address);
}

void aiec_extern_check_write(const AiecFault *fault, const char *address, int64_t bytes,
                             const char *array, int64_t array_bytes) {
    int64_t offset = (int64_t)((uintptr_t)address - (uintptr_t)array);
    if (bytes && (offset < 0 || offset > array_bytes || bytes > array_bytes - offset))
        aiec_extern_stop(fault,
                         "a write at offset %" PRId64 " is outside its array, which has %" PRId64
                         " bytes",
                         offset, array_bytes);
}

int aiec_extern_vprintf(const char *format, va_list arguments) {
    return vfprintf(stderr, format, arguments);
}

int aiec_extern_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(stderr, format, arguments);
    va_end(arguments);
    return length;
}

int aiec_extern_puts(const char *line) {
    return fprintf(stderr, "%s\n", line);
}

int aiec_extern_putchar(int character) {
    return fputc(character, stderr);
}

static int beside_data(int descriptor) {
    return descriptor == STDOUT_FILENO ? STDERR_FILENO : descriptor;
}

int aiec_extern_dprintf(int descriptor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vdprintf(beside_data(descriptor), format, arguments);
    va_end(arguments);
    return length;
}

int64_t aiec_extern_write(int descriptor, const void *bytes, uint64_t count) {
    return write(beside_data(descriptor), bytes, count);
}

struct AiecRandom {
    struct random_data generator;
    int32_t table[32]; // the size of rand()'s own
    struct drand48_data congruential;
};
_Static_assert(sizeof(AiecRandom) <= AIEC_LIBRARY_STATE_BYTES,
               "the compiler leaves too little room");

void aiec_extern_srand(unsigned seed, AiecRandom *state) {
    initstate_r(seed, (char *)state->table, sizeof state->table, &state->generator);
}

int aiec_extern_rand(AiecRandom *state) {
    if (!state->generator.state)
        aiec_extern_srand(1, state);
    int32_t number;
    random_r(&state->generator, &number);
    return number;
}

long aiec_extern_random(AiecRandom *state) {
    return aiec_extern_rand(state);
}

double aiec_extern_drand48(AiecRandom *state) {
    double number;
    drand48_r(&state->congruential, &number);
    return number;
}

long aiec_extern_lrand48(AiecRandom *state) {
    long number;
    lrand48_r(&state->congruential, &number);
    return number;
}

long aiec_extern_mrand48(AiecRandom *state) {
    long number;
    mrand48_r(&state->congruential, &number);
    return number;
}

void aiec_extern_srand48(long seed, AiecRandom *state) {
    srand48_r(seed, &state->congruential);
}
