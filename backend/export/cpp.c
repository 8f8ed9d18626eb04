#include "backend/export/cpp.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Keywords, common macros, and what AMD's headers and ours declare at the top level and exported
// code uses. Each stands between blanks.
static const char RESERVED[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl"
    " concept const consteval constexpr constinit const_cast continue co_await co_return co_yield"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator"
    " or or_eq private protected public register reinterpret_cast requires restrict return short"
    " signed sizeof static static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof union unsigned using virtual void volatile while xor"
    " xor_eq assert errno linux unix stdin stdout stderr offsetof printf memcpy memset readincr "
    "size_t main std aie adf exact"
    " vec ports relay walk host carried modes_guard aiec_kernels"
    " property bfloat16 cfloat cint16 cint32 accfloat caccfloat input_stream output_stream"
    " input_cascade output_cascade input_pktstream output_pktstream ";

// Capitals alone are how macros are spelt, and these are how types are: int8, uint16_t, acc48.
static bool is_reserved(Arena *arena, const char *name) {
    static const char *const type_stems[] = {"int", "uint", "acc", "cacc"};
    for (int i = 0; i < COUNT_OF(type_stems); i++) {
        size_t length = strlen(type_stems[i]);
        if (!strncmp(name, type_stems[i], length) && isdigit((unsigned char)name[length])) {
            char *rest;
            long bits = strtol(name + length, &rest, 10);
            if (bits % 4 == 0 && (!*rest || !strcmp(rest, "_t")))
                return true;
        }
    }
    bool has_lower_case = false;
    for (const char *at = name; *at; at++)
        has_lower_case |= islower((unsigned char)*at) != 0;
    return (!has_lower_case && name[1]) || !strncmp(name, "chess_", strlen("chess_")) ||
           strstr(RESERVED, arena_printf(arena, " %s ", name));
}

const char *cpp_take_name(Arena *arena, Map *taken, const char *wanted) {
    Text plain = {.arena = arena};
    bool parted = false;
    for (const char *at = wanted; *at; at++) {
        bool is_part = isalnum((unsigned char)*at);
        if (is_part && plain.length ? parted : isdigit((unsigned char)*at))
            text_printf(&plain, "%s", plain.length ? "_" : "n");
        if (is_part)
            text_append(&plain, at, 1);
        parted = !is_part;
    }
    const char *base = plain.length ? text_string(&plain) : "unnamed";
    const char *name = is_reserved(arena, base) ? arena_printf(arena, "%s_", base) : base;
    // The slot of a name holds the last number that was put after it.
    for (int *last = NULL;; name = arena_printf(arena, "%s_%d", base, ++*last)) {
        void **slot = map_slot(arena, taken, name, strlen(name));
        if (!*slot) {
            *slot = arena_copy(arena, &(int){1}, sizeof(int));
            return name;
        }
        last = last ? last : *slot;
    }
}

const char *cpp_quoted(Arena *arena, const char *text) {
    Text quoted = {.arena = arena};
    for (; *text; text++)
        if (*text == '\n')
            text_printf(&quoted, "\\n");
        else if (iscntrl((unsigned char)*text))
            text_printf(&quoted, "\\%03o", *text);
        else
            text_printf(&quoted, strchr("\"\\?", *text) ? "\\%c" : "%c", *text);
    return arena_printf(arena, "\"%s\"", text_string(&quoted));
}

void cpp_comment(Text *text, int indent, const char *words) {
    while (*words) {
        int length = (int)strcspn(words, "\r\n"), kept = length;
        // A backslash at the end would make the next line part of the comment, as would ??/.
        while (kept && (isspace((unsigned char)words[kept - 1]) || words[kept - 1] == '\\' ||
                        (kept > 2 && !strncmp(words + kept - 3, "?\?/", 3))))
            kept--;
        text_printf(text, "%*s//%s%.*s\n", indent, "", kept ? " " : "", kept, words);
        words += length + (words[length] == '\r' && words[length + 1] == '\n');
        words += *words != 0;
    }
}

const char *cpp_element(Element element) {
    static const char *const names[] = {
        [ELEMENT_BOOL] = "bool",      [ELEMENT_I8] = "int8_t",        [ELEMENT_I16] = "int16_t",
        [ELEMENT_I32] = "int32_t",    [ELEMENT_I64] = "int64_t",      [ELEMENT_U8] = "uint8_t",
        [ELEMENT_U16] = "uint16_t",   [ELEMENT_U32] = "uint32_t",     [ELEMENT_U64] = "uint64_t",
        [ELEMENT_F16] = "exact::f16", [ELEMENT_BF16] = "exact::bf16", [ELEMENT_F32] = "float",
        [ELEMENT_F64] = "double"};
    return names[element_part(element)];
}

// With the fewest digits that give the same number again.
static const char *float_literal(Arena *arena, double value, bool is_double) {
    const char *suffix = is_double ? "" : "f";
    if (!isfinite(value))
        return arena_printf(arena, "%sexact::%s<%s>", signbit(value) ? "-" : "",
                            isnan(value) ? "not_a_number" : "infinity",
                            is_double ? "double" : "float");
    char digits[32];
    for (int precision = 6;; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (is_double ? strtod(digits, NULL) == value : strtof(digits, NULL) == value)
            return arena_printf(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", suffix);
    }
}

const char *cpp_scalar(Arena *arena, Element element, Scalar value) {
    if (element == ELEMENT_BOOL)
        return value.u ? "true" : "false";
    if (element == ELEMENT_F16 || element == ELEMENT_BF16) {
        uint16_t bits;
        scalar_store(element, &bits, 0, value);
        return arena_printf(arena, "%s{0x%04x}", cpp_element(element), bits);
    }
    if (element_is_float(element))
        return float_literal(arena, value.f, element == ELEMENT_F64);
    if (element_class(element) == CLASS_UNSIGNED)
        return arena_printf(arena, "%" PRIu64 "%s", value.u, value.u > INT32_MAX ? "u" : "");
    if (value.i == INT64_MIN || value.i == INT32_MIN)
        return value.i == INT64_MIN ? "INT64_MIN" : "INT32_MIN";
    return arena_printf(arena, "%" PRId64, value.i);
}

void cpp_initialiser(Text *text, const Constant *constant, int indent) {
    enum { SHORT_LIST = 8, COLUMNS = 100 };
    const Type *type = constant->type;
    static const uint64_t zero;
    if (constant->uniform && !memcmp(constant->data, &zero, (size_t)element_bytes(type->element))) {
        text_printf(text, "{}");
        return;
    }
    Arena scratch = {0};
    size_t column = type->count > SHORT_LIST ? COLUMNS : 0;
    text_printf(text, "{");
    for (int64_t i = 0; i < type->count; i++) {
        Arena mark = arena_mark(&scratch);
        const char *number = cpp_scalar(&scratch, type->element, constant_at(constant, i));
        bool breaks = column + strlen(number) + 2 > COLUMNS;
        text_printf(text, "%s%s%*s%s", i ? "," : "", breaks ? "\n" : "",
                    breaks ? indent + 4 : i != 0, "", number);
        column = (breaks ? (size_t)indent + 3 : column) + strlen(number) + 2;
        arena_rewind(&scratch, mark);
    }
    text_printf(text, "}");
    arena_free(&scratch);
}
