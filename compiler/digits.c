#include "compiler/digits.h"

static bool continues(digit low, digit high) {
    return (int64_t)low.from * low.extent == high.from && (int64_t)low.to * low.extent == high.to;
}

bool digits_add(digit_map *map, int64_t extent, int64_t from, int64_t to) {
    if (extent == 1 || to == 0)
        return true;
    if (map->count == MAX_DIGITS || to > INT32_MAX || to < -INT32_MAX)
        return false;
    digit *digits = map->digits;
    int place = map->count++;
    for (; place > 0 && digits[place - 1].from > from; place--)
        digits[place] = digits[place - 1];
    digits[place] = (digit){(int32_t)extent, (int32_t)from, (int32_t)to};
    int kept = 1;
    for (int i = 1; i < map->count; i++) {
        if (continues(digits[kept - 1], digits[i]))
            digits[kept - 1].extent *= digits[i].extent;
        else if ((int64_t)digits[kept - 1].from * digits[kept - 1].extent > digits[i].from)
            return false;
        else
            digits[kept++] = digits[i];
    }
    map->count = kept;
    return true;
}

static bool reads_all(const digit_map *map, int64_t count) {
    int64_t covered = 1;
    for (int i = 0; i < map->count && map->digits[i].from == covered; i++)
        covered *= map->digits[i].extent;
    return covered == count;
}

bool digits_invert(const digit_map *map, int64_t count, digit_map *inverse) {
    *inverse = (digit_map){0};
    for (int i = 0; i < map->count; i++)
        if (map->digits[i].to < 0 ||
            !digits_add(inverse, map->digits[i].extent, map->digits[i].to, map->digits[i].from))
            return false;
    return map->offset == 0 && reads_all(map, count) && reads_all(inverse, count);
}

// An axis must lie within one digit, or clear of them all.
bool digits_map_strides(const digit_map *map, const gpuc_shape *shape, const int64_t *strides, int64_t *mapped) {
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t low = strides[axis], high = low * shape->sizes[axis];
        mapped[axis] = 0;
        for (int i = 0; i < map->count && low < high; i++) {
            digit each = map->digits[i];
            int64_t end = (int64_t)each.from * each.extent;
            if (high <= each.from || low >= end)
                continue;
            if (low % each.from != 0 || end % high != 0)
                return false;
            mapped[axis] = low / each.from * each.to;
        }
    }
    return true;
}
