// Gives a loop its own copy of a local that other code uses too, where no value passes between
// them, as when one `var s` serves several loops. The other passes then see that it is private.
#pragma once

#include "ir/op.h"

// The function needs no canonicalising afterwards.
void rename_locals(Ir *ir, Function *function);
