// Both questions come down to whether some whole numbers of steps, each of a given length and at most so many times,
// add up to a distance. The longest steps are tried first, and only as often as leaves what the rest could cover.
#include "runtime/overlap.h"

#include <stdlib.h>

enum {
    MAX_TRIES = 1 << 16
};

typedef struct step_kind {
    int64_t length, most;
} step_kind;

// From the longest to the shortest, with no two of one length.
typedef struct step_kinds {
    step_kind items[2 * GPUC_MAX_RANK];
    int count;
} step_kinds;

static void add_steps(step_kinds *kinds, step_kind added) {
    if (added.length == 0 || added.most == 0)
        return;
    int place = 0;
    while (place < kinds->count && kinds->items[place].length > added.length)
        place++;
    if (place < kinds->count && kinds->items[place].length == added.length) {
        kinds->items[place].most += added.most;
        return;
    }
    for (int i = kinds->count++; i > place; i--)
        kinds->items[i] = kinds->items[i - 1];
    kinds->items[place] = added;
}

static step_kind steps_along(const tensor_layout *layout, int axis) {
    return (step_kind){llabs(layout->strides[axis]), layout->shape.sizes[axis] - 1};
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static bool can_cover(const step_kinds *kinds, int first, int64_t distance, int *tries) {
    if (distance <= 0 || first == kinds->count)
        return distance == 0;
    step_kind longest = kinds->items[first];
    int64_t rest = 0;
    int64_t divisor = longest.length;
    for (int i = first + 1; i < kinds->count; i++) {
        rest += kinds->items[i].length * kinds->items[i].most;
        divisor = common_divisor(divisor, kinds->items[i].length);
    }
    if (distance % divisor != 0)
        return false;
    int64_t taken = distance / longest.length < longest.most ? distance / longest.length : longest.most;
    for (; taken >= 0 && distance - taken * longest.length <= rest; taken--)
        if (++*tries > MAX_TRIES || can_cover(kinds, first + 1, distance - taken * longest.length, tries))
            return true;
    return false;
}

// They meet if steps forward from the start of one, and steps back from the end of the other, cover what lies between.
bool layouts_overlap(const tensor_layout *a, const tensor_layout *b) {
    if (shape_count(&a->shape) == 0 || shape_count(&b->shape) == 0)
        return false;
    step_kinds kinds = {0};
    for (int axis = 0; axis < a->shape.rank; axis++)
        add_steps(&kinds, steps_along(a, axis));
    for (int axis = 0; axis < b->shape.rank; axis++)
        add_steps(&kinds, steps_along(b, axis));
    return can_cover(&kinds, 0, layout_reach(b).last - layout_reach(a).first, &(int){0});
}

// Two indexes first differ on some axis. There they are at least a step apart, and on the later axes they are anywhere.
bool layout_overlaps_itself(const tensor_layout *layout) {
    if (shape_count(&layout->shape) == 0)
        return false;
    step_kinds later = {0};
    int64_t reach = 0;
    for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
        step_kind own = steps_along(layout, axis);
        if (own.most == 0)
            continue;
        step_kinds kinds = later;
        add_steps(&kinds, (step_kind){own.length, own.most - 1});
        if (own.length == 0 || can_cover(&kinds, 0, reach - own.length, &(int){0}))
            return true;
        add_steps(&later, (step_kind){own.length, 2 * own.most});
        reach += own.length * own.most;
    }
    return false;
}
