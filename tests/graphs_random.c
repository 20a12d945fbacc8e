// Seeded random programs give the same results as graphs, fused or not, as they do eagerly. A program is a list of
// *moves*, each of which makes a tensor of earlier ones. All are continuous, so that rounding cannot be magnified.
#include "tests/graph_checks.h"
#include "tests/specimens.h"

#include <stdlib.h>

enum {
    INPUTS = 2,
    OUTPUTS = 3,
    MOST_MOVES = 14,
    MOST_ELEMENTS = 4000,
    RUNS = 2,
};

typedef struct user_kernels {
    gpuc_kernel *activation, *stencil, *mapped, *accumulate;
} user_kernels;

typedef struct program {
    const user_kernels *kernels;
    uint64_t dice;
    gpuc_tensor *state;
    gpuc_tensor *made[INPUTS + MOST_MOVES];
    int count;
    const char *story;
} program;

// ---- Choices

static int roll(program *self, int64_t sides) {
    self->dice = self->dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((self->dice >> 33) % (uint64_t)sides);
}

// The latest are the likeliest, which makes chains.
static gpuc_tensor *pick(program *self) {
    return self->made[self->count - 1 - (roll(self, 3) > 0 ? 0 : roll(self, self->count))];
}

static int rank_of(const gpuc_tensor *x) {
    return gpuc_tensor_shape(x).rank;
}

static int64_t size_of(const gpuc_tensor *x, int axis) {
    return gpuc_tensor_shape(x).sizes[axis < 0 ? rank_of(x) + axis : axis];
}

static gpuc_tensor *noise(program *self, gpuc_shape shape) {
    size_t count = count_of(shape);
    float *numbers = test_memory(count, sizeof(float));
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)roll(self, 2001) / 1000 - 1;
    return gpuc_from_host(gpu, GPUC_F32, shape, numbers);
}

// Something that broadcasts to x: an earlier tensor if one of its shape is found, or else a constant.
static gpuc_tensor *partner(program *self, gpuc_tensor *x) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    for (int tries = roll(self, 6); tries > 0; tries--) {
        gpuc_tensor *other = self->made[roll(self, self->count)];
        bool fits = rank_of(other) == shape.rank;
        for (int axis = 0; fits && axis < shape.rank; axis++)
            fits = size_of(other, axis) == shape.sizes[axis] || size_of(other, axis) == 1;
        if (fits)
            return other;
    }
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = roll(self, 2) ? shape.sizes[axis] : 1;
    return roll(self, 3) ? noise(self, shape) : gpuc_tanh(noise(self, shape));
}

static gpuc_tensor *as_matrix(gpuc_tensor *x) {
    return gpuc_reshape(x, GPUC_SHAPE(-1, size_of(x, -1)));
}

static gpuc_tensor *as_image(gpuc_tensor *x) {
    return gpuc_reshape(x, GPUC_SHAPE(1, -1, size_of(x, -2), size_of(x, -1)));
}

// ---- Moves. Each tensor has a rank of at least 2, and numbers near 1.

static gpuc_tensor *unary(program *self, gpuc_tensor *x) {
    static gpuc_tensor *(*const operators[])(gpuc_tensor *) = {gpuc_relu, gpuc_tanh, gpuc_neg, gpuc_sigmoid,
                                                               gpuc_gelu, gpuc_cos,  gpuc_abs, gpuc_clone};
    return operators[roll(self, COUNT_OF(operators))](x);
}

static gpuc_tensor *binary(program *self, gpuc_tensor *x) {
    static const gpuc_elementwise_kind kinds[] = {GPUC_ELEMENTWISE_SUM, GPUC_ELEMENTWISE_SUB, GPUC_ELEMENTWISE_PROD,
                                                  GPUC_ELEMENTWISE_MAX};
    gpuc_value other = roll(self, 5) ? GPUC_VALUE(partner(self, x)) : GPUC_VALUE(0.75);
    return gpuc_elementwise(kinds[roll(self, COUNT_OF(kinds))], GPUC_VALUE(x), other);
}

