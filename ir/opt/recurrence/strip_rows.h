// Rows that run side by side are transposed into a local, or out of one (rows.h). Where a single
// loop walks along that local, this transposes a strip of it at a time instead. The strip stays in
// the first cache, and its shuffles fill the time that the loop's steps spend waiting. Rows
// that the loop loads straight from a flat array get strips too.
#pragma once

#include "ir/op.h"

bool strip_rows(Ir *ir, Function *function);
