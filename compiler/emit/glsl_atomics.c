// Atomic operations in GLSL. What the target has no instruction for is a loop that swaps a word until no other thread
// has come between.
#include "compiler/emit/glsl_writer.h"

static const char *const functions[IR_OP_COUNT] = {
    [IR_ADD] = "atomicAdd", [IR_MIN] = "atomicMin", [IR_MAX] = "atomicMax",         [IR_AND] = "atomicAnd",
    [IR_OR] = "atomicOr",   [IR_XOR] = "atomicXor", [IR_SELECT] = "atomicExchange", [IR_EQ] = "atomicCompSwap",
};

enum {
    ATOMIC_VALUE = 2,
    ATOMIC_OLD
};

bool glsl_atomic_needs_bits(const target *limits, const ir_node *atomic) {
    uint32_t can_add = atomic->array->kind == ARRAY_SHARED ? TARGET_SHARED_FLOAT_ATOMICS : TARGET_FLOAT_ATOMICS;
    return dtype_is_float(atomic->type) && (atomic->number != IR_ADD || !(limits->features & can_add));
}

bool glsl_atomic_loops(const glsl_writer *self, const ir_node *atomic) {
    return self->arrays[atomic->array->id].holds_bits && atomic->number != IR_SELECT && atomic->number != IR_EQ;
}

// A word that would not change is left alone, so the threads that lose a race for a maximum do not queue for it.
void glsl_swap_until_done(glsl_writer *self, const char *word, const char *step, const char *wanted) {
    glsl_line(self, "for (uint held = %s;;) {", word);
    self->indent++;
    if (step)
        glsl_line(self, "%s;", step);
    glsl_line(self, "uint wanted = %s, found = held;", wanted);
    glsl_line(self, "if (wanted != held)");
    glsl_line(self, "    found = atomicCompSwap(%s, held, wanted);", word);
    glsl_line(self, "if (found == held)");
    glsl_line(self, "    break;");
    glsl_line(self, "held = found;");
    self->indent--;
    glsl_line(self, "}");
}

static const char *unit_operand(glsl_writer *self, const ir_node *atomic, int which) {
    const char *value = glsl_operand(self, atomic, which);
    return self->arrays[atomic->array->id].holds_bits ? job_format(self->job, "floatBitsToUint(%s)", value) : value;
}

void glsl_atomic(glsl_writer *self, const ir_node *atomic) {
    compile_job *job = self->job;
    REQUIRE(job, dtypes[atomic->array->dtype].size == 4 && functions[atomic->number]);
    const char *unit = glsl_unit_at(self, atomic->array, glsl_operand(self, atomic, 1));
    const char *result = glsl_value(self, atomic);
    if (glsl_atomic_loops(self, atomic)) {
        const char *operands[] = {result, glsl_operand(self, atomic, ATOMIC_VALUE)};
        const char *combined = glsl_fill(self, ir_ops[atomic->number].glsl_float, atomic, operands);
        glsl_swap_until_done(self, unit, job_format(job, "%s = uintBitsToFloat(held)", result),
                             job_format(job, "floatBitsToUint(%s)", combined));
        return;
    }
    bool holds_bits = self->arrays[atomic->array->id].holds_bits;
    self->needs[NEED_FLOAT_ATOMICS] |= dtype_is_float(atomic->type) && !holds_bits;
    const char *old = atomic->number == IR_EQ ? job_format(job, "%s, ", unit_operand(self, atomic, ATOMIC_OLD)) : "";
    const char *call =
        job_format(job, "%s(%s, %s%s)", functions[atomic->number], unit, old, unit_operand(self, atomic, ATOMIC_VALUE));
    glsl_line(self, "%s = %s;", result, holds_bits ? glsl_from_words(self, atomic->type, call) : call);
}
