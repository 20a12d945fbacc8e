// Loads and stores, each as the cheapest kind of access that its offset and guard allow.
#include "compiler/analysis/range.h"
#include "compiler/emit/c_writer.h"

enum {
    MOST_CHANNELS = 4,
    FURTHEST = 512, // nodes to look ahead for the accesses of neighbouring elements
};

typedef enum access_kind {
    ONE_ELEMENT,
    ADJACENT,
    STRIDED, // only with no mask
    SCATTERED,
} access_kind;

typedef struct access {
    const ir_node *node;
    ir_node *guard, *offset;
    access_kind kind;
    bool is_masked;
    const char *array, *stored; // the names of the array and of its element type
} access;

static bool is_local(const access *of) {
    return of->node->array->kind == ARRAY_LOCAL;
}

bool c_is_adjacent(c_writer *self, const ir_node *offset) {
    variance differs = variance_of(self->variances, offset);
    return differs.kind == LINEAR && ir_assume(self->program, ir_with(self->program, IR_EQ, differs.stride, 1));
}

ir_node *c_storage_elements(c_writer *self, const ir_array *array) {
    return ir_with(self->program, IR_DIV, array_bytes(self->program, array), dtypes[array->dtype].size);
}

static access classify(c_writer *self, const ir_node *node) {
    access made = {node,
                   ir_operand(node, 0),
                   ir_operand(node, 1),
                   SCATTERED,
                   false,
                   c_array_name(self, node->array),
                   c_type(node->array->dtype)};
    variance offset = variance_of(self->variances, made.offset);
    const ir_node *element = node->op == IR_STORE ? ir_operand(node, 2) : node;
    made.is_masked = self->mask || c_kind(self, made.guard) != UNIFORM;
    if (is_local(&made))
        made.kind = offset.kind == UNIFORM ? ADJACENT : SCATTERED;
    else if (offset.kind == UNIFORM && c_kind(self, element) == UNIFORM)
        made.kind = ONE_ELEMENT;
    else if (c_is_adjacent(self, made.offset))
        made.kind = ADJACENT;
    else if (offset.kind == LINEAR && !made.is_masked)
        made.kind = STRIDED;
    return made;
}

// ---- Addresses

static bool is_small(ir_program *program, ir_node *number) {
    return ir_assume(program, ir_with(program, IR_LE, ir_unary(program, IR_ABS, ir_wide(program, number)), 1 << 30));
}

// The host's part of an offset is added to the pointer, where it is free, if the rest cannot have wrapped.
static const char *first_address(c_writer *self, const access *of) {
    ir_program *program = self->program;
    offset_form form = split_offset(program, of->offset);
    if (is_local(of))
        return job_format(self->job, "%s + %s * %d", of->array, c_scalar(self, of->offset), self->width * self->parts);
    ir_node *elements = c_storage_elements(self, of->node->array);
    if (!form.base || ir_is(form.offset, 0) || !is_small(program, form.offset) || !is_small(program, elements))
        return job_format(self->job, "%s + %s", of->array, c_scalar(self, of->offset));
    return job_format(self->job, "%s + %s + %s", of->array, c_scalar(self, form.offset), c_scalar(self, form.base));
}

static const char *stride_of(c_writer *self, const access *of) {
    return job_format(self->job, "(long)%s", c_scalar(self, variance_of(self->variances, of->offset).stride));
}

// The arguments that say where one part's elements are.
static const char *place_of_part(c_writer *self, const access *of, int part) {
    compile_job *job = self->job;
    int lane = part * self->width;
    if (of->kind == ADJACENT)
        return part == 0 ? first_address(self, of) : job_format(job, "%s + %d", first_address(self, of), lane);
    if (of->kind == STRIDED)
        return job_format(job, "%s + %d * %s, %s", first_address(self, of), lane, stride_of(self, of),
                          stride_of(self, of));
    const char *offsets = c_vector(self, of->offset, part);
    if (is_local(of))
        return job_format(job, "%s + %d, %s * %d + lane_numbers", of->array, lane, offsets, self->width * self->parts);
    return job_format(job, "%s, %s", of->array, offsets);
}

