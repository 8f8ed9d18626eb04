// Conveniences over LLVM's C API. Everywhere in this folder a value of one lane is a scalar, not a
// vector; bool is i1 in registers and i8 in memory; f16 and bf16 are held as i16.
#pragma once

#include "backend/plan/work.h"
#include "ir/constant.h"

#include <llvm-c/Core.h>

typedef struct Remarks Remarks;
typedef struct DebugModule DebugModule;
typedef struct DebugFunction DebugFunction;

typedef struct {
    Ir *ir;
    const Cpu *cpu;
    int level; // of -O
    LLVMContextRef context;
    LLVMModuleRef llvm;
    LLVMTypeRef i1, i8, i16, i32, i64, f32, f64, pointer;
    Map constants; // Constant -> its global
    Map callees;   // Function -> Callee
    WorkEstimator work;
    DebugModule *debug; // NULL without -g
    Remarks *remarks;   // NULL unless one is being taken
} CodeModule;

typedef struct Slides Slides;

// One function, while it is being written.
typedef struct {
    CodeModule *module;
    LLVMValueRef function;
    LLVMBuilderRef builder;
    Arena *arena;          // for what is needed only until the statement ends
    LLVMValueRef *indices; // by Op id: each integer scalar so far, as an i64
    Slides *slides;        // of the innermost loop, or NULL: see slide.h
    DebugFunction *debug;  // NULL without -g
} Code;

// Starts an internal function. Its entry block is kept for allocas.
Code code_begin(CodeModule *module, Arena *arena, const char *name, LLVMTypeRef type);
void code_end(Code *code);
void code_add_attribute(const Code *code, LLVMAttributeIndex where, const char *name,
                        uint64_t value);

LLVMTypeRef code_register_type(const CodeModule *module, Element element);
LLVMTypeRef code_memory_type(const CodeModule *module, Element element);
LLVMTypeRef code_vector_type(LLVMTypeRef lane, int lanes);
// The type with as many lanes as `like`, each of type `lane`.
LLVMTypeRef code_type_like(LLVMTypeRef lane, LLVMValueRef like);
LLVMTypeRef code_lane_type(LLVMValueRef value);
int code_lanes(LLVMValueRef value);
// 1 for a bool.
int code_lane_bits(LLVMValueRef value);

LLVMValueRef code_i64(const Code *code, int64_t value);
// Constants with the value in every lane.
LLVMValueRef code_integer(const Code *code, LLVMTypeRef type, int64_t value);
LLVMValueRef code_real(const Code *code, LLVMTypeRef type, double value);
// One element of a constant, in its register type.
LLVMValueRef code_element(const Code *code, const Constant *constant, int64_t index);
LLVMValueRef code_splat(const Code *code, LLVMValueRef scalar, int lanes);

// A private, read-only global.
LLVMValueRef code_global(CodeModule *module, LLVMValueRef initialiser, unsigned alignment);
LLVMValueRef code_global_bytes(CodeModule *module, const void *bytes, size_t count,
                               unsigned alignment);
LLVMValueRef code_string(CodeModule *module, const char *text);
LLVMValueRef code_alloca(const Code *code, LLVMTypeRef type, unsigned alignment);
LLVMValueRef code_offset_bytes(const Code *code, LLVMValueRef pointer, int64_t bytes);

LLVMValueRef code_call(const Code *code, LLVMValueRef function, LLVMValueRef *arguments, int count);
// Calls "llvm.NAME", overloaded on `types`.
LLVMValueRef code_intrinsic(const Code *code, const char *name, LLVMTypeRef *types, int type_count,
                            LLVMValueRef *arguments, int count);
// The same, overloaded on the type of `a` alone. `b` and `c` may be NULL.
LLVMValueRef code_apply(const Code *code, const char *name, LLVMValueRef a, LLVMValueRef b,
                        LLVMValueRef c);
// The same integer or x86 vector, through assembly that is empty, and that LLVM can't see into.
LLVMValueRef code_opaque(const Code *code, LLVMValueRef value);
// Whether any lane is true.
LLVMValueRef code_any(const Code *code, LLVMValueRef mask);

LLVMBasicBlockRef code_block(const Code *code, const char *name);
// Goes on writing in `block`, which is laid out after the current one.
void code_enter(const Code *code, LLVMBasicBlockRef block);
// Says of a conditional branch that its condition is seldom true.
void code_mark_unlikely(const Code *code, LLVMValueRef branch);
// Branches on such a condition, and enters that side. Gives the other side.
LLVMBasicBlockRef code_enter_unlikely(const Code *code, LLVMValueRef condition);

// A loop that runs at least once, with an i64 counter.
typedef struct {
    LLVMValueRef counter;
    LLVMBasicBlockRef head;
} CountedLoop;

CountedLoop code_loop_begin(const Code *code, LLVMValueRef first);
// Runs again while the counter, after its step, is below `end`.
void code_loop_end(const Code *code, const CountedLoop *loop, int64_t step, LLVMValueRef end);
// A value that the loop carries. Call it right after code_loop_begin(), and code_loop_carry() with
// its next value right before code_loop_end().
LLVMValueRef code_loop_value(const Code *code, const CountedLoop *loop, LLVMValueRef initial);
void code_loop_carry(const Code *code, LLVMValueRef carried, LLVMValueRef next);
