// Statements that act on the world or stop the run: checks, assertions, scatters, prints, counts,
// calls of C.
#pragma once

#include "backend/llvm/emitter.h"

void emit_effect(Emitter *emitter, const Op *op);
// Tells the context which firing this is. A callee leaves that to the routine.
void emit_firing_number(Emitter *emitter);
// Returns the fault that a callee gave, unless that is null.
void emit_return_if_fault(Emitter *emitter, LLVMValueRef fault);
