// `aiec export`: has a target make a project of a mapped program, and writes it into a folder.
#pragma once

#include "backend/export/export.h"
#include "driver/common/compilation.h"
#include "driver/fit/fit.h"

// The device to export for, given the one that the program or --device names, which may be NULL.
// NULL after reporting that the target is not for that one.
const Device *export_device(const Compilation *compilation, const char *name, Span span);
// NULL unless the command is an export, whose target has one.
FitPenalty *export_penalty(const Options *options);
Status export_program(Compilation *compilation, const ArrayProgram *program);

// export_folder.c: writes all the files, or none if one would replace what an export did not write
// there, or what has been edited since.
Status export_folder_write(const Export *export, const char *folder);
