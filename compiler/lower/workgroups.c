// Lowers what a kernel that chooses its own workgroups can use, and the atomics.
#include "compiler/lower/lowerer.h"

#include "compiler/analysis/reduction.h"

#include <inttypes.h>

enum {
    WIDEST_SUBGROUP = 32 // so that a ballot is one uint
};

// ---- The launch

static void choose_sizes(lowerer *self, ir_list sizes) {
    ir_program *program = self->program;
    const target *limits = program->target;
    position at = self->checked->kernel->workgroup.items[0]->at;
    if (sizes.count > self->axes[AXIS_OUTPUT].count)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, at, "%s: the workgroup %s has more axes than the threads %s",
                   program->name, sizes_text(self, sizes), sizes_text(self, self->axes[AXIS_OUTPUT]));
    int64_t size = ir_decide_value(program, ir_product(program, sizes));
    if (size < 1 || size > limits->max_workgroup_size)
        job_refuse(self->job, size < 1 ? GPUC_ERROR_INVALID_SHAPE : GPUC_ERROR_UNSUPPORTED, at,
                   "%s: the workgroup %s has %" PRId64 " threads, and this device allows from 1 to %" PRIu32,
                   program->name, sizes_text(self, sizes), size, limits->max_workgroup_size);
    self->workgroup_size = (int)size;
    self->subgroup_size = limits->subgroup_size ? (int)limits->subgroup_size : WIDEST_SUBGROUP;
    while (size % self->subgroup_size != 0)
        self->subgroup_size /= 2;
}

// `sizes` are for the last axes. Gives the launch, with the builder inside its workgroup.
ir_node *open_workgroups(lowerer *self, ir_list sizes) {
    ir_program *program = self->program;
    choose_sizes(self, sizes);
    ir_list *axes = self->axes;
    int rank = axes[AXIS_OUTPUT].count;
    program->threads = ir_new_list(program, rank);
    for (int axis = 0; axis < rank; axis++) {
        int given = axis - rank + sizes.count;
        ir_node *size = ir_int(program, given < 0 ? 1 : ir_decide_value(program, sizes.items[given]));
        ir_node *count = ir_divide_up(program, axes[AXIS_OUTPUT].items[axis], size);
        PUSH(self->job, axes[AXIS_GROUP_SIZE], size);
        PUSH(self->job, axes[AXIS_GROUP_COUNT], count);
        program->threads.items[axis] = ir_binary(program, IR_MUL, count, size);
    }
    if (ir_exceeds(program, ir_product(program, axes[AXIS_GROUP_COUNT]), MAX_ELEMENTS / self->workgroup_size))
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, program->kernel_at,
                   "%s: in whole workgroups, the threads %s are more than the limit of %d", program->name,
                   sizes_text(self, axes[AXIS_OUTPUT]), MAX_ELEMENTS);

    ir_node *launch = ir_open_parallel(program, TAG_THREADS, axes[AXIS_GROUP_COUNT]);
    axes[AXIS_GROUP] = ir_indexes(program, launch);
    ir_node *workgroup =
        ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, ir_int(program, self->workgroup_size)));
    self->local_number = ir_indexes(program, workgroup).items[0];
    axes[AXIS_LOCAL] = ir_unflatten(program, self->local_number, axes[AXIS_GROUP_SIZE]);
    for (int axis = 0; axis < rank; axis++) {
        ir_node *size = axes[AXIS_GROUP_SIZE].items[axis];
        if (ir_is(size, 1))
            axes[AXIS_LOCAL].items[axis] = ir_int(program, 0);
        ir_node *first = ir_binary(program, IR_MUL, axes[AXIS_GROUP].items[axis], size);
        PUSH(self->job, axes[AXIS_THREAD], ir_binary(program, IR_ADD, first, axes[AXIS_LOCAL].items[axis]));
    }
    return launch;
}

// ---- Shared arrays

static void clear_together(lowerer *self, ir_array *array, int64_t count) {
    ir_program *program = self->program;
    ir_node *size = ir_int(program, self->workgroup_size);
    ir_node *loop = ir_open_count(program, ir_divide_up(program, ir_int(program, count), size), (ir_list){0});
    ir_node *flat = ir_binary(program, IR_ADD, ir_binary(program, IR_MUL, ir_counter(loop), size), self->local_number);
    ir_store(program, array, ir_with(program, IR_INSIDE, flat, count), ir_unflatten(program, flat, array->sizes),
             ir_number(program, array->dtype, 0));
    ir_close_loop(program, loop, (ir_list){0});
}