static bool takes_mask(const access *of) {
    return of->is_masked || of->kind == SCATTERED;
}

// How far apart the lanes' elements are, if they are one of a few interleaved channels; otherwise 0.
static int channel_count(c_writer *self, const access *of) {
    gpuc_dtype stored = of->node->array->dtype;
    const ir_node *stride = of->kind == STRIDED ? variance_of(self->variances, of->offset).stride : NULL;
    if (!stride || stride->op != IR_CONSTANT || stored == GPUC_BOOL || dtypes[stored].size == 8)
        return 0;
    return stride->value.integer >= 2 && stride->value.integer <= MOST_CHANNELS ? (int)stride->value.integer : 0;
}

static const char *first_of_channels(c_writer *self, const access *of, int part) {
    return job_format(self->job, "%s + %d", first_address(self, of), part * self->width * channel_count(self, of));
}

// ---- Words that neighbouring lanes share, as in a[start + (lane >> 3)]

typedef struct spread {
    const char *start;
    int shift; // 0 until it is found
} spread;

static bool add_to_spread(c_writer *self, const ir_node *term, spread *found) {
    if (c_kind(self, term) == UNIFORM) {
        found->start =
            job_format(self->job, "(%s)", c_arithmetic(self, "", GPUC_I32, found->start, "+", c_scalar(self, term)));
        return true;
    }
    if (term->op == IR_ADD &&
        (c_kind(self, ir_operand(term, 0)) == UNIFORM || c_kind(self, ir_operand(term, 1)) == UNIFORM))
        return add_to_spread(self, ir_operand(term, 0), found) && add_to_spread(self, ir_operand(term, 1), found);
    const ir_node *lane = term->op == IR_SHR && ir_operand(term, 1)->op == IR_CONSTANT ? ir_operand(term, 0) : NULL;
    if (!lane || lane->op != IR_INDEX || !ir_is_parallel(lane->region->owner, TAG_WORKGROUP))
        return false;
    found->shift = (int)ir_operand(term, 1)->value.integer;
    return true;
}

// Whether the lanes of each part read only one word between them, or two.
static bool is_spread(c_writer *self, const access *of, spread *found) {
    *found = (spread){"0", 0};
    return of->kind == SCATTERED && !of->is_masked && !is_local(of) && dtypes[of->node->array->dtype].size == 4 &&
           add_to_spread(self, of->offset, found) && self->width >> found->shift <= 2;
}

static const char *spread_part(c_writer *self, const access *of, const spread *words, int part) {
    const char *first =
        job_format(self->job, "%s + %s + %d", of->array, words->start, part * self->width >> words->shift);
    return self->width >> words->shift == 2
               ? job_format(self->job, "load_halves(v%s, %s)", of->stored, first)
               : job_format(self->job, "splat_v%s(load_%s(%s))", of->stored, of->stored, first);
}

// ---- Loads

// The loads of the next three elements in each lane, if they are among the nodes that follow.
static bool find_columns(c_writer *self, const access *first, const ir_node *columns[4]) {
    ir_program *program = self->program;
    const ir_node *load = first->node;
    if (first->kind != STRIDED || load->op != IR_LOAD || !c_is_true(first->guard) ||
        dtypes[load->array->dtype].size != 4)
        return false;
    offset_form start = split_offset(program, first->offset);
    int found = 1;
    int distance = 0;
    columns[0] = load;
    for (const ir_node *next = load->next; next && found < 4 && distance++ < FURTHEST; next = next->next) {
        if (next->op != IR_LOAD || next->array != load->array || !c_is_true(ir_operand(next, 0)) ||
            self->is_written[next->id])
            continue;
        offset_form form = split_offset(program, ir_operand(next, 1));
        if (form.base == start.base && form.offset == ir_with(program, IR_ADD, start.offset, found))
            columns[found++] = next;
    }
    return found == 4;
}