static gpuc_tensor *select_by_input(program *self, gpuc_tensor *x) {
    gpuc_tensor *rounded = gpuc_cast(gpuc_cast(self->made[0], GPUC_F16), GPUC_F32);
    gpuc_tensor *corner = gpuc_view(rounded, GPUC_SHAPE(), NULL, 0);
    return gpuc_where(gpuc_greater(corner, 0), x, gpuc_mul(x, corner));
}

static gpuc_tensor *transpose(program *self, gpuc_tensor *x) {
    return gpuc_transpose(x, roll(self, rank_of(x) - 1), -1);
}

static gpuc_tensor *slice(program *self, gpuc_tensor *x) {
    int axis = roll(self, rank_of(x));
    int64_t begin = roll(self, (size_of(x, axis) + 1) / 2);
    return gpuc_slice_axis(x, axis, begin, begin + 1 + roll(self, size_of(x, axis) - begin));
}

static gpuc_tensor *reverse(program *self, gpuc_tensor *x) {
    int axis = roll(self, rank_of(x));
    int64_t strides[GPUC_MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        strides[i] = gpuc_tensor_strides(x)[i] * (i == axis ? -1 : 1);
    return gpuc_view(x, gpuc_tensor_shape(x), strides, -strides[axis] * (size_of(x, axis) - 1));
}

static gpuc_tensor *reshape(program *self, gpuc_tensor *x) {
    int64_t first = 2 + roll(self, 3);
    return gpuc_reshape(x, GPUC_SHAPE((int64_t)gpuc_tensor_count(x) % first == 0 ? first : 1, -1));
}

static gpuc_tensor *broadcast(program *self, gpuc_tensor *x) {
    return gpuc_broadcast_to(
        as_matrix(x), GPUC_SHAPE(2 + roll(self, 2), (int64_t)gpuc_tensor_count(x) / size_of(x, -1), size_of(x, -1)));
}

static gpuc_tensor *reduce(program *self, gpuc_tensor *x) {
    gpuc_axes axes = GPUC_AXES(roll(self, rank_of(x)));
    return (roll(self, 2) ? gpuc_mean : gpuc_max)(x, axes, GPUC_REDUCE(.keep_dims = true));
}

static gpuc_tensor *normalise(program *self, gpuc_tensor *x) {
    if (roll(self, 2))
        return gpuc_softmax(x, roll(self, rank_of(x)));
    return gpuc_layer_norm(x, noise(self, GPUC_SHAPE(size_of(x, -1))), GPUC_NONE, -1, 0.5);
}

static gpuc_tensor *multiply(program *self, gpuc_tensor *x) {
    gpuc_tensor *rows = as_matrix(x);
    if (roll(self, 3) == 0 && size_of(rows, 0) < 50)
        return gpuc_div(gpuc_matmul(rows, rows, GPUC_NONE, GPUC_MATMUL(.transpose_b = true)), (double)size_of(x, -1));
    int64_t columns = 3 + roll(self, 40);
    gpuc_tensor *weights = gpuc_div(noise(self, GPUC_SHAPE(columns, size_of(x, -1))), 0.3 * (double)size_of(x, -1));
    return gpuc_linear(x, weights, noise(self, GPUC_SHAPE(columns)));
}

static gpuc_tensor *convolve(program *self, gpuc_tensor *x) {
    gpuc_tensor *image = as_image(x);
    if (roll(self, 3) == 0)
        return gpuc_max_pool2d(image, 3, 3, GPUC_POOL(.stride = {2, 2}, .pad = {1, 1, 1, 1}));
    gpuc_tensor *weights = noise(self, GPUC_SHAPE(1 + roll(self, 6), size_of(image, 1), 3, 3));
    return gpuc_tanh(gpuc_conv2d(image, weights, GPUC_NONE, GPUC_CONV(.pad = {1, 1, 1, 1})));
}

static gpuc_tensor *join(program *self, gpuc_tensor *x) {
    if (roll(self, 2))
        return gpuc_pad(as_matrix(x), GPUC_SHAPE(1, 0), GPUC_SHAPE(0, 2), GPUC_PAD(.value = 0.5));
    return gpuc_concat((gpuc_tensor *[]){x, unary(self, x)}, 2, roll(self, rank_of(x)));
}

static gpuc_tensor *gather(program *self, gpuc_tensor *x) {
    int32_t rows[] = {roll(self, size_of(x, 0)), 0, (int32_t)size_of(x, 0) - 1};
    return gpuc_gather(x, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(3), rows), 0);
}

