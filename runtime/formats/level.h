// The scale of sound. Full scale is 128, 32768 or 2^31 in a WAV file of integers, and 1 in one of
// floats. Samples pass unscaled unless --full-scale says what a port takes for it, so a run whose
// files disagree is stopped before it gives a sound that is deafening, or all but silent.
#pragma once

#include "runtime/formats/format.h"

enum {
    // How far a filter or a mix may take a sound past full scale, without a change of scale.
    LEVEL_HEADROOM = 8,
    // Integers below this may stay within a float file's headroom though nothing has scaled them.
    LEVEL_FAINT = LEVEL_HEADROOM * LEVEL_HEADROOM,
};

// Of a real element, as a WAV file stores it.
double level_full_scale(AiecElement part);
// Of any recording: unsigned samples lie around the middle of their range.
double level_silence(AiecElement part);
// Stores the nearest value. An integer saturates, and takes a NaN for 0. False if a float
// overflows.
bool level_store(AiecElement part, void *memory, Number value);

// Two inputs of a run must agree.
Status level_compare(const AppPort *port, Level level, const AppPort *other, Level other_level);
// `peak` is the greatest size of the samples written so far, or of them all once `finished`.
Status level_check_output(const Writer *writer, double peak, bool finished);
