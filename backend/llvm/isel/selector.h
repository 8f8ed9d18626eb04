// Guards against four faults in LLVM 19's instruction selector.
//
// A vector that ends in part of a register is padded with undefined lanes. If that part is narrowed
// to a quarter or less, and was widened from as narrow lanes just before, the two steps are
// cancelled (combineTruncationShuffle) by a cast between registers of different sizes. The result
// is a crash or wrong lanes. So we hide how such an operand was made, which costs no instruction.
//
// A sum of all lanes, of products or distances of bytes, becomes `vpdpbusd` or `psadbw` and a few
// additions. These are counted from the width of the sum's last step (combineVPDPBUSDPattern), so
// if its steps halve the vector, some lanes are left out. We hide that last step in the same way.
//
// Where 64-bit products end in half a register or less, their last multiply is narrowed, and with
// it the widening of a factor, into a form that no instruction matches ("Cannot select:
// zero_extend_vector_inreg"). Hiding the product from its users keeps the register whole.
//
// Lanes that are picked from a loaded vector become loads of their own, and each is given the old
// load's place among the accesses (makeEquivalentMemoryOrdering). At -O0 that can make many nodes
// equal, one after another, and merging them recurses (ReplaceAllUsesWith and
// AddModifiedNodeToCSEMaps) until the stack overflows. So there we make loads of vectors volatile,
// which keeps them whole.
#pragma once

#include "backend/llvm/code.h"

// Comes after LLVM's passes, which would undo it, and make such instructions of their own.
void selector_guard(CodeModule *module);