static gpuc_tensor *scan(program *self, gpuc_tensor *x) {
    return roll(self, 2) ? gpuc_sin(gpuc_cumsum(x, -1, NULL)) : gpuc_topk(x, (size_of(x, -1) + 1) / 2, -1, NULL, NULL);
}

static gpuc_tensor *call_users(program *self, gpuc_tensor *x) {
    int which = roll(self, 3);
    if (which == 0)
        return gpuc_call(self->kernels->activation, x, 0.25);
    if (which == 1)
        return gpuc_call(self->kernels->stencil, as_matrix(x));
    gpuc_tensor *result = gpuc_call(self->kernels->mapped, x);
    return gpuc_add(result, gpuc_named_output(result, "half_of"));
}

static gpuc_tensor *write_in_place(program *self, gpuc_tensor *x) {
    gpuc_tensor *own = roll(self, 2) ? gpuc_clone(as_matrix(x)) : noise(self, gpuc_tensor_shape(as_matrix(x)));
    gpuc_tensor *before = unary(self, own);
    gpuc_status status = roll(self, 2) ? gpuc_copy(reverse(self, own), own) : gpuc_fill(slice(self, own), 0.5);
    return status == GPUC_OK ? gpuc_sub(gpuc_call(self->kernels->accumulate, as_matrix(x), own), before) : NULL;
}

static gpuc_tensor *update_state(program *self, gpuc_tensor *x) {
    gpuc_tensor *result = gpuc_mul(x, gpuc_cos(self->state));
    return gpuc_copy(gpuc_add(self->state, gpuc_mean(x, GPUC_ALL_AXES, NULL)), self->state) == GPUC_OK ? result : NULL;
}

static gpuc_tensor *draw(program *self, gpuc_tensor *x) {
    return gpuc_add(x, gpuc_random_uniform(gpu, GPUC_F32, gpuc_tensor_shape(x), -1, roll(self, 2)));
}

#define MOVE(name) \
    { #name, name }

static const struct move {
    const char *name;
    gpuc_tensor *(*make)(program *self, gpuc_tensor *x);
} moves[] = {
    MOVE(unary),  MOVE(unary),      MOVE(binary),     MOVE(binary),         MOVE(binary),       MOVE(select_by_input),
    MOVE(slice),  MOVE(reverse),    MOVE(reshape),    MOVE(transpose),      MOVE(broadcast),    MOVE(reduce),
    MOVE(scan),   MOVE(normalise),  MOVE(multiply),   MOVE(multiply),       MOVE(convolve),     MOVE(join),
    MOVE(gather), MOVE(call_users), MOVE(call_users), MOVE(write_in_place), MOVE(update_state), MOVE(draw),
};

// ---- Programs

static void perform(program *self, int move_count, gpuc_tensor **outputs) {
    self->story = "";
    for (self->count = INPUTS; self->count < INPUTS + move_count; self->count++) {
        const struct move *chosen = &moves[roll(self, COUNT_OF(moves))];
        gpuc_tensor *x = pick(self);
        gpuc_tensor *made = chosen->make(self, gpuc_tensor_count(x) > MOST_ELEMENTS ? self->made[0] : x);
        self->story = test_format("%s %s", self->story, chosen->name);
        CHECK_THAT(made, "%s: %s", self->story, gpuc_last_error()->message);
        self->made[self->count] = made ? made : x;
    }
    for (int i = 0; i < OUTPUTS; i++)
        outputs[i] = self->made[i == 0 ? self->count - 1 : roll(self, self->count)];
}

static gpuc_graph *trace_program(program traced, int move_count, const gpuc_graph_options *options) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *outputs[OUTPUTS];
    gpuc_graph_state(graph, traced.state);
    for (int i = 0; i < INPUTS; i++)
        traced.made[i] = gpuc_graph_input(graph, test_format("%d", i), GPUC_F32, gpuc_tensor_shape(traced.made[i]));
    perform(&traced, move_count, outputs);
    for (int i = 0; i < OUTPUTS; i++)
        gpuc_graph_output(graph, test_format("%d", i), outputs[i]);
    CHECK_OK(gpuc_graph_compile(graph, options));
    return graph;
}

