// A *specimen* is one kernel with its calls. It holds a batch of *programs*, each of which gives an output of its own,
// so that they share the cost of a compile. A program is a tree of text.
//
// Every finite float in a program is a whole number of at most 2^24, and so is every part of a sum in any order. So
// floats must match the oracle exactly, as integers do, however they are scheduled.
#ifndef TESTS_RANDOM_SPECIMEN_H
#define TESTS_RANDOM_SPECIMEN_H

#include "support/arena.h"
#include "support/memory.h"
#include "support/text.h"

enum {
    MOST_PARTS = 4,
    MOST_PROGRAMS = 16,
    MOST_INPUTS = 10,
    MOST_AXES = 4, // of an input
    MOST_CALLS = 3,
    POOL_SIZE = 1 << 16,
    LARGEST_ELEMENT = 7,
};

typedef enum node_type {
    STATEMENT,
    BOOL,
    INT,
    FLOAT,
    UINT, // these two are only in the C form
    LONG,
} node_type;

// In a pattern, $0 to $3 stand for the parts. Whatever makes a program end, or keeps it from racing, is in a pattern
// and not in a part. So any node may give way to a part of its own that has its type and no greater bound.
typedef struct node {
    node_type type;
    double bound;        // on the magnitude of its value
    const char *pattern; // in the kernel
    const char *plain;   // in the oracle, where the language defines what C or JavaScript does not; otherwise NULL
    struct node *parts[MOST_PARTS];
} node;

// The numbers that all sizes are made of, which a kernel takes as n0 to n5.
typedef enum extent {
    ALONG_X,
    ALONG_Y,
    ALONG_Z,
    LONG_LOOP,
    SHORT_LOOP,
    WINDOW,
    EXTENT_COUNT
} extent;

typedef struct input {
    node_type type;
    gpuc_dtype stored_as;
    bool is_quantised;
    int rank;
    extent extents[MOST_AXES];
    int scales[MOST_AXES], margins[MOST_AXES]; // a size is its extent * scale + margin
    int order[MOST_AXES];                      // the axes, from the outermost in memory
    int steps[MOST_AXES];                      // 1 where it is dense, and otherwise 2, -1 or 0
    int lead;                                  // elements of storage before the view
    int salt;                                  // element k of the storage is number (salt + k) of the pool
    int special_every;                         // if not 0, numbers of the pool this far apart are NaN or infinite
} input;

// How the programs' values reach the host. Adding to zeros shows a thread that runs twice.
typedef enum delivery {
    RETURNED,
    ADDED,
    ADDED_ATOMICALLY,
    PRINTED,
} delivery;

typedef struct program {
    node_type type;
    node *helpers, *body, *result;
} program;

typedef struct specimen {
    arena memory;
    uint64_t seed;
    const char *family;
    bool is_script; // in the GPU.js form
    bool is_double; // the kernel says `double` wherever the oracle says `float`
    delivery delivery;
    bool has_destinations; // what is returned goes into existing tensors

    int rank;     // how many of x, y and z the output has
    bool is_flat; // x and y are one axis, which the programs divide
    int workgroup_size, subgroup_size;
    int extents[EXTENT_COUNT]; // in the first call; each later one has less
    int call_count;

    int place; // where it runs, in devices.h
    const char *schedule;
    int loop_limit;

    input inputs[MOST_INPUTS];
    int input_count;
    program programs[MOST_PROGRAMS];
    int program_count;
} specimen;

// ---- Calls (calls.c)

typedef struct view {
    gpuc_shape shape;
    int64_t strides[MOST_AXES];
    int64_t offset, stored;
} view;

// The numbers that inputs are made of, from -LARGEST_ELEMENT to LARGEST_ELEMENT.
const int8_t *element_pool(void);
float stored_element(const input *array, int64_t index);

int extent_in(const specimen *self, int call, extent which);
view view_in(const specimen *self, int call, const input *array);
gpuc_shape shape_in(const specimen *self, int call);
size_t threads_in(const specimen *self, int call);
gpuc_dtype output_dtype(const specimen *self, int number);

// Results are in the order of calls, then of programs, then of threads.
size_t result_count(const specimen *self);

// Gives `memory`, or ends the process if it is NULL.
void *needed(void *memory);

// ---- Text (print.c)

bool uses_input(const specimen *self, int which);
void print_kernel(const specimen *self, text *out);

// The programs as functions of no parameters, named s<seed>_p<number>, in plain C or JavaScript.
void print_for_oracle(const specimen *self, text *out);

// A case for tests/language/, of one call and the results that it should give.
void print_case(const specimen *self, int call, const double *expected, text *out);

// ---- Making and shrinking (generate.c, shrink.c)

// The specimen of this seed, but for its subgroup size. Its memory is for arena_free().
specimen generate(uint64_t seed, int place_count);

// Makes it as small as it can be while `still_fails` holds.
void shrink(specimen *self, bool (*still_fails)(const specimen *self, void *state), void *state);

#endif
