// Raw data has no header, so one that it seems to have shows a mistake: `cat x.wav | app x=-`
// would take 44 bytes of header for samples.
#pragma once

#include "runtime/formats/format.h"

enum { SIGNATURE_BYTES = 64 };

// Says that a file is not `what` its format takes, and what it begins like instead, if that is
// known.
Status signature_mismatch(const Reader *reader, const char *what);
// Fails if the first `count` bytes of the reader's data are those of a known kind of file.
Status signature_check(const Reader *reader, const char *start, int64_t count);
