// Turns each load from a quantised array into loads of a code and a scale. Until here the array has been one of floats,
// so it has been scheduled as any other.
//
//   w[p]   =>   float(words[p / 8] << (28 - 4 (p % 8)) >> 28) * scales[p / group]
//
// The part of an offset that is a multiple of the divisor is divided on its own. So the neighbouring elements of one
// thread share their word and their scale, and a processor's lanes take theirs from one place that they all know.
//
//   (64 k + lane) / 32   =>   2 k + lane / 32                (4 k + 3) / 32   =>   k / 8
#include "compiler/analysis/alignment.h"
#include "compiler/passes/passes.h"

enum {
    DEEPEST_SUM = 16,
    FURTHEST_TILE_BYTES = 64 << 10, // to prefetch
    FLOAT_FRACTION_BITS = 23,
    FLOAT_BIAS = 127,
};

typedef struct packed_array {
    ir_array *codes, *scales;
    int codes_in_element; // of `codes`
    int64_t group;
} packed_array;

typedef struct unpacker {
    packed_array *arrays; // by id
    alignment aligned;
} unpacker;

// ---- Dividing offsets

// An offset as a sum, in the nodes of the old launch.
typedef struct offset_terms {
    ir_node *whole;
    ir_list terms;
    ir_node *lane; // on a processor; or NULL
    uint32_t constant;
} offset_terms;

static bool is_lane(const ir_program *program, const ir_node *node) {
    return program->target->vector_width && node->op == IR_INDEX && ir_is_parallel(node->region->owner, TAG_WORKGROUP);
}

static void add_terms(ir_program *program, offset_terms *sum, ir_node *node, int depth) {
    if (node->op == IR_ADD && depth < DEEPEST_SUM) {
        add_terms(program, sum, ir_operand(node, 0), depth + 1);
        add_terms(program, sum, ir_operand(node, 1), depth + 1);
    } else if (node->op == IR_MUL && !ir_on_host(node) && ir_on_host(ir_operand(node, 1)) &&
               ir_assume(program, ir_with(program, IR_EQ, ir_operand(node, 1), 1))) {
        add_terms(program, sum, ir_operand(node, 0), depth);
    } else if (node->op == IR_CONSTANT) {
        sum->constant += (uint32_t)node->value.bits;
    } else if (!sum->lane && is_lane(program, node)) {
        sum->lane = node;
    } else {
        PUSH(program->job, sum->terms, node);
    }
}

// The highest power of two in the divisor that also divides all of the sum but its lane, or else but its constant.
static int shared_power(unpacker *self, const offset_terms *sum, int64_t divisor) {
    ir_program *program = self->aligned.program;
    int power = trailing_zeros((uint64_t)divisor | (sum->lane ? sum->constant : 0), HIGHEST_POWER);
    for (; power > 0; power--) {
        ir_node *proof = ir_bool(program, true);
        for (int i = 0; i < sum->terms.count; i++)
            proof = ir_binary(program, IR_AND, proof, proof_of_alignment(&self->aligned, power, sum->terms.items[i]));
        if (ir_assume(program, proof))
            break;
    }
    return power;
}

// The offset is not negative wherever the access's guard holds.
static ir_node *quotient_of(ir_copier *copier, const offset_terms *sum, int64_t divisor) {
    ir_program *program = copier->program;
    int power = shared_power(copier->state, sum, divisor);
    ir_node *quotient = ir_copy_of(copier, sum->whole);
    if (power > 0) {
        quotient = ir_int(program, 0);
        for (int i = 0; i < sum->terms.count; i++)
            quotient = ir_binary(program, IR_ADD, quotient, ir_copy_of(copier, sum->terms.items[i]));
        if (sum->constant <= INT32_MAX) // so the rest of the sum has not wrapped
            quotient = ir_with(program, IR_ADD, ir_with(program, IR_SHR, quotient, power), sum->constant >> power);
        else
            quotient = ir_with(program, IR_SHR, ir_with(program, IR_ADD, quotient, sum->constant), power);
        if (sum->lane && ir_exceeds(program, ir_operand(sum->lane->region->owner, 0), 1 << power))
            quotient =
                ir_binary(program, IR_ADD, quotient, ir_with(program, IR_SHR, ir_copy_of(copier, sum->lane), power));
    }
    divisor >>= power;
    bool is_power_of_two = (divisor & (divisor - 1)) == 0;
    return is_power_of_two ? ir_with(program, IR_SHR, quotient, trailing_zeros((uint64_t)divisor, WORD_BITS))
                           : ir_with(program, IR_DIV, quotient, divisor);
}

