// A map between two ways of numbering a tensor's elements, such as from a thread's row-major number to the place that
// it reads. Permutes, reshapes, slices and broadcasts all take a number apart into digits, and give each a new weight.
#ifndef COMPILER_DIGITS_H
#define COMPILER_DIGITS_H

#include <gpuc.h>

enum {
    MAX_DIGITS = GPUC_MAX_RANK
};

// The number p adds `p / from % extent * to`.
typedef struct digit {
    int32_t extent, from, to;
} digit;

// The digits are in order of `from`. None has an extent of 1 or a `to` of 0, and no two could be merged into one.
typedef struct digit_map {
    int count;
    digit digits[MAX_DIGITS];
    int32_t offset;
} digit_map;

// Each of these gives false if what it asks for is no such map.

bool digits_add(digit_map *map, int64_t extent, int64_t from, int64_t to);

// The map must take the numbers below `count` to the same numbers, one to one.
bool digits_invert(const digit_map *map, int64_t count, digit_map *inverse);

// Given the strides with which a shape steps through all the numbers, finds those with which it steps through their
// images. An axis of size 1 has the stride 0.
bool digits_map_strides(const digit_map *map, const gpuc_shape *shape, const int64_t *strides, int64_t *mapped);

#endif