// `sizes` end with a vector's width, and there are none for a single number or vector.
place declare_shared(lowerer *self, const variable *declared, ir_list sizes) {
    ir_program *program = self->program;
    if (self->undecided)
        job_refuse(self->job, GPUC_ERROR_COMPILE, declared->at, "a size cannot depend on shared memory");
    bool is_single = sizes.count == 0;
    if (is_single)
        sizes = ir_list_of(program, ir_int(program, declared->type.width));
    int64_t count = ir_product(program, sizes)->value.integer;
    self->shared_bytes += count * dtypes[declared->type.element].size;
    if (self->shared_bytes > program->target->shared_bytes)
        job_refuse(self->job, GPUC_ERROR_UNSUPPORTED, declared->at,
                   "with '%s' the shared arrays take %" PRId64 " bytes, and this device has %" PRIu32, declared->name,
                   self->shared_bytes, program->target->shared_bytes);
    ir_array *array = ir_new_array(program, ARRAY_SHARED, declared->name, declared->type.element, sizes);
    move_to(self, declared->at);
    if (ir_innermost_loop(&(ir_node){.region = program->current})) // others may be reading the last trip's
        ir_barrier(program);
    clear_together(self, array, count);
    ir_barrier(program);
    place whole = place_in_array(self, array, declared->type.width);
    return is_single && whole.width == 1 ? index_place(self, whole, ir_int(program, 0), false) : whole;
}

// ---- Atomics and subgroups

ir_node *lower_atomic(lowerer *self, const term *source) {
    place element = lower_place(self, source->operands.items[0]);
    ir_node *expected = operand_number(self, source, 1);
    ir_node *given = source->operands.count > 2 ? operand_number(self, source, 2) : expected;
    if (!element.array || (element.array->kind != ARRAY_OUT && element.array->kind != ARRAY_SHARED))
        job_refuse(self->job, GPUC_ERROR_COMPILE, source->at,
                   "%s() acts on an out or a shared array, and '%s' is this thread's own", source->source->name,
                   element.name);
    if (dtypes[element.array->dtype].size != 4)
        job_refuse(self->job, GPUC_ERROR_UNSUPPORTED, source->at, "%s() takes int, uint or float, and '%s' holds %s",
                   source->source->name, element.name, dtypes[element.array->dtype].spelling);
    return ir_atomic(self->program, element.array, source->op, element.inside, element.indexes, given, expected);
}

ir_node *lower_subgroup_fact(lowerer *self, subgroup_fact fact) {
    ir_program *program = self->program;
    if (self->undecided)
        return self->undecided;
    switch (fact) {
    case SUBGROUP_SIZE:
        return ir_int(program, self->subgroup_size);
    case SUBGROUP_LANE:
        return ir_with(program, IR_REM, self->local_number, self->subgroup_size);
    case SUBGROUP_INDEX:
        return ir_with(program, IR_DIV, self->local_number, self->subgroup_size);
    case SUBGROUP_COUNT:
        return ir_int(program, self->workgroup_size / self->subgroup_size);
    }
    UNREACHABLE(self->job);
}

static ir_node *across(lowerer *self, ir_op op, ir_op combines, ir_node *given, ir_node *lane) {
    ir_node *width = ir_int(self->program, self->subgroup_size);
    ir_node *operands[] = {given, lane ? ir_with(self->program, IR_AND, lane, self->subgroup_size - 1) : width, width};
    return ir_across_subgroup(self->program, op, combines, (ir_list){.items = operands, .count = lane ? 3 : 2});
}

static ir_node *scan_before(lowerer *self, ir_op op, ir_node *given) {
    ir_program *program = self->program;
    ir_node *lane = lower_subgroup_fact(self, SUBGROUP_LANE);
    ir_node *before =
        across(self, IR_SHUFFLE, IR_SELECT, across(self, IR_SCAN, op, given, NULL), ir_with(program, IR_SUB, lane, 1));
    ir_node *nothing = op == IR_ADD ? ir_number(program, given->type, 0) : fold_identity(program, op, given->type);
    return ir_select(program, ir_with(program, IR_EQ, lane, 0), nothing, before);
}

static ir_node *lower_action(lowerer *self, const term *source, ir_node *given, ir_node *lane) {
    switch (source->action) {
    case SUBGROUP_REDUCES:
        return across(self, IR_REDUCE, source->op, given, NULL);
    case SUBGROUP_SCANS:
        return across(self, IR_SCAN, source->op, given, NULL);
    case SUBGROUP_SCANS_BEFORE:
        return scan_before(self, source->op, given);
    case SUBGROUP_SHUFFLES:
        return across(self, IR_SHUFFLE, IR_SELECT, given, lane);
    case SUBGROUP_VOTES:
        lane = ir_convert(self->program, GPUC_U32, lower_subgroup_fact(self, SUBGROUP_LANE));
        return across(self, IR_REDUCE, IR_OR, ir_binary(self->program, IR_SHL, given, lane), NULL);
    }
    UNREACHABLE(self->job);
}

value lower_subgroup(lowerer *self, const term *source) {
    value given = operand_value(self, source, 0);
    ir_node *lane = source->operands.count > 1 ? operand_number(self, source, 1) : NULL;
    for (int i = 0; i < given.width; i++)
        given.parts[i] = lower_action(self, source, given.parts[i], lane);
    return given;
}