static void compare(const user_kernels *kernels, uint64_t seed, int move_count, const gpuc_graph_options *options) {
    program start = {.kernels = kernels, .dice = seed, .state = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE())};
    program inputs = {.dice = ~seed};
    gpuc_shape shape = GPUC_SHAPE(1 + roll(&inputs, 4), 2 + roll(&inputs, 12), 2 + roll(&inputs, 35));
    start.made[0] = start.made[1] = gpuc_placeholder(gpu, GPUC_F32, shape);
    gpuc_graph *graph = trace_program(start, move_count, options);
    gpuc_tensor *eager_state = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE());
    for (uint64_t run = 0; run < RUNS; run++) {
        program eager = {kernels, seed, eager_state, {noise(&inputs, shape), noise(&inputs, shape)}, 0, NULL};
        gpuc_tensor *expected[OUTPUTS];
        gpuc_set_random_seed(gpu, run);
        perform(&eager, move_count, expected);
        gpuc_set_random_seed(gpu, run);
        bool agrees = gpuc_run(graph, eager.made[0], eager.made[1]) == GPUC_OK &&
                      gpuc_allclose(start.state, eager_state, 1e-5, 1e-5, NULL);
        for (int i = 0; i < OUTPUTS && agrees; i++)
            agrees = gpuc_allclose(gpuc_graph_result(graph, test_format("%d", i)), expected[i], 1e-4, 1e-4, NULL);
        CHECK_THAT(agrees, "seed %d,%s: %s", (int)seed, eager.story, gpuc_last_error()->message);
    }
    gpuc_destroy_graph(graph);
}

// $GPUC_TEST_SEED moves the long form on to other programs.
TEST(graphs_agree_with_eager_calls) {
    user_kernels kernels = {
        gpuc_create_kernel(gpu, "x / (1 + abs(x)) + bias"),
        gpuc_create_kernel(gpu, "float stencil(float a[m][n]) shape(m, n) {"
                                "    int y = this.thread.y, x = this.thread.x;"
                                "    return (a[y - 1][x] + a[y][x + 1] + a.at(y + 1, x - 1, 1)) / 3;"
                                "}"),
        gpuc_create_kernel_with(gpu,
                                "float half_of(float x) { return x / 2; } float f(float x) { return sin(half_of(x)); }",
                                GPUC_OPTIONS(gpuc_kernel_options, .map = "half_of")),
        gpuc_create_kernel(gpu, "void accumulate(float a[m][n], out float sums[m][n]) shape(m, n) {"
                                "    sums[this.thread.y][this.thread.x] += a[this.thread.y][this.thread.x];"
                                "}"),
    };
    const char *chosen = getenv("GPUC_TEST_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (uint64_t seed = first; seed < first + (tests_everything() ? 20 : 1); seed++) {
        gpuc_scope scope = gpuc_scope_begin(gpu);
        compare(&kernels, seed, tests_everything() ? MOST_MOVES : 6, NULL);
        if (tests_everything())
            compare(&kernels, seed, MOST_MOVES, UNFUSED);
        gpuc_scope_end(scope);
    }
    gpuc_destroy_kernel(kernels.activation);
    gpuc_destroy_kernel(kernels.stencil);
    gpuc_destroy_kernel(kernels.mapped);
    gpuc_destroy_kernel(kernels.accumulate);
}
