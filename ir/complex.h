// Complex products, on parts that stay interleaved along a last axis of 2. Views of that axis
// become shuffles, so on a CPU a product is three shuffles and three operations on whole vectors:
//
//     (a, b) * (c, d)  =  (a, b) * (c, c) + (b, a) * (-d, d)
//
// OP_COMPLEX_MUL rounds each of those products. The other two take them in turn, as OP_MAC and
// OP_MSC do.
#pragma once

#include "ir/build.h"

// Part p of each pair becomes its part `offset + step * p`.
Op *build_part_shuffle(Builder *builder, Op *parts, int offset, int step);
// -1 for one part, and 1 for the other. A product with -1 has the bits of a negation, of zeros too.
Op *build_signs(Builder *builder, Element element, int part);
// Negates one part of each pair.
Op *build_negated_part(Builder *builder, Op *parts, int part);

// Builds the same as a complex product of this kind does, from real arithmetic. The operands are
// broadcast. `fuses` says that an OP_MAC costs no more than an OP_ADD.
Op *build_lowered_complex(Builder *builder, OpKind kind, Op *const *operands, bool fuses);
