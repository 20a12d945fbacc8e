// A tensor as people read it, laid out as NumPy does. Only the elements that are shown leave the device.
#include "runtime/tensor.h"

#include "support/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_SHOWN_IN_FULL = 1000,
    EDGE_ITEMS = 3, // at each end of an abbreviated axis
};

typedef struct listing {
    gpuc_tensor *tensor;
    bool is_abbreviated;
    gpuc_dtype read_as;
    text numbers; // each followed by a zero byte
    int width;    // of the longest
    const char *next;
    text out;
} listing;

static bool is_cut(const listing *self, int axis) {
    return self->is_abbreviated && self->tensor->layout.shape.sizes[axis] > 2 * (int64_t)EDGE_ITEMS;
}

static int64_t shown_along(const listing *self, int axis) {
    return is_cut(self, axis) ? 2 * (int64_t)EDGE_ITEMS : self->tensor->layout.shape.sizes[axis];
}

// ---- Collecting

static void add_number(listing *self, scalar number) {
    size_t start = self->numbers.length;
    if (self->tensor->dtype == GPUC_BOOL)
        text_add(&self->numbers, number.integer ? "true" : "false");
    else if (self->read_as == GPUC_F64)
        text_format(&self->numbers, "%g", isnan(number.real) ? fabs(number.real) : number.real);
    else if (self->read_as == GPUC_U64)
        text_format(&self->numbers, "%" PRIu64, number.bits);
    else
        text_format(&self->numbers, "%" PRId64, number.integer);
    if ((int)(self->numbers.length - start) > self->width)
        self->width = (int)(self->numbers.length - start);
    text_append(&self->numbers, "", 1);
}

// Reads, in one go, the axes from `first` on. None of them is cut, unless it is the last.
static gpuc_status collect_block(listing *self, int first, int64_t offset) {
    const tensor_layout *layout = &self->tensor->layout;
    gpuc_shape shape = gpuc_make_shape(layout->shape.rank - first, layout->shape.sizes + first);
    const int64_t *strides = layout->strides + first;
    int64_t both_ends[2] = {0};
    if (shape.rank == 1 && is_cut(self, first)) {
        both_ends[0] = (shape.sizes[0] - EDGE_ITEMS) * strides[0];
        both_ends[1] = strides[0];
        shape = GPUC_SHAPE(2, EDGE_ITEMS);
        strides = both_ends;
    }
    scalar numbers[MOST_SHOWN_IN_FULL];
    gpuc_tensor *block = gpuc_view(self->tensor, shape, strides, offset);
    gpuc_status status = gpuc_read(block, self->read_as, numbers, COUNT_OF(numbers));
    for (size_t i = 0; status == GPUC_OK && i < gpuc_tensor_count(block); i++)
        add_number(self, numbers[i]);
    gpuc_release(block);
    return self->numbers.failed ? GPUC_ERROR_OUT_OF_MEMORY : status;
}

static gpuc_status collect(listing *self, int axis, int64_t offset) {
    const tensor_layout *layout = &self->tensor->layout;
    if (!self->is_abbreviated || axis == layout->shape.rank - 1)
        return collect_block(self, axis, offset);
    int64_t skipped = layout->shape.sizes[axis] - shown_along(self, axis);
    gpuc_status status = GPUC_OK;
    for (int64_t i = 0; i < shown_along(self, axis) && status == GPUC_OK; i++)
        status = collect(self, axis + 1, offset + (i < EDGE_ITEMS ? i : i + skipped) * layout->strides[axis]);
    return status;
}

// ---- Laying out

static void separate(listing *self, int axis) {
    int inner_axes = self->tensor->layout.shape.rank - 1 - axis;
    if (inner_axes == 0)
        text_add(&self->out, ", ");
    else
        text_format(&self->out, ",\n%s%*s", inner_axes > 1 ? "\n" : "", axis + 1, "");
}

static void lay_out(listing *self, int axis) {
    if (axis == self->tensor->layout.shape.rank) {
        text_format(&self->out, "%*s", self->width, self->next);
        self->next += strlen(self->next) + 1;
        return;
    }
    text_add(&self->out, "[");
    for (int64_t i = 0; i < shown_along(self, axis); i++) {
        if (i > 0)
            separate(self, axis);
        if (i == EDGE_ITEMS && is_cut(self, axis)) {
            text_add(&self->out, "...");
            separate(self, axis);
        }
        lay_out(self, axis + 1);
    }
    text_add(&self->out, "]");
}

static gpuc_status write_listing(listing *self) {
    gpuc_tensor *tensor = self->tensor;
    const char *name = gpuc_tensor_name(tensor);
    text_format(&self->out, "%s%s%s %s%s%s on %s\n", name, *name ? ": " : "", dtypes[tensor->dtype].name,
                shape_text(tensor->layout.shape).chars, *tensor->format ? " " : "", tensor->format,
                tensor->context->device->info.id);
    if (tensor->storage->traced_in) {
        text_add(&self->out, "(traced)");
    } else if (gpuc_is_empty(tensor)) {
        text_add(&self->out, tensor->storage->buffer ? "[]" : "(no storage)");
    } else {
        gpuc_status status = collect(self, 0, 0);
        if (status != GPUC_OK)
            return status;
        self->next = self->numbers.data;
        lay_out(self, 0);
    }
    text_add(&self->out, "\n");
    return self->out.failed ? GPUC_ERROR_OUT_OF_MEMORY : GPUC_OK;
}

char *gpuc_tensor_to_string(gpuc_tensor *tensor) {
    if (tensor_check("gpuc_tensor_to_string", tensor) != GPUC_OK)
        return NULL;
    listing self = {.tensor = tensor, .is_abbreviated = gpuc_tensor_count(tensor) > MOST_SHOWN_IN_FULL};
    self.read_as = dtype_held_as(tensor->dtype);
    gpuc_status status = write_listing(&self);
    text_free(&self.numbers);
    if (status == GPUC_OK)
        return self.out.data;
    text_free(&self.out);
    return NULL;
}

gpuc_status gpuc_print_tensor(gpuc_tensor *tensor) {
    char *string = gpuc_tensor_to_string(tensor);
    if (!string)
        return fail_propagated();
    bool is_printed = fputs(string, stdout) != EOF && fflush(stdout) == 0;
    memory_free(string);
    return is_printed ? GPUC_OK : fail(GPUC_ERROR_IO, "cannot write to standard output");
}