// The divisor is a power of two.
static ir_node *remainder_of(ir_copier *copier, const offset_terms *sum, int divisor) {
    ir_program *program = copier->program;
    ir_node *rest = sum->whole;
    if (1 << shared_power(copier->state, sum, divisor) == divisor)
        rest = sum->lane ? sum->lane : ir_int(program, sum->constant);
    return ir_with(program, IR_AND, ir_copy_of(copier, rest), divisor - 1);
}

// ---- Decoding

static ir_node *float_with_bits(ir_program *program, ir_node *bits) {
    return ir_compute(program, IR_BITCAST, GPUC_F32, bits, NULL, NULL);
}

// The code is extended by its sign. No step makes a denormal, which a device might flush.
static ir_node *decode_float(ir_program *program, const quant_format_info *format, ir_node *code) {
    int fraction_bits = format->bits - 1 - format->exponent_bits;
    int bias = (1 << (format->exponent_bits - 1)) - 1;
    int ones = (1 << (format->bits - 1)) - 1;
    ir_node *magnitude = ir_with(program, IR_AND, code, ones);
    ir_node *biased = ir_with(program, IR_ADD, magnitude, (FLOAT_BIAS - bias) << fraction_bits);
    ir_node *normal = float_with_bits(program, ir_with(program, IR_SHL, biased, FLOAT_FRACTION_BITS - fraction_bits));
    ir_node *step = ir_constant(program, GPUC_F32, (scalar){.real = 1.0 / (1 << (bias - 1 + fraction_bits))});
    ir_node *subnormal = ir_binary(program, IR_MUL, ir_convert(program, GPUC_F32, magnitude), step);
    ir_node *chosen = ir_select(program, ir_with(program, IR_LT, magnitude, 1 << fraction_bits), subnormal, normal);
    ir_node *bits = ir_binary(program, IR_OR, ir_compute(program, IR_BITCAST, GPUC_I32, chosen, NULL, NULL),
                              ir_with(program, IR_AND, code, INT32_MIN));
    if (format->has_nan)
        bits = ir_select(program, ir_with(program, IR_EQ, magnitude, ones), ir_int(program, INT32_MAX), bits);
    return float_with_bits(program, bits);
}

static ir_node *load_code(ir_copier *copier, const ir_node *load, const packed_array *stored, const offset_terms *at) {
    ir_program *program = copier->program;
    const quant_format_info *format = &quant_formats[load->array->packing.format];
    ir_node *code = ir_load(program, stored->codes, dtypes[stored->codes->dtype].computed_as,
                            ir_copy_of(copier, ir_operand(load, 0)),
                            ir_list_of(program, quotient_of(copier, at, stored->codes_in_element)));
    if (code->type == GPUC_F32)
        return code;
    if (stored->codes_in_element > 1) {
        ir_node *below = ir_with(program, IR_MUL, remainder_of(copier, at, stored->codes_in_element), format->bits);
        ir_node *above = ir_binary(program, IR_SUB, ir_int(program, WORD_BITS - format->bits), below);
        code = ir_with(program, IR_SHR, ir_binary(program, IR_SHL, code, above), WORD_BITS - format->bits);
    }
    return format->exponent_bits ? decode_float(program, format, code) : ir_convert(program, GPUC_F32, code);
}

static ir_node *offset_of_scale(ir_copier *copier, const packed_array *stored, const offset_terms *at) {
    ir_node *group = stored->group ? quotient_of(copier, at, stored->group) : ir_int(copier->program, 0);
    return ir_binary(copier->program, IR_ADD, group, stored->scales->offset);
}

// ---- Rewriting

