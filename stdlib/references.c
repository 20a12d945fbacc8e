// The references that users check their kernels with. They share nothing with the operators or the compiler, not even a
// shape rule, so that one mistake cannot be made on both sides. Each is a function from an index to an element.
#include "runtime/shape.h"
#include "support/memory.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// ---- Tensors on the host

typedef struct host_array {
    gpuc_shape shape;
    double *elements; // in row-major order; NULL for an operand that is absent
} host_array;

static gpuc_status fetch(gpuc_tensor *tensor, host_array *array) {
    array->shape = gpuc_tensor_shape(tensor);
    array->elements = memory_allocate(gpuc_tensor_count(tensor), sizeof(double));
    return array->elements ? gpuc_read(tensor, GPUC_F64, array->elements, gpuc_tensor_count(tensor))
                           : GPUC_ERROR_OUT_OF_MEMORY;
}

// An index has `rank` numbers, and the array broadcasts to it.
static double at(const host_array *array, int rank, const int64_t *index) {
    int64_t position = 0;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        int64_t size = array->shape.sizes[axis];
        position = position * size + (size == 1 ? 0 : index[rank - array->shape.rank + axis]);
    }
    return array->elements[position];
}

static gpuc_shape index_of(const gpuc_shape *shape, int64_t position) {
    gpuc_shape index = {.rank = shape->rank};
    for (int axis = shape->rank - 1; axis >= 0; position /= shape->sizes[axis--])
        index.sizes[axis] = position % shape->sizes[axis];
    return index;
}

// ---- What the references share

// Each pair is down and across.
typedef struct window_shape {
    bool channels_last, ceil_mode;
    int64_t size[2], stride[2], dilation[2], pad[4];
    int64_t batch, channels, input[2], output[2];
} window_shape;

typedef struct problem {
    const char *name;
    gpuc_context *context;
    host_array x, w, bias;
    gpuc_shape result;
    int batch_rank; // of a product
    int64_t groups;
    window_shape window;
    bool transposes[2];
} problem;

typedef double element_rule(const problem *self, const int64_t *index);

// Operands that the reference does not have are GPUC_NONE, and it has `required` of them, not counting a bias.
static bool begin(problem *self, const char *name, int required, gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias) {
    *self = (problem){.context = gpuc_tensor_context(x)};
    if (!x || !w || !bias) {
        fail_propagated();
        return false;
    }
    self->name = name;
    return fetch(x, &self->x) == GPUC_OK && (required < 2 || fetch(w, &self->w) == GPUC_OK) &&
           (bias == GPUC_NONE || fetch(bias, &self->bias) == GPUC_OK);
}

static gpuc_tensor *finish(problem *self, bool is_sound, element_rule *rule) {
    int64_t count = is_sound && shape_check(&self->result) == GPUC_OK ? shape_count(&self->result) : -1;
    double *elements = count < 0 ? NULL : memory_allocate((size_t)count, sizeof(double));
    for (int64_t i = 0; elements && i < count; i++)
        elements[i] = rule(self, index_of(&self->result, i).sizes);
    gpuc_tensor *result = elements ? gpuc_from_host(self->context, GPUC_F64, self->result, elements) : NULL;
    if (!result && self->name)
        fail_within("reference_%s", self->name);
    memory_free(elements);
    memory_free(self->x.elements);
    memory_free(self->w.elements);
    memory_free(self->bias.elements);
    return result;
}

#define REQUIRE(condition, ...) ((condition) || (fail(__VA_ARGS__), false))
#define SHAPE(array) shape_text((array).shape).chars

