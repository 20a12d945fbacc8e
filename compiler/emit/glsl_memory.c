// Arrays in GLSL: their declarations, and loads and stores of every element type.
//
// A buffer is an array of *units*. A unit is one element where the target has a type for that. Otherwise narrow
// elements are packed into words, and a 64-bit element is a pair of words.
#include "compiler/emit/glsl_writer.h"

#include <strings.h>

enum {
    MAX_NAME_LENGTH = 32,
    TABLE_ROW_LENGTH = 8,
};

// ---- Names

static bool is_letter(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

// The id at the end sets the name apart from GLSL's words and from ours. GLSL also reserves "gl_" and "__".
static const char *name_for(compile_job *job, const ir_array *array) {
    char name[MAX_NAME_LENGTH + 1];
    int length = 0;
    for (const char *next = array->name; *next && length < MAX_NAME_LENGTH - 1; next++) {
        if (is_letter(*next) || (length > 0 && *next >= '0' && *next <= '9'))
            name[length++] = *next;
        else if (length > 0 && name[length - 1] != '_')
            name[length++] = '_';
    }
    if (length > 0 && name[length - 1] != '_')
        name[length++] = '_';
    name[length] = '\0';
    return job_format(job, "%s%s%d", length == 0 || strncasecmp(name, "gl_", 3) == 0 ? "array_" : "", name, array->id);
}

// ---- Units

static int element_bits(const ir_array *array) {
    return 8 * dtypes[array->dtype].size;
}

static bool is_narrow(const glsl_writer *self, const ir_array *array) {
    return self->arrays[array->id].is_buffer && element_bits(array) < 32;
}

static bool is_packed(const glsl_writer *self, const ir_array *array) {
    return is_narrow(self, array) && !(self->program->target->features & TARGET_NARROW_STORAGE);
}

static bool is_paired(const glsl_writer *self, const ir_array *array) {
    return self->arrays[array->id].is_buffer && !target_has_type(self->program->target, array->dtype);
}

static int unit_bytes(const glsl_writer *self, const ir_array *array) {
    return is_packed(self, array) ? 4 : dtypes[array->dtype].size;
}

static const char *unit_type(glsl_writer *self, const ir_array *array) {
    if (is_packed(self, array) || self->arrays[array->id].holds_bits)
        return "uint";
    if (is_paired(self, array))
        return "uvec2";
    if (!is_narrow(self, array))
        return glsl_type(self, dtypes[array->dtype].computed_as);
    self->needs[element_bits(array) == 8 ? NEED_8_BIT_STORAGE : NEED_16_BIT_STORAGE] = true;
    return element_bits(array) == 8 ? "uint8_t" : "uint16_t";
}

const char *glsl_buffer_at(glsl_writer *self, const ir_array *array, const char *ending, const char *index, int bytes) {
    const glsl_array *known = &self->arrays[array->id];
    if (!known->is_by_address)
        return job_format(self->job, "%s%s[%s]", known->name, ending, index);
    self->needs[NEED_ADVANCE] = true;
    return job_format(self->job, "%s%s_pointer(advance(%s, %s, %du)).unit", known->name, ending, known->name, index,
                      bytes);
}

// The unit that holds the element at this offset.
const char *glsl_unit_at(glsl_writer *self, const ir_array *array, const char *offset) {
    const glsl_array *known = &self->arrays[array->id];
    if (known->holds_vectors)
        return job_format(self->job, "%s[%s >> 2][%s & 3]", known->name, offset, offset);
    if (is_packed(self, array))
        offset = job_format(self->job, "%s >> %d", offset, element_bits(array) == 8 ? 2 : 1);
    return glsl_buffer_at(self, array, "", offset, unit_bytes(self, array));
}

// Where in its word a packed element starts.
static const char *bit_at(glsl_writer *self, const ir_array *array, const char *offset) {
    return job_format(self->job, "(%s & %d) * %d", offset, 32 / element_bits(array) - 1, element_bits(array));
}

// ---- Declarations

// A thread's stores reach another only across a barrier, or where a loop of swaps reads the word first.
void glsl_study_arrays(glsl_writer *self) {
    const ir_node *grid = self->launch->grid;
    bool has_barrier = ir_contains(grid, IR_BARRIER);
    IR_WALK (node, grid) {
        const ir_array *array = node->array;
        if (!array)
            continue;
        glsl_array *known = &self->arrays[array->id];
        known->name = known->name ? known->name : name_for(self->job, array);
        known->is_buffer = ir_array_is_buffer(array);
        known->holds_vectors |= array->kind == ARRAY_SHARED && (self->runs[node->id] || ir_is_matrix_op(node->op));
        known->holds_bits |= node->op == IR_ATOMIC && glsl_atomic_needs_bits(self->program->target, node);
        bool is_seen = node->op == IR_ATOMIC || (node->op == IR_STORE && (has_barrier || is_packed(self, array)));
        known->is_coherent |= array->kind == ARRAY_OUT && is_seen;
        self->has_coherent_buffer |= known->is_coherent;
    }
}

static void declare_view(glsl_writer *self, int which, const char *ending, const char *type, int bytes) {
    const ir_array *array = self->launch->buffers.items[which];
    const char *name = job_format(self->job, "%s%s", self->arrays[array->id].name, ending);
    unsigned access = self->launch->accesses.items[which];
    bool is_read = (access & LAUNCH_READS) || is_packed(self, array); // an atomic operation reads too
    const char *qualifier = job_format(self->job, "%s%s", self->arrays[array->id].is_coherent ? "coherent " : "",
                                       !(access & LAUNCH_WRITES) ? "readonly "
                                       : is_read                 ? ""
                                                                 : "writeonly ");
    if (access & LAUNCH_BY_ADDRESS) {
        self->needs[NEED_ADDRESSES] = true;
        glsl_line(self,
                  "layout(buffer_reference, buffer_reference_align = %d, std430) %sbuffer %s_pointer { %s unit; };",
                  bytes, qualifier, name, type);
    } else {
        // Unless two views of one binding are marked, a driver may take it that a store to one leaves the other alone.
        bool is_aliased = array->kind == ARRAY_OUT && (access & LAUNCH_WRITES) && self->arrays[array->id].run_words;
        self->needs[NEED_INTRINSICS] |= is_aliased;
        glsl_line(self, "layout(binding = %d, std430) %s%sbuffer %s_block { %s %s[]; };", LAUNCH_FIRST_BINDING + which,
                  is_aliased ? "spirv_decorate(20 /* Aliased */) " : "", qualifier, name, type, name);
    }
}

static void declare_buffer(glsl_writer *self, int which) {
    const ir_array *array = self->launch->buffers.items[which];
    declare_view(self, which, "", unit_type(self, array), unit_bytes(self, array));
    for (int words = 1; 4 * words <= LONGEST_RUN_BYTES; words *= 2)
        if (self->arrays[array->id].run_words & (unsigned)words)
            declare_view(self, which, job_format(self->job, "_by%d", words), glsl_vector_type(self, GPUC_U32, words),
                         4 * words);
}

int glsl_scratch_length(glsl_writer *self, const ir_array *array) {
    const ir_node *length = ir_product(self->program, array->sizes);
    REQUIRE(self->job, length->op == IR_CONSTANT && length->value.integer <= MAX_ELEMENTS);
    return (int)length->value.integer;
}

static void declare_table(glsl_writer *self, const ir_array *table) {
    gpuc_dtype type = dtypes[table->dtype].computed_as;
    int length = glsl_scratch_length(self, table);
    const glsl_array *known = &self->arrays[table->id];
    if (known->is_passed) {
        glsl_line(self, "const int %s = %u; // where the table starts among the parameters", known->name,
                  known->first_word);
        return;
    }
    bool is_constant = true;
    for (int i = 0; i < length; i++)
        is_constant &= glsl_literal_is_constant(type, table->contents[i]);
    text *out = &self->job->scratch;
    text_format(out, "%s%s %s[%d] = {", is_constant ? "const " : "", glsl_type(self, type), known->name, length);
    for (int i = 0; i < length; i++)
        text_format(out, "%s%s,", i % TABLE_ROW_LENGTH ? " " : "\n    ", glsl_literal(self, type, table->contents[i]));
    text_add(out, "\n};\n");
}

void glsl_declare_arrays(glsl_writer *self) {
    for (int i = 0; i < self->launch->buffers.count; i++)
        declare_buffer(self, i);
    for (int i = 0; i < self->launch->scratch.count; i++) {
        const ir_array *array = self->launch->scratch.items[i];
        if (array->kind == ARRAY_TABLE) {
            declare_table(self, array);
            continue;
        }
        int width = self->arrays[array->id].holds_vectors ? SHORTEST_RUN : 1;
        int length = glsl_scratch_length(self, array) / width;
        glsl_line(self, "%s%s %s[%d];", array->kind == ARRAY_SHARED ? "shared " : "",
                  width > 1 ? glsl_vector_type(self, dtypes[array->dtype].computed_as, width) : unit_type(self, array),
                  self->arrays[array->id].name, length > 0 ? length : 1);
    }
    // Too much of it hangs some drivers.
    REQUIRE(self->job, ir_shared_bytes(self->program, self->launch->grid) <= self->program->target->shared_bytes);
}

// ---- Loads

static const char *call(glsl_writer *self, glsl_need need, const char *function, const char *argument) {
    self->needs[need] = true;
    return job_format(self->job, "%s(%s)", function, argument);
}

const char *glsl_decode_narrow(glsl_writer *self, const ir_node *load, const char *bits) {
    const ir_array *array = load->array;
    if (array->dtype == GPUC_F16 && load->type == GPUC_U32)
        return bits;
    if (array->dtype == GPUC_F16)
        return call(self, NEED_FROM_HALF, "from_half", bits);
    if (array->dtype == GPUC_BF16)
        return job_format(self->job, "uintBitsToFloat(%s << 16)", bits);
    if (dtype_is_signed(array->dtype))
        return job_format(self->job, "bitfieldExtract(int(%s), 0, %d)", bits, element_bits(array));
    return glsl_from_words(self, dtypes[array->dtype].computed_as, bits);
}

static const char *decode_pair(glsl_writer *self, gpuc_dtype stored, gpuc_dtype type, const char *pair) {
    if (stored != GPUC_F64 && dtype_is_integer(type))
        return job_format(self->job, "%s(%s.x)", glsl_type(self, type), pair);
    REQUIRE(self->job, type == GPUC_F32);
    if (stored == GPUC_F64)
        return call(self, NEED_FROM_DOUBLE, "from_double", pair);
    const char *from_unsigned = call(self, NEED_FROM_ULONG, "from_ulong", pair);
    return stored == GPUC_U64 ? from_unsigned : call(self, NEED_FROM_LONG, "from_long", pair);
}

static const char *passed_element_at(glsl_writer *self, const ir_node *load, const char *offset) {
    const char *start = self->arrays[load->array->id].name;
    const char *words = plan_number_words(load->type) == 1
                            ? job_format(self->job, "parameters[%s + %s]", start, offset)
                            : job_format(self->job, "uvec2(parameters[%s + 2 * %s], parameters[%s + 2 * %s + 1])",
                                         start, offset, start, offset);
    return glsl_from_words(self, load->type, words);
}

static const char *element_at(glsl_writer *self, const ir_node *load, const char *offset) {
    const ir_array *array = load->array;
    if (self->arrays[array->id].is_passed)
        return passed_element_at(self, load, offset);
    const char *unit = glsl_unit_at(self, array, offset);
    if (is_paired(self, array))
        return decode_pair(self, array->dtype, load->type, unit);
    REQUIRE(self->job, load->type == dtypes[array->dtype].computed_as || array->dtype == GPUC_F16);
    if (!is_narrow(self, array))
        return self->arrays[array->id].holds_bits ? glsl_from_words(self, load->type, unit) : unit;
    const char *bits = is_packed(self, array) ? job_format(self->job, "bitfieldExtract(%s, %s, %d)", unit,
                                                           bit_at(self, array, offset), element_bits(array))
                                              : job_format(self->job, "uint(%s)", unit);
    return glsl_decode_narrow(self, load, bits);
}

// Every array has a first element, even an empty tensor, so a load whose guard fails reads that and needs no branch.
const char *glsl_load(glsl_writer *self, const ir_node *load) {
    if (self->runs[load->id])
        return glsl_load_from_run(self, self->runs[load->id], load);
    const char *offset = glsl_operand(self, load, 1);
    if (ir_is(ir_operand(load, 0), true))
        return self->arrays[load->array->id].holds_vectors ? glsl_component_of(self, load)
                                                           : element_at(self, load, offset);
    const char *guard = glsl_operand(self, load, 0);
    const char *element = element_at(self, load, job_format(self->job, "mix(0, %s, %s)", offset, guard));
    return job_format(self->job, "mix(%s, %s, %s)", glsl_literal(self, load->type, (scalar){0}), element, guard);
}

// ---- Stores

// The element's type can hold the value exactly.
const char *glsl_encode_narrow(glsl_writer *self, const ir_array *array, const char *value) {
    if (array->dtype == GPUC_F16)
        return call(self, NEED_TO_HALF, "to_half", value);
    if (array->dtype == GPUC_BF16)
        return call(self, NEED_TO_BFLOAT16, "to_bfloat16", value);
    return job_format(self->job, "uint(%s)", value);
}

bool glsl_store_loops(const glsl_writer *self, const ir_node *store) {
    return is_packed(self, store->array) && store->array->kind == ARRAY_OUT;
}

// Other threads store to the rest of the word. In an out array they may store to the same element too, which must end
// up with the value of one of them.
static void store_packed(glsl_writer *self, const ir_node *store, const char *offset, const char *value) {
    const ir_array *array = store->array;
    const char *word = glsl_unit_at(self, array, offset);
    const char *bit = bit_at(self, array, offset);
    const char *bits = glsl_encode_narrow(self, array, value);
    if (glsl_store_loops(self, store)) {
        glsl_swap_until_done(self, word, NULL,
                             job_format(self->job, "bitfieldInsert(held, %s, %s, %d)", bits, bit, element_bits(array)));
        return;
    }
    unsigned mask = (1U << element_bits(array)) - 1;
    glsl_line(self, "atomicAnd(%s, ~(%#xu << %s));", word, mask, bit);
    glsl_line(self, "atomicOr(%s, (%s & %#xu) << %s);", word, bits, mask, bit);
}

void glsl_store(glsl_writer *self, const ir_node *store) {
    const ir_array *array = store->array;
    const char *offset = glsl_operand(self, store, 1);
    const char *value = glsl_operand(self, store, 2);
    if (self->runs[store->id])
        glsl_store_run(self, self->runs[store->id]);
    else if (self->arrays[array->id].holds_vectors)
        glsl_line(self, "%s = %s;", glsl_component_of(self, store), value);
    else if (is_packed(self, array))
        store_packed(self, store, offset, value);
    else if (is_narrow(self, array))
        glsl_line(self, "%s = %s(%s);", glsl_unit_at(self, array, offset), unit_type(self, array),
                  glsl_encode_narrow(self, array, value));
    else if (self->arrays[array->id].holds_bits)
        glsl_line(self, "%s = floatBitsToUint(%s);", glsl_unit_at(self, array, offset), value);
    else
        glsl_line(self, "%s = %s;", glsl_unit_at(self, array, offset), value);
}
