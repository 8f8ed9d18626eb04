// Fits a program to a device.
//
// The frontend first elaborates a program for the CPU. If it reads nothing from std.target, that
// graph is mapped as it is. Otherwise it is elaborated again for the device: first with one core
// for each graph that asks for a share, and then with the array divided among those by their work,
// or lent to each in turn if it runs in phases.
#pragma once

#include "backend/array/map/failure.h"
#include "backend/array/program.h"
#include "frontend/frontend.h"

// One core for each share is proof enough that a program fits, and is found soonest.
typedef enum {
    FIT_FASTEST,
    FIT_FASTEST_WHOLE, // in phases only if it must be: no export loads one as fast as is estimated
    FIT_ANY_WHOLE,     // the fastest only if it needs phases, whose number is then the real one
    FIT_ANY,
} FitGoal;

// What a program costs beyond its time. Larger shares are not taken if they raise it.
typedef int64_t FitPenalty(Ir *ir, const ArrayProgram *program);

typedef struct {
    Ir *ir;
    const Source *source;
    const FrontendOptions *options;
    const Device *device;
    Graph *cpu_graph; // what that source and those options gave; it is scheduled
    // Completes a new graph, and gives the result of schedule_graph().
    bool (*schedule)(void *context, Ir *ir, Graph *graph, const Device *device);
    void *context;
    FitGoal goal;
    FitPenalty *penalty; // or NULL
} FitRequest;

typedef struct {
    Graph *graph; // the device's; or the CPU's, if that serves or there is no other
    bool scheduled;
    const ArrayProgram *program; // NULL after reporting why there is none
    MapFailure failure;          // if it is scheduled and doesn't fit
} Fit;

Fit fit_program(const FitRequest *request);