// NaN wins.
static double larger(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

// ---- ReLU and softmax

static double relu_at(const problem *self, const int64_t *index) {
    return larger(at(&self->x, self->result.rank, index), 0);
}

gpuc_tensor *gpuc_reference_relu(gpuc_tensor *x) {
    problem self;
    bool is_sound = begin(&self, "relu", 1, x, GPUC_NONE, GPUC_NONE);
    self.result = self.x.shape;
    return finish(&self, is_sound, relu_at);
}

static double element_of_x(const problem *self, const int64_t *index) {
    return at(&self->x, self->result.rank, index);
}

// Each row of x is replaced by its softmax.
static void normalise_rows(host_array *x, int axis) {
    int64_t length = x->shape.rank > 0 ? x->shape.sizes[axis] : 1;
    int64_t count = shape_count(&x->shape);
    int64_t step = 1;
    for (int later = axis + 1; count > 0 && later < x->shape.rank; later++)
        step *= x->shape.sizes[later];
    for (int64_t row = 0; row * length < count; row++) {
        double *first = x->elements + row / step * step * length + row % step;
        double top = -INFINITY;
        double total = 0;
        for (int64_t i = 0; i < length; i++)
            top = larger(top, first[i * step]);
        for (int64_t i = 0; i < length; i++)
            total += exp(first[i * step] - top);
        for (int64_t i = 0; i < length; i++)
            first[i * step] = exp(first[i * step] - top) / total;
    }
}

gpuc_tensor *gpuc_reference_softmax(gpuc_tensor *x, int axis) {
    problem self;
    bool is_sound = begin(&self, "softmax", 1, x, GPUC_NONE, GPUC_NONE);
    int rank = self.x.shape.rank > 0 ? self.x.shape.rank : 1;
    is_sound = is_sound && REQUIRE(axis >= -rank && axis < rank, GPUC_ERROR_INVALID_ARGUMENT,
                                   "axis %d is out of range for shape %s", axis, SHAPE(self.x));
    if (is_sound)
        normalise_rows(&self.x, axis < 0 ? axis + rank : axis);
    self.result = self.x.shape;
    return finish(&self, is_sound, element_of_x);
}

// ---- The matrix product

// A vector has one axis, which is the inner one.
static int inner_axis(const problem *self, const host_array *operand) {
    bool is_left = operand == &self->x;
    return operand->shape.rank == 1 ? 0 : operand->shape.rank - (is_left != self->transposes[!is_left] ? 1 : 2);
}

static int outer_axis(const problem *self, const host_array *operand) {
    return 2 * operand->shape.rank - 3 - inner_axis(self, operand);
}

static int64_t size_from_end(const host_array *array, int from_end) {
    return from_end <= array->shape.rank ? array->shape.sizes[array->shape.rank - from_end] : 1;
}

static bool shape_product(problem *self) {
    const host_array *a = &self->x;
    const host_array *b = &self->w;
    gpuc_shape *result = &self->result;
    bool fits = a->shape.rank > 0 && b->shape.rank > 0 &&
                a->shape.sizes[inner_axis(self, a)] == b->shape.sizes[inner_axis(self, b)];
    for (int from_end = a->shape.rank > b->shape.rank ? a->shape.rank : b->shape.rank; from_end > 2; from_end--) {
        int64_t left = size_from_end(a, from_end);
        int64_t right = size_from_end(b, from_end);
        fits = fits && (left == right || left == 1 || right == 1);
        result->sizes[result->rank++] = left == 1 ? right : left;
    }
    if (!REQUIRE(fits, GPUC_ERROR_INVALID_SHAPE, "a is %s and b is %s, which cannot be multiplied", SHAPE(*a),
                 SHAPE(*b)))
        return false;
    self->batch_rank = result->rank;
    if (a->shape.rank > 1)
        result->sizes[result->rank++] = a->shape.sizes[outer_axis(self, a)];
    if (b->shape.rank > 1)
        result->sizes[result->rank++] = b->shape.sizes[outer_axis(self, b)];
    fits = self->bias.shape.rank <= result->rank;
    for (int from_end = 1; fits && from_end <= self->bias.shape.rank; from_end++)
        fits = size_from_end(&self->bias, from_end) == 1 ||
               size_from_end(&self->bias, from_end) == result->sizes[result->rank - from_end];
    return REQUIRE(fits, GPUC_ERROR_INVALID_SHAPE, "bias is %s, which does not broadcast to the result's %s",
                   SHAPE(self->bias), shape_text(*result).chars);
}

static double factor_at(const problem *self, const host_array *operand, const int64_t *index, int64_t inner) {
    if (operand->shape.rank == 1)
        return operand->elements[inner];
    int rank = self->batch_rank + 2;
    int64_t place[GPUC_MAX_RANK];
    memcpy(place, index, sizeof place);
    place[rank - operand->shape.rank + inner_axis(self, operand)] = inner;
    place[rank - operand->shape.rank + outer_axis(self, operand)] =
        index[operand == &self->x ? self->batch_rank : self->result.rank - 1];
    return at(operand, rank, place);
}

static double product_at(const problem *self, const int64_t *index) {
    double total = 0;
    for (int64_t i = 0; i < self->x.shape.sizes[inner_axis(self, &self->x)]; i++)
        total += factor_at(self, &self->x, index, i) * factor_at(self, &self->w, index, i);
    return self->bias.elements ? total + at(&self->bias, self->result.rank, index) : total;
}

gpuc_tensor *gpuc_reference_matmul(gpuc_tensor *a, gpuc_tensor *b, gpuc_tensor *bias,
                                   const gpuc_matmul_options *options) {
    problem self;
    gpuc_matmul_options chosen = {0};
    bool is_sound = begin(&self, "matmul", 2, a, b, bias) &&
                    read_options("gpuc_matmul_options", options, &chosen, sizeof chosen) == GPUC_OK;
    self.transposes[0] = chosen.transpose_a;
    self.transposes[1] = chosen.transpose_b;
    return finish(&self, is_sound && shape_product(&self), product_at);
}

// ---- Windows

static bool is_between(int64_t number, int64_t least) {
    return number >= least && number <= INT32_MAX;
}

static bool count_windows(problem *self, int axis) {
    window_shape *window = &self->window;
    int64_t stride = window->stride[axis];
    window->dilation[axis] += window->dilation[axis] == 0;
    if (!REQUIRE(is_between(window->size[axis], 1) && is_between(stride, 1) && is_between(window->dilation[axis], 1) &&
                     is_between(window->pad[axis], 0) && is_between(window->pad[axis + 2], 0),
                 GPUC_ERROR_INVALID_ARGUMENT,
                 "a window's size, stride and dilation must be from 1 to %d, and its padding from 0", INT32_MAX))
        return false;
    int64_t span = (window->size[axis] - 1) * window->dilation[axis] + 1;
    int64_t padded = window->input[axis] + window->pad[axis] + window->pad[axis + 2];
    int64_t slack = padded - span + (window->ceil_mode ? stride - 1 : 0);
    window->output[axis] = slack / stride + 1;
    if (window->ceil_mode && (window->output[axis] - 1) * stride >= window->input[axis] + window->pad[axis])
        window->output[axis]--;
    return REQUIRE(slack >= 0, GPUC_ERROR_INVALID_SHAPE,
                   "x is %s, and a window that spans %" PRId64 " does not fit in %" PRId64 " with the padding",
                   SHAPE(self->x), span, padded);
}

static bool place_windows(problem *self) {
    window_shape *window = &self->window;
    const int64_t *sizes = self->x.shape.sizes;
    window->batch = sizes[0];
    window->channels = sizes[window->channels_last ? 3 : 1];
    memcpy(window->input, sizes + (window->channels_last ? 1 : 2), sizeof window->input);
    return REQUIRE(self->x.shape.rank == 4, GPUC_ERROR_INVALID_SHAPE, "x is %s; it must have 4 axes", SHAPE(self->x)) &&
           count_windows(self, 0) && count_windows(self, 1);
}

static bool place_filters(problem *self, int64_t height, int64_t width, const gpuc_conv_options *options) {
    gpuc_conv_options chosen;
    if (read_options("gpuc_conv_options", options, &chosen, sizeof chosen) != GPUC_OK)
        return false;
    self->groups = chosen.groups ? chosen.groups : 1;
    self->window =
        (window_shape){.channels_last = chosen.channels_last,
                       .size = {height, width},
                       .stride = {chosen.stride[0] ? chosen.stride[0] : 1, chosen.stride[1] ? chosen.stride[1] : 1},
                       .dilation = {chosen.dilation[0], chosen.dilation[1]}};
    memcpy(self->window.pad, chosen.pad, sizeof chosen.pad);
    return place_windows(self);
}

static void shape_feature_map(problem *self, int64_t channels) {
    const window_shape *window = &self->window;
    self->result = window->channels_last ? GPUC_SHAPE(window->batch, window->output[0], window->output[1], channels)
                                         : GPUC_SHAPE(window->batch, channels, window->output[0], window->output[1]);
}

typedef struct pixel {
    int64_t image, channel, row, column;
} pixel;

static pixel pixel_at(const problem *self, const int64_t *index) {
    return self->window.channels_last ? (pixel){index[0], index[3], index[1], index[2]}
                                      : (pixel){index[0], index[1], index[2], index[3]};
}

// Element `tap`, in row-major order, of the window for a place in the result.
static double in_window(const problem *self, pixel place, int64_t tap, double padding) {
    const window_shape *window = &self->window;
    int64_t y = place.row * window->stride[0] + tap / window->size[1] * window->dilation[0] - window->pad[0];
    int64_t x = place.column * window->stride[1] + tap % window->size[1] * window->dilation[1] - window->pad[1];
    if (y < 0 || y >= window->input[0] || x < 0 || x >= window->input[1])
        return padding;
    return window->channels_last ? at(&self->x, 4, (int64_t[]){place.image, y, x, place.channel})
                                 : at(&self->x, 4, (int64_t[]){place.image, place.channel, y, x});
}

static int64_t taps_of(const problem *self) {
    return self->window.size[0] * self->window.size[1];
}

static double convolution_at(const problem *self, const int64_t *index) {
    pixel place = pixel_at(self, index);
    int64_t filter = place.channel;
    int64_t depth = self->w.shape.sizes[1];
    const double *weight = self->w.elements + filter * depth * taps_of(self);
    double total = self->bias.elements ? self->bias.elements[filter] : 0;
    for (int64_t channel = 0; channel < depth; channel++) {
        place.channel = filter / (self->w.shape.sizes[0] / self->groups) * depth + channel;
        for (int64_t tap = 0; tap < taps_of(self); tap++)
            total += in_window(self, place, tap, 0) * *weight++;
    }
    return total;
}

gpuc_tensor *gpuc_reference_conv2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                   const gpuc_conv_options *options) {
    problem self;
    const int64_t *filters = self.w.shape.sizes;
    bool is_sound =
        begin(&self, "conv2d", 2, x, w, bias) &&
        REQUIRE(self.w.shape.rank == 4, GPUC_ERROR_INVALID_SHAPE, "w is %s; it must have 4 axes", SHAPE(self.w)) &&
        place_filters(&self, filters[2], filters[3], options) &&
        REQUIRE(is_between(self.groups, 1) && filters[0] % self.groups == 0 &&
                    filters[1] * self.groups == self.window.channels,
                GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s, whose channels do not make %" PRId64 " groups",
                SHAPE(self.x), SHAPE(self.w), self.groups) &&
        REQUIRE(!self.bias.elements || (self.bias.shape.rank == 1 && self.bias.shape.sizes[0] == filters[0]),
                GPUC_ERROR_INVALID_SHAPE, "w is %s and bias is %s; bias must be [%" PRId64 "]", SHAPE(self.w),
                SHAPE(self.bias), filters[0]);
    shape_feature_map(&self, filters[0]);
    return finish(&self, is_sound, convolution_at);
}