static void write_columns(c_writer *self, const access *first, const ir_node *const columns[4]) {
    EACH_PART (part, self) {
        const char *names = c_vector(self, columns[0], part);
        for (int i = 1; i < 4; i++)
            names = job_format(self->job, "%s, %s", names, c_vector(self, columns[i], part));
        c_line(self, "v%s %s;", first->stored, names);
        c_line(self, "load_columns_v%s(%s, %s);", first->stored, place_of_part(self, first, part), names);
    }
    for (int i = 0; i < 4; i++)
        self->is_written[columns[i]->id] = true;
}

static const char *if_guard_holds(c_writer *self, const access *of, const char *loaded, const char *zero) {
    return c_is_true(of->guard) ? loaded
                                : job_format(self->job, "%s ? %s : %s", c_scalar(self, of->guard), loaded, zero);
}

static const char *loaded_without_mask(c_writer *self, const access *of, int part) {
    int channels = channel_count(self, of);
    if (channels == MOST_CHANNELS && of->node->array->dtype == GPUC_U8)
        return job_format(self->job, "load_fourth_bytes(%s)", first_of_channels(self, of, part));
    if (channels > 0)
        return job_format(self->job, "load_channel(%s, %s, %d)", of->stored, first_of_channels(self, of, part),
                          channels);
    return job_format(self->job, "%s_v%s(%s)", of->kind == ADJACENT ? "load" : "strided_load", of->stored,
                      place_of_part(self, of, part));
}

static const char *loaded_part(c_writer *self, const access *of, int part) {
    spread words;
    bool shares_words = is_spread(self, of, &words);
    if (takes_mask(of) && !shares_words)
        return job_format(self->job, "%s_v%s(%s, %s)", of->kind == ADJACENT ? "masked_load" : "gather", of->stored,
                          place_of_part(self, of, part), c_active(self, of->guard, part));
    return if_guard_holds(self, of,
                          shares_words ? spread_part(self, of, &words, part) : loaded_without_mask(self, of, part),
                          job_format(self->job, "splat_v%s(0)", c_type(of->node->type)));
}

// Another thread may be changing the element, and an index must be the same where it is tested and where it is used.
static void settle(c_writer *self, const ir_node *read) {
    if (c_kind(self, read) == UNIFORM)
        c_line(self, "settle(%s);", c_scalar(self, read));
    else
        EACH_PART (part, self)
            c_line(self, "settle(%s);", c_vector(self, read, part));
}

void c_write_load(c_writer *self, const ir_node *load) {
    access of = classify(self, load);
    const ir_node *columns[4];
    if (self->is_written[load->id])
        return;
    if (of.kind == ONE_ELEMENT) {
        const char *loaded = job_format(self->job, "load_%s(%s)", of.stored, first_address(self, &of));
        c_line(self, "%s v%d = %s;", c_type(load->type), load->id, if_guard_holds(self, &of, loaded, "0"));
    } else if (find_columns(self, &of, columns)) {
        write_columns(self, &of, columns);
    } else {
        EACH_PART (part, self)
            c_line(self, "v%s v%d_%d = %s;", c_type(load->type), load->id, part, loaded_part(self, &of, part));
    }
    if (load->array->kind == ARRAY_OUT && dtype_is_integer(load->type))
        settle(self, load);
}

