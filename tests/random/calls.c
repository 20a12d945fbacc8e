// The numbers, shapes and views that a specimen is called with.
#include "tests/random/specimen.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void *needed(void *memory) {
    if (!memory) {
        fputs("out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

const int8_t *element_pool(void) {
    static int8_t pool[POOL_SIZE];
    static uint64_t dice;
    for (int i = dice ? POOL_SIZE : 0; i < POOL_SIZE; i++) {
        dice = dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        pool[i] = (int8_t)((int)((dice >> 33) % (2 * LARGEST_ELEMENT + 1)) - LARGEST_ELEMENT);
    }
    return pool;
}

float stored_element(const input *array, int64_t index) {
    int64_t place = (array->salt + index) % POOL_SIZE;
    float number = element_pool()[place];
    if (array->special_every == 0 || place % array->special_every != 0)
        return number;
    return fabsf(number) < 3 ? NAN : number * INFINITY;
}

// The second call gets a plan for any sizes. The third tries that plan's guards: some of its extents are far smaller,
// and some of its inputs fall short of them. It leaves alone what the second did, or it would get a new plan.
int extent_in(const specimen *self, int call, extent which) {
    int first = self->extents[which];
    if (call == 0 || first == 1)
        return first;
    int second = first - (first + 3) / 4;
    return call == 1 ? second : (self->seed + which) % 4 == 0 ? (first + 7) / 8 : second - (second > 2);
}

view view_in(const specimen *self, int call, const input *array) {
    view made = {.shape.rank = array->rank, .offset = array->lead};
    int64_t dense = 1;
    for (int i = array->rank - 1; i >= 0; i--) {
        int axis = array->order[i], step = array->steps[axis];
        int64_t size = extent_in(self, call, array->extents[axis]) * array->scales[axis] + array->margins[axis];
        size -= call == 2 && array->salt % 3 == 0 && size > 2;
        made.shape.sizes[axis] = size = size > 1 ? size : 1;
        made.strides[axis] = dense * step;
        made.offset += step < 0 ? (size - 1) * dense : 0;
        dense *= step ? size * abs(step) : 1;
    }
    made.stored = array->lead + dense;
    return made;
}

gpuc_shape shape_in(const specimen *self, int call) {
    gpuc_shape shape = {0};
    for (int axis = self->rank - 1; axis >= 0; axis--)
        shape.sizes[shape.rank++] = extent_in(self, call, (extent)axis);
    if (self->is_flat) {
        shape.rank--;
        shape.sizes[shape.rank - 1] *= extent_in(self, call, ALONG_X);
    }
    return shape;
}

size_t threads_in(const specimen *self, int call) {
    size_t count = 1;
    for (int axis = 0; axis < self->rank; axis++)
        count *= (size_t)extent_in(self, call, (extent)axis);
    return count;
}

gpuc_dtype output_dtype(const specimen *self, int number) {
    if (self->programs[number].type == INT && !self->is_script)
        return GPUC_I32;
    return self->is_double ? GPUC_F64 : GPUC_F32;
}

size_t result_count(const specimen *self) {
    size_t count = 0;
    for (int call = 0; call < self->call_count; call++)
        count += threads_in(self, call) * (size_t)self->program_count;
    return count;
}