static double column_at(const problem *self, const int64_t *index) {
    int64_t across = self->window.output[1];
    pixel place = {index[0], index[1] / taps_of(self), index[2] / across, index[2] % across};
    return in_window(self, place, index[1] % taps_of(self), 0);
}

gpuc_tensor *gpuc_reference_im2col(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_conv_options *options) {
    problem self;
    const window_shape *window = &self.window;
    int64_t rows = 0;
    int64_t columns = 0;
    bool is_sound = begin(&self, "im2col", 1, x, GPUC_NONE, GPUC_NONE) &&
                    place_filters(&self, height, width, options) &&
                    REQUIRE(!__builtin_mul_overflow(window->channels, taps_of(&self), &rows) &&
                                !__builtin_mul_overflow(window->output[0], window->output[1], &columns),
                            GPUC_ERROR_INVALID_SHAPE, "the result is too large for 64 bits");
    self.result = GPUC_SHAPE(window->batch, rows, columns);
    return finish(&self, is_sound, column_at);
}

static double maximum_at(const problem *self, const int64_t *index) {
    double top = -INFINITY;
    for (int64_t tap = 0; tap < taps_of(self); tap++)
        top = larger(top, in_window(self, pixel_at(self, index), tap, -INFINITY));
    return top;
}

gpuc_tensor *gpuc_reference_max_pool2d(gpuc_tensor *x, int64_t height, int64_t width,
                                       const gpuc_pool_options *options) {
    problem self;
    gpuc_pool_options chosen = {0};
    bool is_sound = begin(&self, "max_pool2d", 1, x, GPUC_NONE, GPUC_NONE) &&
                    read_options("gpuc_pool_options", options, &chosen, sizeof chosen) == GPUC_OK;
    self.window = (window_shape){
        .channels_last = chosen.channels_last,
        .ceil_mode = chosen.ceil_mode,
        .size = {height, width},
        .stride = {chosen.stride[0] ? chosen.stride[0] : height, chosen.stride[1] ? chosen.stride[1] : width},
        .dilation = {chosen.dilation[0], chosen.dilation[1]}};
    memcpy(self.window.pad, chosen.pad, sizeof chosen.pad);
    is_sound = is_sound && place_windows(&self);
    shape_feature_map(&self, self.window.channels);
    return finish(&self, is_sound, maximum_at);
}