// One for each cache line that the workgroup's lanes span.
void c_write_prefetch(c_writer *self, const ir_node *prefetch) {
    enum {
        LINE_BYTES = 64
    };
    access of = classify(self, prefetch);
    const char *first = of.kind == ADJACENT ? first_address(self, &of) : NULL;
    if (of.kind == ONE_ELEMENT)
        c_line(self, "prefetch(%s + %s);", first_address(self, &of), c_scalar(self, ir_operand(prefetch, 2)));
    spread words = {0};
    if (is_spread(self, &of, &words))
        first = job_format(self->job, "%s + %s", of.array, words.start);
    for (int element = 0; first && element <= (self->width * self->parts - 1) >> words.shift;
         element += LINE_BYTES / dtypes[prefetch->array->dtype].size)
        c_line(self, "prefetch(%s + %s + %d);", first, c_scalar(self, ir_operand(prefetch, 2)), element);
}

// ---- Stores

// Finds the stores of the other channels, in order among the nodes that follow, and puts all off until the last.
// Nothing that could tell may come between them.
static bool put_off_channels(c_writer *self, const access *first) {
    ir_program *program = self->program;
    const ir_node *store = first->node;
    int channels = channel_count(self, first);
    if (channels == 0 || !c_is_true(first->guard))
        return false;
    offset_form start = split_offset(program, first->offset);
    ir_list stores = ir_list_of(program, (ir_node *)store);
    int distance = 0;
    for (ir_node *next = store->next; next && !next->control && stores.count < channels && distance++ < FURTHEST;
         next = next->next) {
        bool is_free = next->op == IR_STORE && next->array->id == store->array->id && !self->is_written[next->id] &&
                       c_is_true(ir_operand(next, 0));
        offset_form form = is_free ? split_offset(program, ir_operand(next, 1)) : (offset_form){0};
        if (form.base == start.base && form.offset == ir_with(program, IR_ADD, start.offset, stores.count))
            PUSH(self->job, stores, next);
        else if (next->array && ir_array_changes(next->array) && ir_array_changes(store->array))
            break;
    }
    if (stores.count < channels)
        return false;
    for (int i = 0; i < channels; i++)
        self->is_written[stores.items[i]->id] = true;
    self->put_off[stores.items[channels - 1]->id] = stores.items;
    return true;
}

static void write_channels(c_writer *self, ir_node *const *stores) {
    access first = classify(self, stores[0]);
    int channels = channel_count(self, &first);
    EACH_PART (part, self) {
        const char *values = "";
        for (int i = 0; i < MOST_CHANNELS; i++)
            values = job_format(self->job, "%s, %s", values,
                                c_vector(self, ir_operand(stores[i < channels ? i : 0], 2), part));
        if (channels == MOST_CHANNELS && stores[0]->array->dtype == GPUC_U8)
            c_line(self, "store_four_bytes(%s%s);", first_of_channels(self, &first, part), values);
        else
            c_line(self, "store_channels(%s, %s, %d%s);", first.stored, first_of_channels(self, &first, part), channels,
                   values);
    }
}

void c_write_store(c_writer *self, const ir_node *store) {
    access of = classify(self, store);
    if (self->put_off[store->id])
        write_channels(self, self->put_off[store->id]);
    if (self->is_written[store->id] || put_off_channels(self, &of))
        return;
    const ir_node *element = ir_operand(store, 2);
    bool is_tested = !c_is_true(of.guard) && (of.kind == ONE_ELEMENT || !takes_mask(&of));
    const char *test = is_tested ? job_format(self->job, "if (%s) ", c_any_active(self, of.guard)) : "";
    if (of.kind == ONE_ELEMENT) {
        c_line(self, "%sstore_%s(%s, %s);", test, of.stored, first_address(self, &of), c_scalar(self, element));
        return;
    }
    EACH_PART (part, self) {
        const char *arguments =
            job_format(self->job, "%s, %s", place_of_part(self, &of, part), c_vector(self, element, part));
        if (takes_mask(&of))
            c_line(self, "%s_v%s(%s, %s);", of.kind == ADJACENT ? "masked_store" : "scatter", of.stored, arguments,
                   c_active(self, of.guard, part));
        else
            c_line(self, "%s%s_v%s(%s);", test, of.kind == ADJACENT ? "store" : "strided_store", of.stored, arguments);
    }
}
