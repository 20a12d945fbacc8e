// Runs of loads or stores in GLSL, each as one access.
//
// A buffer that has any is declared again, as words in vectors of that size. Shared memory cannot be, so such an array
// is declared only as vectors.
#include "compiler/emit/glsl_writer.h"

static int words_in(const access_run *run) {
    return run->accesses.count * stored_bytes(run->leader->array) / 4;
}

// An offset as `rest` plus a constant number of whole vectors. A driver can fold those into the instruction only if
// they are added after the shift.
typedef struct vector_offset {
    const char *rest;
    int64_t vectors;
} vector_offset;

// For the element `back` before the one that is accessed.
static vector_offset split_vectors(glsl_writer *self, const ir_node *access, int back, int length) {
    const ir_node *offset = ir_operand(access, 1);
    bool adds_constant = !ir_on_host(offset) && offset->op == IR_ADD && ir_operand(offset, 1)->op == IR_CONSTANT;
    int64_t added = adds_constant ? ir_operand(offset, 1)->value.integer - back : -1;
    if (added < 0)
        return (vector_offset){glsl_value(self, offset), 0};
    const char *base = glsl_operand(self, offset, 0);
    return (vector_offset){added % length ? job_format(self->job, "(%s + %d)", base, (int)(added % length)) : base,
                           added / length};
}

static const char *index_of_vector(glsl_writer *self, vector_offset offset, int length) {
    const char *index = job_format(self->job, "%s >> %d", offset.rest, __builtin_ctz((unsigned)length));
    return offset.vectors ? job_format(self->job, "(%s) + %d", index, (int)offset.vectors) : index;
}

const char *glsl_component_of(glsl_writer *self, const ir_node *access) {
    vector_offset offset = split_vectors(self, access, 0, SHORTEST_RUN);
    return job_format(self->job, "%s[%s][%s & 3]", self->arrays[access->array->id].name,
                      index_of_vector(self, offset, SHORTEST_RUN), offset.rest);
}

// The vector that holds the run, or the array's first if there is a guard and that fails.
static const char *vector_at(glsl_writer *self, const access_run *run, const char *guard) {
    const ir_array *array = run->leader->array;
    int length = run->accesses.count;
    const char *index =
        index_of_vector(self, split_vectors(self, run->leader, place_in_run(run, run->leader), length), length);
    index = guard ? job_format(self->job, "mix(0, %s, %s)", index, guard) : index;
    if (array->kind == ARRAY_SHARED)
        return job_format(self->job, "%s[%s]", self->arrays[array->id].name, index);
    self->arrays[array->id].run_words |= (unsigned)words_in(run);
    return glsl_buffer_at(self, array, job_format(self->job, "_by%d", words_in(run)), index, 4 * words_in(run));
}

static const char *type_of(glsl_writer *self, const access_run *run) {
    const ir_array *array = run->leader->array;
    return glsl_vector_type(self, array->kind == ARRAY_SHARED ? dtypes[array->dtype].computed_as : GPUC_U32,
                            words_in(run));
}

static void load_vector(glsl_writer *self, const access_run *run, const char *name) {
    const ir_node *load = run->leader;
    const char *type = type_of(self, run);
    if (ir_is(ir_operand(load, 0), true)) {
        glsl_line(self, "%s %s = %s;", type, name, vector_at(self, run, NULL));
        return;
    }
    const char *guard = glsl_operand(self, load, 0);
    glsl_line(self, "%s %s = mix(%s(0), %s, %s(%s));", type, name, type, vector_at(self, run, guard),
              glsl_vector_type(self, GPUC_BOOL, words_in(run)), guard);
}

const char *glsl_load_from_run(glsl_writer *self, const access_run *run, const ir_node *load) {
    const char *name = job_format(self->job, "%s_run", glsl_value(self, run->leader));
    if (load == run->leader)
        load_vector(self, run, name);
    int bits = 8 * stored_bytes(load->array);
    int first_bit = place_in_run(run, load) * bits;
    const char *word = job_format(self->job, "%s.%c", name, "xyzw"[first_bit / 32]);
    if (load->array->kind == ARRAY_SHARED)
        return word;
    if (bits == 32)
        return glsl_from_words(self, load->type, word);
    return glsl_decode_narrow(self, load,
                              job_format(self->job, "(%s >> %d & %#xu)", word, first_bit % 32, (1U << bits) - 1));
}

// One of the vector's components, from the stores that fill it.
static const char *encode_word(glsl_writer *self, ir_node *const *stores) {
    const ir_array *array = stores[0]->array;
    const char *value = glsl_operand(self, stores[0], 2);
    int bits = 8 * stored_bytes(array);
    if (array->kind == ARRAY_SHARED)
        return value;
    if (bits == 32)
        return job_format(self->job, "%s(%s)", array->dtype == GPUC_F32 ? "floatBitsToUint" : "uint", value);
    const char *word = glsl_encode_narrow(self, array, value);
    for (int i = 1; i < 32 / bits; i++)
        word = job_format(self->job, "bitfieldInsert(%s, %s, %d, %d)", word,
                          glsl_encode_narrow(self, array, glsl_operand(self, stores[i], 2)), i * bits, bits);
    return word;
}

void glsl_store_run(glsl_writer *self, const access_run *run) {
    int words = words_in(run);
    glsl_line(self, "%s = %s(", vector_at(self, run, NULL), type_of(self, run));
    for (int i = 0; i < words; i++)
        glsl_line(self, "    %s%s", encode_word(self, &run->accesses.items[i * run->accesses.count / words]),
                  i + 1 < words ? "," : ");");
}