// In elements. The distance in bytes stays, unless the thread has a tile of rows. Those are now so short that it would
// reach only the tile's next row, which is being read already, so each asks for its counterpart in the next tile.
static ir_node *elements_ahead(ir_program *program, const ir_node *prefetch) {
    const ir_array *array = prefetch->array;
    int shrinkage = WORD_BITS / quant_formats[array->packing.format].bits;
    ir_node *usual = ir_with(program, IR_MUL, ir_operand(prefetch, 2), shrinkage);
    int rows = 0;
    IR_EACH (node, prefetch->region)
        rows += node->op == IR_PREFETCH && node->array == array;
    if (rows < 2 || array->strides.count < 2)
        return usual;
    ir_node *const *strides = array->strides.items + array->strides.count - 2;
    ir_node *row = ir_binary(program, IR_MAX, strides[0], strides[1]);
    ir_node *is_short = ir_with(program, IR_LE, row, FURTHEST_TILE_BYTES / dtypes[GPUC_F32].size * shrinkage / rows);
    return ir_select(program, is_short, ir_binary(program, IR_MAX, ir_with(program, IR_MUL, row, rows), usual), usual);
}

static void prefetch_parts(ir_copier *copier, const ir_node *prefetch, const packed_array *stored,
                           const offset_terms *at) {
    ir_program *program = copier->program;
    ir_node *ahead = elements_ahead(program, prefetch);
    ir_prefetch(program, stored->codes, ir_list_of(program, quotient_of(copier, at, stored->codes_in_element)),
                ir_with(program, IR_DIV, ahead, stored->codes_in_element));
    if (stored->group)
        ir_prefetch(program, stored->scales, ir_list_of(program, offset_of_scale(copier, stored, at)),
                    ir_with(program, IR_DIV, ahead, stored->group));
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    if (!node->array || !node->array->packing.format)
        return false;
    ir_program *program = copier->program;
    const packed_array *stored = &((unpacker *)copier->state)->arrays[node->array->id];
    offset_terms at = {.whole = ir_operand(node, 1)};
    add_terms(program, &at, at.whole, 0);
    if (node->op == IR_PREFETCH) {
        prefetch_parts(copier, node, stored, &at);
        return true;
    }
    REQUIRE(program->job, node->op == IR_LOAD && node->type == GPUC_F32);
    ir_node *code = load_code(copier, node, stored, &at);
    ir_node *scale = ir_load(program, stored->scales, GPUC_F32, ir_copy_of(copier, ir_operand(node, 0)),
                             ir_list_of(program, offset_of_scale(copier, stored, &at)));
    ir_map(copier, node, ir_binary(program, IR_MUL, code, scale));
    return true;
}

static ir_array *part_of(ir_program *program, const ir_array *whole, const char *suffix, gpuc_dtype dtype,
                         ir_node *count) {
    ir_array *part = ir_new_array(program, ARRAY_INPUT, job_format(program->job, "%s_%s", whole->name, suffix), dtype,
                                  ir_list_of(program, count));
    part->input = whole->input;
    return part;
}

// Halves are loaded as such. So are bytes on a processor, which widens them as it loads.
static packed_array describe(ir_program *program, const ir_array *array) {
    const ir_packing *stored = &array->packing;
    int bits = quant_formats[stored->format].bits;
    gpuc_dtype element = stored->format == GPUC_QUANT_FP16            ? GPUC_F16
                         : bits == 8 && program->target->vector_width ? GPUC_I8
                                                                      : GPUC_I32;
    int element_bits = 8 * dtypes[element].size;
    ir_node *words = ir_baked(stored->code_words);
    ir_node *elements = ir_with(program, IR_MUL, ir_wide(program, words), WORD_BITS / element_bits);
    packed_array made = {.codes_in_element = element_bits / bits, .group = ir_decide_value(program, stored->group)};
    made.codes = part_of(program, array, "codes", element,
                         ir_convert(program, GPUC_I32, ir_with(program, IR_MIN, elements, MAX_ELEMENTS)));
    made.scales = part_of(program, array, "scales", GPUC_F32, ir_baked(stored->scale_count));
    made.scales->offset = words;
    return made;
}

void unpack_loads(ir_program *program) {
    int count = program->arrays.count;
    unpacker self = {.arrays = NEW_ARRAY(program->job, packed_array, count)};
    for (int id = 0; id < count; id++)
        if (program->arrays.items[id]->packing.format)
            self.arrays[id] = describe(program, program->arrays.items[id]);
    for (int i = 0; program->arrays.count > count && i < program->launches.count; i++) {
        self.aligned = new_alignment(program, program->launches.items[i]);
        program->launches.items[i] = ir_rewrite_launch(program, program->launches.items[i], rewrite, &self);
    }
}
