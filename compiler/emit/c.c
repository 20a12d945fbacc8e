// The frame of a launch's C file: the SIMD support, its arrays and numbers, and the loop over its groups.
#include "compiler/emit/c_writer.h"

#include <ctype.h>
#include <inttypes.h>

extern const char embedded_simd[];

static const char *const instruction_names[] = {
    [INSTRUCTIONS_PORTABLE] = "PORTABLE", [INSTRUCTIONS_SSE] = "SSE",   [INSTRUCTIONS_AVX2] = "AVX2",
    [INSTRUCTIONS_AVX512] = "AVX512",     [INSTRUCTIONS_NEON] = "NEON",
};

// As in launch.h.
const char c_launch_struct[] =
    "typedef struct launch {\n"
    "    void *const *buffers;\n"
    "    const u32 *numbers;\n"
    "    void (*fault)(const struct launch *launch, i32 site, i32 thread, i32 index, i32 size);\n"
    "} launch;\n";

// ---- Text. The user's file name and array names are the only text of theirs that is written.

static void write_line_directive(c_writer *self) {
    text *out = &self->job->scratch;
    source_line at = source_find_line(&self->job->source, self->line);
    text_format(out, "#line %d \"", at.number);
    for (const char *next = at.source->file; *next; next++) {
        unsigned char byte = (unsigned char)*next;
        bool is_plain = byte < 0x80 && (isalnum(byte) || byte == '/' || byte == '.' || byte == '_' || byte == '-');
        text_format(out, is_plain ? "%c" : "\\%03o", byte);
    }
    text_add(out, "\"\n");
}

void c_line(c_writer *self, const char *format, ...) {
    if (self->line > 0 && !self->is_exported && (self->program->target->features & TARGET_DEBUG_INFO))
        write_line_directive(self);
    text *out = &self->job->scratch;
    text_format(out, "%*s", 4 * self->indent, "");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(out, format, arguments);
    va_end(arguments);
    text_add(out, "\n");
}

const char *c_array_name(c_writer *self, const ir_array *array) {
    enum {
        LONGEST = 24
    };
    int length = 0;
    while (length < LONGEST && (unsigned char)array->name[length] < 0x80 &&
           (isalnum(array->name[length]) || array->name[length] == '_'))
        length++;
    return job_format(self->job, "a%d_%.*s", array->id, length, array->name);
}

// ---- Declarations

static int64_t element_count(const ir_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->sizes.count; axis++)
        count *= array->sizes.items[axis]->value.integer;
    return count;
}

static void declare_table(c_writer *self, const ir_array *table) {
    enum {
        PER_LINE = 8
    };
    text *out = &self->job->scratch;
    text_format(out, "    static const %s_element %s[] = {", c_type(table->dtype), c_array_name(self, table));
    for (int64_t i = 0; i < element_count(table); i++)
        text_format(out, "%s%s,", i % PER_LINE ? " " : "\n        ", c_literal(self, table->dtype, table->contents[i]));
    text_add(out, "\n    };\n");
}

