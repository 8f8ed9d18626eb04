// What the exporters share: the program that goes out, and the project's files as they are made.
//
// A target is one function, which adds files to an Export and reports what it can't express. Only
// the driver touches the disk, and only if no error was reported.
#pragma once

#include "backend/array/program.h"

typedef struct {
    const char *path; // below the project's folder
    Text contents;
} ExportFile;

// What passed a port of the top graph in a run of our own app, or the value that a parameter was
// given. The bytes are as the port stores them.
typedef struct {
    const char *name;
    Text bytes;
    const bool *last; // of a stream: the TLAST of each item; else NULL
} PortSample;

// A file that a kernel in C or C++ reads.
typedef struct {
    const char *identity; // see file_identity()
    const char *path;     // of its copy in the project
} CarriedFile;

typedef struct {
    Ir *ir;
    const ArrayProgram *program;
    const char *source_name;   // the program's file, without its folder
    const char *shipped_files; // where backend/export/files is installed
    bool scalar;               // -O0: the kernels are plain loops, whose floats have our bits too

    int64_t iterations; // that the samples cover; 0 if no input was given, and there are none
    VEC(PortSample) samples;
    VEC(CarriedFile) carried;          // they are among `files` already
    VEC(const char *) include_folders; // of the project, in which those look for headers

    VEC(ExportFile *) files;
    Map names;         // the C++ names that are taken at the project's top level
    Map exact_kernels; // the printer's own
} Export;

// Adds an empty file.
Text *export_file(Export *export, const char *path);
// Adds a copy of backend/export/files/`name` at `path`.
void export_shipped_file(Export *export, const char *name, const char *path);

// NULL if that port or parameter has none.
const PortSample *export_sample(const Export *export, const char *name);
// What a host program sets a constant or an exposed parameter to: the value that the command line
// gave, or else its default. NULL if it has neither.
const Constant *export_parameter_value(const Export *export, const Parameter *parameter);
