#include "backend/llvm/machine.h"

#include "backend/llvm/isel/selector.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

// Both of these schedulers take cubic time on a long block of loads and stores, as unrolling gives.
// The one after register allocation gains nothing on a CPU that reorders instructions itself.
// GlobalISel, which -O0 would use on AArch64, can loop for ever on vectors of odd lengths.
static const char *const LLVM_OPTIONS[] = {
    "aiec",
    "-post-RA-scheduler=false",
    "-enable-post-misched=false",
    "-dag-maps-huge-region=128",
    "-global-isel=false",
    // One test of overlaps for all rows fails where each row's own would pass, as in elimination.
    "-hoist-runtime-checks=false",
};

// Copies and frees a message of LLVM's.
static const char *take_message(Arena *arena, char *message) {
    const char *copy = arena_printf(arena, "%s", message);
    LLVMDisposeMessage(message);
    return copy;
}

const char *machine_make(Arena *arena, const Cpu *cpu, int level, LLVMTargetMachineRef *machine) {
    if (cpu->architecture == ARCHITECTURE_X86_64) {
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86Target();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86AsmPrinter();
        LLVMInitializeX86AsmParser();
    } else {
        LLVMInitializeAArch64TargetInfo();
        LLVMInitializeAArch64Target();
        LLVMInitializeAArch64TargetMC();
        LLVMInitializeAArch64AsmPrinter();
        LLVMInitializeAArch64AsmParser();
    }
    const char *arguments[COUNT_OF(LLVM_OPTIONS) + 1];
    memcpy((void *)arguments, (const void *)LLVM_OPTIONS, sizeof LLVM_OPTIONS);
    // LLVM's own recipe for interleaved bytes takes twice as long as a permute of two registers.
    arguments[COUNT_OF(LLVM_OPTIONS)] = "-lower-interleaved-accesses=false";
    LLVMParseCommandLineOptions(COUNT_OF(LLVM_OPTIONS) + cpu_has(cpu, AIEC_FEATURE_AVX512VBMI),
                                arguments, NULL);
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(cpu->triple, &target, &message))
        return take_message(arena, message);
    // Otherwise LLVM splits vpdpwssd in two for a shorter latency, which halves its throughput.
    const char *features = cpu->architecture == ARCHITECTURE_X86_64
                               ? arena_printf(arena, "+fast-dpwssd,%s", cpu->llvm_features)
                               : cpu->llvm_features;
    *machine = LLVMCreateTargetMachine(target, cpu->triple, cpu->name, features,
                                       level ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone,
                                       LLVMRelocPIC, LLVMCodeModelDefault);
    return NULL;
}

CodeModule machine_module(Ir *ir, const Cpu *cpu, int level, LLVMTargetMachineRef machine) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(context, true);
    CodeModule module = {.ir = ir,
                         .cpu = cpu,
                         .level = level,
                         .context = context,
                         .llvm = LLVMModuleCreateWithNameInContext("aiec", context),
                         .i1 = LLVMInt1TypeInContext(context),
                         .i8 = LLVMInt8TypeInContext(context),
                         .i16 = LLVMInt16TypeInContext(context),
                         .i32 = LLVMInt32TypeInContext(context),
                         .i64 = LLVMInt64TypeInContext(context),
                         .f32 = LLVMFloatTypeInContext(context),
                         .f64 = LLVMDoubleTypeInContext(context),
                         .pointer = LLVMPointerTypeInContext(context, 0)};
    LLVMSetTarget(module.llvm, cpu->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module.llvm, layout);
    LLVMDisposeTargetData(layout);
    return module;
}

const char *machine_run_passes(const CodeModule *module, LLVMTargetMachineRef machine,
                               const char *passes) {
    char *problem;
    bool broken = LLVMVerifyModule(module->llvm, LLVMReturnStatusAction, &problem);
    const char *message = take_message(module->ir->arena, problem);
    if (broken)
        return message;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetSLPVectorization(options, true);
    LLVMErrorRef error = LLVMRunPasses(module->llvm, passes, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return NULL;
    problem = LLVMGetErrorMessage(error);
    message = arena_printf(module->ir->arena, "%s", problem);
    LLVMDisposeErrorMessage(problem);
    return message;
}

const char *machine_write(CodeModule *module, LLVMTargetMachineRef machine, CodeFormat format,
                          Text *output) {
    selector_guard(module);
    if (format == CODE_LLVM) {
        char *text = LLVMPrintModuleToString(module->llvm);
        text_append(output, text, strlen(text));
        LLVMDisposeMessage(text);
        return NULL;
    }
    char *message;
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(
            machine, module->llvm, format == CODE_OBJECT ? LLVMObjectFile : LLVMAssemblyFile,
            &message, &buffer))
        return take_message(module->ir->arena, message);
    text_append(output, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return NULL;
}

void machine_dispose(const CodeModule *module, LLVMTargetMachineRef machine) {
    LLVMDisposeModule(module->llvm);
    LLVMContextDispose(module->context);
    LLVMDisposeTargetMachine(machine);
}
