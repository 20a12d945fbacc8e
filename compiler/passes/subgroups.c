// Takes an operation across a subgroup through shared memory, unless the target can do it at that width.
//
//   total = reduce add x, 4
//   =>
//   passed[t] = x; barrier; first = t - t % 4
//   total = (passed[first] + passed[first + 1]) + (passed[first + 2] + passed[first + 3]); barrier
//
// A barrier costs more than many reads that a whole subgroup makes at one place, so each thread reads all the others.
#include "compiler/passes/features.h"

#include <inttypes.h>

enum {
    MOST_READS = 32 // a wider reduction takes several rounds
};

typedef struct lowerer {
    const ir_node *workgroup;
    ir_array *passed[DTYPE_COUNT]; // an element for each thread; all the types of 32 bits go as uints
    ir_node *thread;
} lowerer;

// Vulkan's own operations take 64-bit integers only as one more optional feature.
static bool needs_lowering(const target *limits, const ir_node *node) {
    if (!ir_is_subgroup_op(node->op))
        return false;
    bool is_long = dtype_is_integer(node->type) && dtypes[node->type].size == 8;
    return is_long || !ir_is(ir_operand(node, node->operands.count - 1), limits->subgroup_size);
}

static ir_node *recast(ir_program *program, gpuc_dtype type, ir_node *value) {
    bool is_bitwise = dtype_is_float(type) != dtype_is_float(value->type);
    return ir_compute(program, is_bitwise ? IR_BITCAST : IR_CONVERT, type, value, NULL, NULL);
}

static ir_array *array_for(ir_program *program, lowerer *self, gpuc_dtype type) {
    gpuc_dtype stored = dtypes[type].size == 8 ? type : GPUC_U32;
    if (!self->passed[stored])
        self->passed[stored] = ir_new_array(program, ARRAY_SHARED, "passed", stored, self->workgroup->operands);
    return self->passed[stored];
}

static void offer(ir_program *program, lowerer *self, ir_node *value) {
    ir_array *passed = array_for(program, self, value->type);
    ir_store(program, passed, ir_bool(program, true), ir_list_of(program, self->thread),
             recast(program, passed->dtype, value));
    ir_barrier(program);
}

static ir_node *take(ir_program *program, lowerer *self, gpuc_dtype type, ir_node *thread) {
    ir_array *passed = array_for(program, self, type);
    return recast(program, type,
                  ir_load(program, passed, passed->dtype, ir_bool(program, true), ir_list_of(program, thread)));
}

// What `count` threads offered, `stride` apart from the first.
static ir_node *combine_tree(ir_program *program, lowerer *self, const ir_node *node, ir_node *first, int64_t stride,
                             int64_t count) {
    if (count == 1)
        return take(program, self, node->type, first);
    ir_node *low = combine_tree(program, self, node, first, stride, count / 2);
    ir_node *middle = ir_with(program, IR_ADD, first, stride * count / 2);
    return ir_binary(program, (ir_op)node->number, low, combine_tree(program, self, node, middle, stride, count / 2));
}

static ir_node *reduce(ir_program *program, lowerer *self, const ir_node *node, ir_node *value, int64_t width) {
    for (int64_t stride = 1; stride < width; stride *= MOST_READS) {
        int64_t count = width / stride < MOST_READS ? width / stride : MOST_READS;
        offer(program, self, value);
        ir_node *first = ir_with(program, IR_AND, self->thread, ~(stride * (count - 1)));
        value = combine_tree(program, self, node, first, stride, count);
        ir_barrier(program);
    }
    return value;
}

static ir_node *scan(ir_program *program, lowerer *self, const ir_node *node, ir_node *first, int64_t width) {
    ir_node *lane = ir_with(program, IR_AND, self->thread, width - 1);
    ir_node *total = take(program, self, node->type, first);
    for (int64_t other = 1; other < width; other++) {
        ir_node *next = take(program, self, node->type, ir_with(program, IR_ADD, first, other));
        total = ir_select(program, ir_with(program, IR_LT, lane, other), total,
                          ir_binary(program, (ir_op)node->number, total, next));
    }
    return total;
}

static ir_node *lower_operation(ir_copier *copier, lowerer *self, const ir_node *node) {
    ir_program *program = copier->program;
    ir_node *value = ir_copy_of(copier, ir_operand(node, 0));
    int64_t width = ir_operand(node, node->operands.count - 1)->value.integer;
    if (node->op == IR_REDUCE || width == 1)
        return reduce(program, self, node, value, width);
    offer(program, self, value);
    ir_node *first = ir_with(program, IR_AND, self->thread, -width);
    if (node->op == IR_SCAN) {
        value = scan(program, self, node, first, width);
    } else {
        ir_node *lane = ir_convert(program, GPUC_I32, ir_copy_of(copier, ir_operand(node, 1)));
        value = take(program, self, node->type, ir_binary(program, IR_ADD, first, lane));
    }
    ir_barrier(program);
    return value;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    lowerer *self = copier->state;
    if (!needs_lowering(copier->program->target, node))
        return false;
    self->thread = ir_copy_of(copier, ir_counter(self->workgroup));
    ir_map(copier, node, lower_operation(copier, self, node));
    return true;
}

void require_shared_room(ir_program *program, const ir_node *launch, const ir_node *cause, const char *what) {
    int64_t bytes = ir_shared_bytes(program, launch);
    if (bytes > program->target->shared_bytes)
        job_refuse(program->job, GPUC_ERROR_UNSUPPORTED, cause->at.line > 0 ? cause->at : program->kernel_at,
                   "on this device %s goes through shared memory, which brings the kernel's to %" PRId64
                   " bytes, and the limit is %u",
                   what, bytes, program->target->shared_bytes);
}

static ir_node *lower_in_launch(ir_program *program, ir_node *launch) {
    const ir_node *first = NULL;
    IR_WALK (node, launch)
        if (!first && needs_lowering(program->target, node))
            first = node;
    if (!first)
        return launch;
    lowerer self = {.workgroup = ir_find_parallel(launch, TAG_WORKGROUP)};
    ir_node *lowered = ir_rewrite_launch(program, launch, rewrite, &self);
    require_shared_room(program, lowered, first, "this subgroup operation");
    return lowered;
}

void lower_subgroups(ir_program *program) {
    ir_replace_launches(program, lower_in_launch);
}
