// Output files that appear whole or not at all, for the compiler and for apps.
//
// An output is written to a file that has no name, so however the process ends, nothing is left
// behind, and an older file stays. What can't be replaced (`-`, a device, a pipe) is written in
// place. A function that gives false has set errno.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

// By this variable `aiec run` tells its app of the files that `load` has read, one on a line.
#define LOADED_FILES_VARIABLE "AIEC_LOADED_FILES"

// A zeroed Output is closed.
typedef struct {
    FILE *stream;
    bool in_place;            // so it may not seek
    char path[PATH_MAX];      // with symbolic links followed
    char temporary[PATH_MAX]; // its name for a moment, while it is committed
} Output;

bool output_open(Output *output, const char *path, bool executable);
// Gives every open output its name, after all of them are complete. Gives -1, or the index of one
// that failed.
int output_commit(Output *outputs, int count);
// Discards what was not committed.
void output_close(Output *output);

// Or a device or a socket: something whose other end can keep us waiting.
bool path_is_pipe(const char *path);
// Only of a true pipe: a device, such as /dev/null, may serve many.
bool paths_share_pipe(const char *path, const char *other);
// Whether writing `output` would replace the file `other`, which need not exist yet either.
bool output_replaces(const char *output, const char *other);