// Gives how much scratch memory it takes.
static int64_t declare_at(c_writer *self, int64_t start, gpuc_dtype dtype, const char *name, int64_t elements) {
    enum {
        ALIGNMENT = 64
    };
    c_line(self, "%s_element *%s = (void *)((char *)scratch + %" PRId64 ");", c_type(dtype), name, start);
    return (elements * dtypes[dtype].size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

// A local array has each element for all the lanes side by side. Gives how much scratch memory it all takes.
static int64_t declare_scratch(c_writer *self) {
    int64_t bytes = 0;
    for (int i = 0; i < self->launch->scratch.count; i++) {
        const ir_array *array = self->launch->scratch.items[i];
        int64_t copies = array->kind == ARRAY_LOCAL ? self->width * self->parts : 1;
        if (array->kind == ARRAY_TABLE)
            declare_table(self, array);
        else
            bytes += declare_at(self, bytes, array->dtype, c_array_name(self, array), element_count(array) * copies);
    }
    for (int i = 0; i < self->tallies.count; i++) {
        const c_tally *tally = &self->tallies.items[i];
        bytes += declare_at(self, bytes, tally->array->dtype, tally->name, tally->capacity);
    }
    return bytes;
}

static void declare_buffers(c_writer *self) {
    for (int i = 0; i < self->launch->buffers.count; i++) {
        const ir_array *array = self->launch->buffers.items[i];
        c_line(self, "%s%s_element *restrict %s = call->buffers[%d];",
               self->launch->accesses.items[i] & LAUNCH_WRITES ? "" : "const ", c_type(array->dtype),
               c_array_name(self, array), i);
    }
}

static void declare_numbers(c_writer *self) {
    uint32_t word = 0;
    for (int i = 0; i < self->launch->numbers.count; i++) {
        const ir_node *number = self->launch->numbers.items[i];
        uint32_t words = plan_number_words(number->type);
        const char *bits =
            words == 1 ? job_format(self->job, "call->numbers[%u]", word)
                       : job_format(self->job, "call->numbers[%u] | (u64)call->numbers[%u] << 32", word, word + 1);
        if (dtype_is_float(number->type))
            bits = job_format(self->job, "bitcast_%s_u%u(%s)", c_type(number->type), 32 * words, bits);
        c_line(self, "const %s h%d = %s;", c_type(number->type), number->id, bits);
        word += words;
    }
}

// ---- The file

// The groups come first, as writing them may ask for more numbers.
static const char *write_groups(c_writer *self) {
    const ir_node *grid = self->launch->grid;
    self->line = grid->at.line;
    self->indent = 1;
    c_clear_tallies(self);
    c_line(self, "for (u32 group = first_group; group < end_group; group++) {");
    self->indent++;
    c_line(self, "i32 v%d = group;", ir_counter(grid)->id);
    c_write_region(self, ir_body(grid));
    self->indent--;
    self->line = grid->at.line;
    c_line(self, "}");
    c_flush_tallies(self);
    return job_take_scratch(self->job);
}

c_function c_function_for_launch(ir_program *program, emitted_launch *launch, const char *name, bool is_exported) {
    const target *limits = program->target;
    c_writer self = {.program = program, .job = program->job, .launch = launch, .is_exported = is_exported};
    REQUIRE(self.job, launch->code.workgroup_size % limits->vector_width == 0);
    self.width = (int)limits->vector_width;
    self.parts = (int)launch->code.workgroup_size / self.width;
    self.variances = find_variance(program, launch->grid);
    self.is_written = NEW_ARRAY(self.job, bool, launch->grid->control->node_count);
    self.cursor_of = NEW_ARRAY(self.job, const ir_node *, launch->grid->control->node_count);
    self.put_off = NEW_ARRAY(self.job, ir_node **, launch->grid->control->node_count);
    c_choose_tallies(&self);
    const char *groups = write_groups(&self);

    self.indent = 0;
    c_line(&self, "%svoid %s(const launch *call, void *scratch, u32 first_group, u32 end_group) {",
           is_exported ? "static " : "", name);
    self.indent = 1;
    declare_buffers(&self);
    declare_numbers(&self);
    int64_t scratch_bytes = declare_scratch(&self);
    text_format(&self.job->scratch, "%s}\n", groups);
    return (c_function){job_take_scratch(self.job), scratch_bytes};
}

const char *c_for_launch(ir_program *program, emitted_launch *launch) {
    c_function function = c_function_for_launch(program, launch, "gpuc_run", false);
    text *out = &program->job->scratch;
    text_format(out, "#define WIDTH %" PRIu32 "\n#define USE_%s\n%s\n", program->target->vector_width,
                instruction_names[program->target->instructions], embedded_simd);
    text_format(out, "// ---- The kernel\n\n%s\n%s\nconst u64 gpuc_scratch_bytes = %" PRId64 ";\n", c_launch_struct,
                function.text, function.scratch_bytes);
    return job_take_scratch(program->job);
}
