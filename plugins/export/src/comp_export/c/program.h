/* A program as `tables.py` lays it out. Its routines are in the object that `host/` makes. */
#pragma once
#include "custom_call.h"
#include "entries.h"
#include "launch.h"

typedef struct Fiber Fiber;

/* Its caller makes and clears its frame: the arguments, its other registers, and the results. It returns a status. */
typedef struct {
    int32_t (*code)(Fiber *, Register *frame);
    int32_t registers, results;
} Routine;

typedef struct {
    Port port; /* a zero precedes its shape, so that the shape can stand for a `Receipt` of nothing */
    const char *label, *dtype;
    int alignment;
    int updates; /* of a result: the argument that it is written back to, or -1 if the caller gets it */
} Parameter;

typedef struct {
    const char *name;
    const Routine *routine;
    int argument_count, result_count;
    const Parameter *parameters; /* the arguments, then the results */
} Function;

typedef struct {
    const char *name;
    CustomSite site;
} CustomImport;

typedef struct {
    const char *name;
    unsigned leaf, word, bit, state;
} Feature;

/* The program for one kind of CPU. */
struct Program {
    const Feature *features;            /* up to one without a name */
    const Routine *const *initializers; /* up to NULL */
    const Function *functions;
    Register *globals;
    int global_count;
};

extern const CompThreads comp_threads;