// ---- Comparing

// How far past its tolerance an element is, which is negative or 0 if it is close.
static double excess(double actual, double expected, double relative, double absolute) {
    if (isfinite(actual) && isfinite(expected))
        return fabs(actual - expected) - (absolute + relative * fabs(expected));
    return actual == expected || (isnan(actual) && isnan(expected)) ? -INFINITY : INFINITY;
}

static bool compare(const host_array *actual, const host_array *expected, double relative, double absolute,
                    gpuc_comparison *found) {
    int64_t count = shape_count(&actual->shape);
    double worst = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        double over = excess(actual->elements[i], expected->elements[i], relative, absolute);
        found->mismatches += over > 0;
        if (i > 0 && over <= worst)
            continue;
        worst = over;
        found->index = index_of(&actual->shape, i);
        found->actual = actual->elements[i];
        found->expected = expected->elements[i];
    }
    return REQUIRE(found->mismatches == 0, GPUC_ERROR_ASSERTION,
                   "allclose: %zu of %" PRId64 " elements differ; the worst, at %s, is %.9g where %.9g is expected",
                   found->mismatches, count, shape_text(found->index).chars, found->actual, found->expected);
}

bool gpuc_allclose(gpuc_tensor *actual, gpuc_tensor *expected, double relative, double absolute,
                   gpuc_comparison *worst) {
    if (!actual || !expected) {
        fail_propagated();
        return false;
    }
    host_array given = {0};
    host_array wanted = {0};
    gpuc_comparison found = {.size = worst ? worst->size : sizeof found};
    bool is_close =
        REQUIRE(found.size >= sizeof found.size, GPUC_ERROR_INVALID_ARGUMENT,
                "gpuc_comparison has size %zu; set .size to sizeof(gpuc_comparison)", found.size) &&
        REQUIRE(relative >= 0 && absolute >= 0 && isfinite(relative + absolute), GPUC_ERROR_INVALID_ARGUMENT,
                "allclose: the tolerances are %g and %g; both must be finite and not negative", relative, absolute) &&
        fetch(actual, &given) == GPUC_OK && fetch(expected, &wanted) == GPUC_OK &&
        REQUIRE(shapes_are_equal(&given.shape, &wanted.shape), GPUC_ERROR_INVALID_SHAPE,
                "allclose: the shape is %s where %s is expected", SHAPE(given), SHAPE(wanted)) &&
        compare(&given, &wanted, relative, absolute, &found);
    if (worst)
        memcpy(worst, &found, found.size < sizeof found ? found.size : sizeof found);
    memory_free(given.elements);
    memory_free(wanted.elements);
    return is_close;
}
