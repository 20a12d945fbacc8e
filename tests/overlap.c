// Whether views overlap, against a listing of their elements.
#include "tests/harness.h"

#include "runtime/overlap.h"

enum {
    ORIGIN = 200,
    PLACES = 2 * ORIGIN,
    TRIALS = 20000,
};

static tensor_layout random_layout(const float **numbers) {
    gpuc_shape shape = {.rank = (int)(*(*numbers)++ * 4)};
    int64_t strides[GPUC_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.sizes[axis] = (int64_t)(*(*numbers)++ * 4.1F + 0.9F);
        strides[axis] = (int64_t)(*(*numbers)++ * 25) - 12;
    }
    return layout_make(&shape, strides, ORIGIN + (int64_t)(*(*numbers)++ * 12));
}

static void count_visits(const tensor_layout *layout, int visits[PLACES]) {
    for (int64_t element = 0; element < shape_count(&layout->shape); element++) {
        int64_t place = layout->offset;
        for (int64_t rest = element, axis = 0; axis < layout->shape.rank; rest /= layout->shape.sizes[axis++])
            place += rest % layout->shape.sizes[axis] * layout->strides[axis];
        visits[place]++;
    }
}

TEST_ONCE(small_views_overlap_exactly_when_they_share_an_element) {
    const float *numbers = random_floats((size_t)16 * TRIALS, 0, 1);
    int wrong = 0;
    int meetings = 0;
    int repeats = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        tensor_layout a = random_layout(&numbers);
        tensor_layout b = random_layout(&numbers);
        int of_a[PLACES] = {0};
        int of_b[PLACES] = {0};
        count_visits(&a, of_a);
        count_visits(&b, of_b);
        bool meet = false;
        bool repeat = false;
        for (int place = 0; place < PLACES; place++) {
            meet |= of_a[place] && of_b[place];
            repeat |= of_a[place] > 1;
        }
        wrong += layouts_overlap(&a, &b) != meet || layout_overlaps_itself(&a) != repeat;
        meetings += meet;
        repeats += repeat;
    }
    CHECK_THAT(wrong == 0, "%d were wrong", wrong);
    CHECK(meetings > TRIALS / 20 && meetings < TRIALS / 2 && repeats > TRIALS / 20 && repeats < TRIALS / 2);
}

TEST_ONCE(the_usual_parts_of_a_huge_tensor_are_apart) {
    gpuc_shape half = GPUC_SHAPE(1000, 1000, 1000);
    const int64_t blocks[] = {2000000, 2000, 1};
    const int64_t combs[] = {2000000, 2000, 2};
    tensor_layout left = layout_make(&half, blocks, 0);
    tensor_layout right = layout_make(&half, blocks, 1000);
    tensor_layout even = layout_make(&half, combs, 0);
    tensor_layout odd = layout_make(&half, combs, 1);
    CHECK(!layouts_overlap(&left, &right) && !layouts_overlap(&odd, &even) && layouts_overlap(&right, &odd));
    gpuc_shape tall = GPUC_SHAPE(2, 1000000, 1000);
    tensor_layout permuted = layout_make(&tall, (int64_t[]){1, 2, 2000000}, 0);
    CHECK(!layout_overlaps_itself(&left) && !layout_overlaps_itself(&odd) && !layout_overlaps_itself(&permuted));
}
