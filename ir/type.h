// Element types, array types and constant arrays.
#pragma once

#include "support/diagnostic.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Outline Outline;

// What one compilation shares.
typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Map names;
    Map types;
    Map trees;        // the frontend's, by Source: a program may be elaborated many times
    Map recipes;      // of math_recipe()
    Outline *outline; // NULL without -g
} Ir;

// In memory, a bool is one byte that holds 0 or 1.
typedef enum {
    ELEMENT_BOOL,
    ELEMENT_I8,
    ELEMENT_I16,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_U8,
    ELEMENT_U16,
    ELEMENT_U32,
    ELEMENT_U64,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F32,
    ELEMENT_F64,
    // Only ports, buffers and parameters are complex. Kernel IR and constants use type_of_parts().
    ELEMENT_CI16,
    ELEMENT_CI32,
    ELEMENT_CI64,
    ELEMENT_CF32,
    ELEMENT_CF64,
} Element;

enum { ELEMENT_COUNT = ELEMENT_CF64 + 1 };

typedef enum { CLASS_BOOL, CLASS_SIGNED, CLASS_UNSIGNED, CLASS_FLOAT, CLASS_COMPLEX } ElementClass;

const char *element_name(Element element);
ElementClass element_class(Element element);
int element_bytes(Element element);
// The type of a complex element's parts; any other element itself.
Element element_part(Element element);
bool element_is_integer(Element element);
bool element_is_float(Element element);
// The ends of an integer element's range.
int64_t least_of(Element element);
uint64_t greatest_of(Element element);
// The integer element of 1, 2, 4 or 8 bytes.
Element element_integer(int bytes, bool is_signed);

enum {
    MAX_AXES = 8,            // in the language
    MAX_RANK = MAX_AXES + 2, // in the IR: an axis for complex parts, and one for expansions
};

// What a u8 holds, if it is two numbers of 4 bits. Only ports, buffers and parameters have them.
typedef enum { NIBBLES_NONE, NIBBLES_SIGNED, NIBBLES_UNSIGNED } Nibbles;

// "i4" or "u4".
const char *nibbles_name(Nibbles nibbles);

// Interned: `==` compares two types. A scalar has rank 0. No axis is empty.
typedef struct {
    Element element;
    int rank;
    int64_t dims[MAX_RANK];
    int64_t count;   // of elements
    Nibbles nibbles; // an i4[8, 64] has the element u8 and the dims [8, 32]
} Type;

// The product of `dims` must not overflow.
const Type *type_array(Ir *ir, Element element, int rank, const int64_t *dims);
const Type *type_scalar(Ir *ir, Element element);
const Type *type_with_element(Ir *ir, const Type *type, Element element);
// Of a type whose element is u8.
const Type *type_with_nibbles(Ir *ir, const Type *type, Nibbles nibbles);
// The length of an axis as the user counts it.
int64_t type_length(const Type *type, int axis);
// cf32[8] gives f32[8, 2], and i4[8] u8[4]. Any other type is its own.
const Type *type_of_parts(Ir *ir, const Type *type);
int64_t type_bytes(const Type *type);
bool type_same_shape(const Type *a, const Type *b);
// The elements between neighbours along each axis, in C order.
void type_strides(const Type *type, int64_t *strides);
// As the language writes it: "u8[720, 1280, 4]".
const char *type_name(Ir *ir, const Type *type);

// An immutable array of real elements, stored as the target stores them.
typedef struct {
    const Type *type;
    bool uniform; // `data` holds one element, which stands for all; true of every scalar
    const void *data;
} Constant;
