// Any text goes through the formatter, and through the compiler as far as the optimiser. Neither
// may find a bug in itself, and formatting again may change nothing.
#include "backend/array/device.h"
#include "driver/compile.h"
#include "driver/fmt/format.h"
#include "tests/fuzz/confine.h"

#include <assert.h>
#include <string.h>

static const char path[] = "input.adf";

static void print_and_check(const Diagnostics *diagnostics) {
    diagnostics_print(diagnostics, stderr, true);
    vec_each (diagnostic, &diagnostics->list)
        assert(diagnostic->span.begin || !strstr(diagnostic->message, "a bug in aiec"));
}

static bool format(Arena *arena, const char *text, size_t length, Text *result) {
    Sources sources = {.arena = arena};
    Diagnostics diagnostics = {.sources = &sources};
    bool done = format_source(sources_add(&sources, path, text, length), &diagnostics, result);
    print_and_check(&diagnostics);
    return done;
}

static void format_twice(Arena *arena, const char *text, size_t length) {
    Text once = {.arena = arena};
    Text twice = {.arena = arena};
    if (!format(arena, text, length, &once))
        return;
    format(arena, text_string(&once), once.length, &twice);
    assert(once.length == twice.length &&
           !memcmp(text_string(&once), text_string(&twice), once.length));
}

// The length chooses the device, so that every input is still a plain source file.
static const char *choose_device(size_t length) {
    int count = 1;
    while (device_at(count))
        count++;
    return length % 2 ? device_at((int)(length / 2 % count))->name : NULL;
}

static void compile_text(Arena *arena, const char *text, size_t length) {
    Sources sources = {.arena = arena};
    const char *identity = file_identity(arena, path);
    *map_slot(arena, &sources.unsaved, identity, strlen(identity)) =
        &(Text){.bytes = (char *)text, .length = length};
    Diagnostics diagnostics = {.sources = &sources};
    Ir ir = {.arena = arena, .diagnostics = &diagnostics};
    Options options = {.emit = length % 5 ? EMIT_OPTIMISED_IR : EMIT_IR,
                       .level = 2,
                       .source = path,
                       .device = choose_device(length)};
    Status status = compile(&(Compilation){.options = &options, .ir = &ir});
    print_and_check(&diagnostics);
    assert((status == STATUS_DONE) == !diagnostics.error_count);
}

static void test(const char *text, size_t length) {
    Arena arena = {0};
    format_twice(&arena, text, length);
    compile_text(&arena, text, length);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return run_confined(test, data, size);
}
