// A processor's lanes run in step, and exchange values in registers. So do those of a GPU's subgroup, and what is left
// after that goes through shared memory.
#include "compiler/passes/combine.h"

// How many values a thread takes in after each barrier.
enum {
    FAN_IN = 8
};

// ---- In registers

static ir_node *from_lane(ir_program *program, ir_node *value, ir_node *lane, int width) {
    gpuc_dtype sent = value->type == GPUC_BOOL ? GPUC_U32 : value->type;
    ir_node *operands[] = {ir_convert(program, sent, value), lane, ir_int(program, width)};
    return ir_convert(program, value->type, ir_across_subgroup(program, IR_SHUFFLE, 0, (ir_list){operands, 3, 3}));
}

// The values of lane (own ^ distance), or of the first lane if the distance is 0.
static ir_list exchange(ir_program *program, const lane_team *team, ir_list values, int distance, int width) {
    ir_node *own = ir_with(program, IR_AND, team->lane, width - 1);
    ir_node *other = distance ? ir_with(program, IR_XOR, own, distance) : ir_int(program, 0);
    ir_list received = ir_new_list(program, values.count);
    for (int i = 0; i < values.count; i++) {
        if (!program->target->vector_width)
            received.items[i] = from_lane(program, values.items[i], other, width);
        else if (distance)
            received.items[i] = ir_across_lanes(program, IR_EXCHANGE, values.items[i], ir_int(program, distance));
        else
            received.items[i] = ir_across_lanes(program, IR_FIRST_LANE, values.items[i], NULL);
    }
    return received;
}

static ir_list combine_by_exchanges(ir_program *program, const lane_team *team, const reduction *reduced,
                                    ir_list partial, int width) {
    for (int half = width / 2; half > 0; half /= 2)
        partial = merge_partials(program, reduced, partial, exchange(program, team, partial, half, width));
    return exchange(program, team, partial, 0, width);
}

static bool has_instructions(const reduction *reduced, ir_list partial) {
    for (int i = 0; i < reduced->count; i++) {
        const accumulator *next = &reduced->accumulators[i];
        if (!next->is_fold || next->op == IR_FMIN || next->op == IR_FMAX || partial.items[i]->type == GPUC_BOOL)
            return false;
    }
    return true;
}

static ir_list combine_by_instructions(ir_program *program, const reduction *reduced, ir_list partial, int width) {
    ir_list whole = ir_new_list(program, partial.count);
    for (int i = 0; i < whole.count; i++) {
        ir_node *operands[] = {partial.items[i], ir_int(program, width)};
        whole.items[i] = ir_across_subgroup(program, IR_REDUCE, reduced->accumulators[i].op, (ir_list){operands, 2, 2});
    }
    return whole;
}

// How many neighbouring lanes can combine these without memory.
static int width_in_registers(const target *limits, const lane_team *team, ir_list partial) {
    if (limits->vector_width)
        return team->lanes;
    for (int i = 0; i < partial.count; i++)
        if (dtypes[partial.items[i]->type].size == 8)
            return 1;
    return limits->subgroup_size > 1 && (int)limits->subgroup_size <= team->lanes ? (int)limits->subgroup_size : 1;
}

// ---- In memory

// Each `width` lanes agree already. Afterwards `fan_in` times as many do.
static ir_list combine_in_memory(ir_program *program, const lane_team *team, const reduction *reduced, ir_list partial,
                                 int width, int fan_in) {
    ir_list sizes = ir_list_of(program, ir_int(program, team->size / width));
    ir_list own = ir_list_of(program, ir_with(program, IR_DIV, team->thread, width));
    ir_node *speaks = ir_with(program, IR_EQ, ir_with(program, IR_AND, team->thread, width - 1), 0);
    ir_array **boards = NEW_ARRAY(program->job, ir_array *, partial.count);
    for (int i = 0; i < partial.count; i++) {
        boards[i] = ir_new_array(program, ARRAY_SHARED, "lanes", partial.items[i]->type, sizes);
        ir_store(program, boards[i], speaks, own, partial.items[i]);
    }
    ir_barrier(program);

    int merged = width * fan_in;
    ir_node *group = merged == team->size ? ir_int(program, 0) : ir_with(program, IR_DIV, team->thread, merged);
    for (int next = 0; next < fan_in; next++) {
        ir_list at = ir_list_of(program, ir_with(program, IR_ADD, ir_with(program, IR_MUL, group, fan_in), next));
        ir_list read = ir_new_list(program, partial.count);
        for (int i = 0; i < read.count; i++)
            read.items[i] = ir_load(program, boards[i], boards[i]->dtype, ir_bool(program, true), at);
        partial = next == 0 ? read : merge_partials(program, reduced, partial, read);
    }
    return partial;
}

ir_list combine_lanes(ir_program *program, const lane_team *team, const reduction *reduced, ir_list partial) {
    int width = width_in_registers(program->target, team, partial);
    if (width > 1 && !program->target->vector_width && has_instructions(reduced, partial))
        partial = combine_by_instructions(program, reduced, partial, width);
    else if (width > 1)
        partial = combine_by_exchanges(program, team, reduced, partial, width);
    for (; width < team->lanes; width *= FAN_IN)
        partial = combine_in_memory(program, team, reduced, partial, width,
                                    team->lanes / width < FAN_IN ? team->lanes / width : FAN_IN);
    return partial;
}
