// Builds values. Each pure one is simplified, shared with an equal one if there is any, and placed outside every loop
// that it does not depend on, so no pass has to do those things.
#include "compiler/ir/ir.h"

ir_program *ir_new_program(compile_job *job, const target *limits, const char *name, position kernel_at) {
    ir_program *program = NEW(job, ir_program);
    *program = (ir_program){.job = job, .target = limits, .name = name, .kernel_at = kernel_at, .at = kernel_at};
    program->host.is_open = true;
    program->current = &program->host;
    return program;
}

ir_list ir_new_list(ir_program *program, int count) {
    return (ir_list){NEW_ARRAY(program->job, ir_node *, count), count, count};
}

ir_list ir_list_of(ir_program *program, ir_node *only) {
    ir_list list = ir_new_list(program, 1);
    list.items[0] = only;
    return list;
}

ir_list ir_pair_of(ir_program *program, ir_node *first, ir_node *second) {
    ir_list list = ir_new_list(program, 2);
    list.items[0] = first;
    list.items[1] = second;
    return list;
}

ir_list ir_join(ir_program *program, ir_list first, ir_list second) {
    ir_list both = ir_new_list(program, first.count + second.count);
    for (int i = 0; i < both.count; i++)
        both.items[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    return both;
}

ir_list ir_duplicate(ir_program *program, ir_list list) {
    return ir_join(program, list, (ir_list){0});
}

ir_node *ir_new_node(ir_program *program, ir_op op, gpuc_dtype type, ir_list operands) {
    ir_node *node = NEW(program->job, ir_node);
    *node = (ir_node){.op = op, .type = type, .at = program->at, .region = program->current};
    node->operands = ir_duplicate(program, operands);
    program->built_count++;
    return node;
}

void ir_append(ir_region *region, ir_node *node) {
    node->region = region;
    node->next = NULL;
    *(region->last ? &region->last->next : &region->first) = node;
    region->last = node;
}

// ---- Sharing and placing

static uint64_t identity_of(const ir_node *node) {
    return node->op == IR_CONSTANT ? node->value.bits
           : node->array           ? (uint64_t)node->array->id
                                   : (uint64_t)node->number;
}

static ir_node **bucket_for(const ir_program *program, const ir_node *node) {
    const uint64_t golden = 0x9E3779B97F4A7C15U;
    uint64_t hash = (identity_of(node) ^ (identity_of(node) >> 32) ^ (uint64_t)node->op << 40) * golden;
    for (int i = 0; i < node->operands.count; i++)
        hash = (hash ^ (uintptr_t)ir_operand(node, i)) * golden;
    return &program->buckets[(hash >> 32) & (uint64_t)(program->bucket_count - 1)];
}

static bool are_equal(const ir_node *a, const ir_node *b) {
    if (a->op != b->op || a->type != b->type || identity_of(a) != identity_of(b) ||
        a->operands.count != b->operands.count)
        return false;
    for (int i = 0; i < a->operands.count; i++)
        if (ir_operand(a, i) != ir_operand(b, i))
            return false;
    return true;
}

static void remember(ir_program *program, ir_node *node) {
    ir_node **bucket = bucket_for(program, node);
    node->same_hash = *bucket;
    *bucket = node;
    program->shared_count++;
}

// Values in regions that have closed can never be used again, so growing the table forgets them.
static void make_room(ir_program *program) {
    if (program->shared_count < program->bucket_count)
        return;
    ir_node **old = program->buckets;
    int old_count = program->bucket_count;
    program->bucket_count = old_count ? 2 * old_count : 512;
    program->buckets = NEW_ARRAY(program->job, ir_node *, program->bucket_count);
    program->shared_count = 0;
    for (int i = 0; i < old_count; i++)
        for (ir_node *node = old[i], *next; node; node = next) {
            next = node->same_hash;
            if (node->region->is_open)
                remember(program, node);
        }
}

// A value leaves every loop that it can. It stays inside a branch unless that is on the way out of a loop.
static ir_region *home_for(ir_program *program, const ir_node *node) {
    int depth = node->op == IR_LOAD || node->op == IR_NATIVE ? 1 : 0;
    for (int i = 0; i < node->operands.count; i++)
        if (ir_operand(node, i)->region->depth > depth)
            depth = ir_operand(node, i)->region->depth;
    if (depth == 0)
        return &program->host;
    ir_region *home = program->current;
    for (ir_region *region = home; region->depth > depth; region = region->parent)
        if (region->owner->op != IR_IF)
            home = region->parent;
    return home;
}

static ir_node *share(ir_program *program, ir_node wanted) {
    make_room(program);
    for (ir_node **link = bucket_for(program, &wanted); *link;) {
        if (!(*link)->region->is_open) {
            *link = (*link)->same_hash;
            program->shared_count--;
        } else if (are_equal(*link, &wanted)) {
            return *link;
        } else {
            link = &(*link)->same_hash;
        }
    }
    ir_node *node = ir_new_node(program, wanted.op, wanted.type, wanted.operands);
    node->number = wanted.number;
    node->array = wanted.array;
    node->value = wanted.value;
    ir_append(home_for(program, node), node);
    if (ir_on_host(node))
        node->id = program->host_count++;
    remember(program, node);
    return node;
}

// ---- Values

ir_node *ir_constant(ir_program *program, gpuc_dtype type, scalar value) {
    return share(program, (ir_node){.op = IR_CONSTANT, .type = type, .value = value});
}

ir_node *ir_number(ir_program *program, gpuc_dtype type, int64_t whole) {
    return ir_constant(program, type, scalar_convert((scalar){.integer = whole}, GPUC_I64, type));
}

ir_node *ir_int(ir_program *program, int64_t whole) {
    return ir_number(program, GPUC_I32, whole);
}

ir_node *ir_bool(ir_program *program, bool truth) {
    return ir_number(program, GPUC_BOOL, truth);
}

ir_node *ir_slot(ir_program *program, gpuc_dtype type, int number, scalar value) {
    return share(program, (ir_node){.op = IR_SLOT, .type = type, .number = number, .value = value});
}

static int variability(const ir_node *node) {
    return node->op == IR_CONSTANT ? 0 : ir_on_host(node) ? 1 : 2;
}

ir_node *ir_compute(ir_program *program, ir_op op, gpuc_dtype type, ir_node *a, ir_node *b, ir_node *c) {
    REQUIRE(program->job, a && (b || !c));
    bool swaps = (ir_ops[op].flags & COMMUTES) && variability(a) < variability(b); // the steadier operand goes last
    ir_node *operands[3] = {swaps ? b : a, swaps ? a : b, c};
    scalar values[3] = {{0}};
    int count = c ? 3 : b ? 2 : 1;
    int most_variable = 0;
    for (int i = 0; i < count; i++) {
        values[i] = operands[i]->value;
        most_variable = variability(operands[i]) > most_variable ? variability(operands[i]) : most_variable;
    }
    scalar value = most_variable < 2 ? ir_fold(op, type, a->type, values) : (scalar){0};
    if (most_variable == 0)
        return ir_constant(program, type, value);
    ir_node *simpler = ir_simplify(program, op, type, operands[0], operands[1], c);
    if (simpler)
        return simpler;
    return share(program, (ir_node){.op = op, .type = type, .operands = {operands, count, count}, .value = value});
}

ir_node *ir_unary(ir_program *program, ir_op op, ir_node *a) {
    return ir_binary(program, op, a, NULL);
}

ir_node *ir_binary(ir_program *program, ir_op op, ir_node *a, ir_node *b) {
    return ir_compute(program, op, ir_gives_bool(ir_ops[op].signature) ? GPUC_BOOL : a->type, a, b, NULL);
}

ir_node *ir_with(ir_program *program, ir_op op, ir_node *a, int64_t whole) {
    return ir_binary(program, op, a, ir_number(program, a->type, whole));
}

ir_node *ir_select(ir_program *program, ir_node *condition, ir_node *then, ir_node *otherwise) {
    return ir_compute(program, IR_SELECT, then->type, condition, then, otherwise);
}

ir_node *ir_convert(ir_program *program, gpuc_dtype type, ir_node *a) {
    return ir_compute(program, IR_CONVERT, type, a, NULL, NULL);
}

ir_node *ir_wide(ir_program *program, ir_node *a) {
    return ir_convert(program, GPUC_I64, a);
}

// The usual (a + b - 1) / b could overflow.
ir_node *ir_divide_up(ir_program *program, ir_node *a, ir_node *b) {
    if (ir_is(b, 1))
        return a;
    ir_node *has_rest = ir_with(program, IR_NE, ir_binary(program, IR_REM, a, b), 0);
    return ir_binary(program, IR_ADD, ir_binary(program, IR_DIV, a, b), ir_convert(program, a->type, has_rest));
}

ir_node *ir_product(ir_program *program, ir_list sizes) {
    ir_node *product = ir_number(program, GPUC_I64, 1);
    for (int i = 0; i < sizes.count; i++) {
        if (i > 1)
            product = ir_with(program, IR_MIN, product, UINT32_MAX);
        product = ir_binary(program, IR_MUL, product, ir_wide(program, sizes.items[i]));
    }
    return product;
}

ir_list ir_unflatten(ir_program *program, ir_node *flat, ir_list sizes) {
    ir_list indexes = ir_new_list(program, sizes.count);
    for (int axis = sizes.count - 1; axis > 0; axis--) {
        ir_node *divisor = ir_with(program, IR_MAX, sizes.items[axis], 1);
        indexes.items[axis] = ir_binary(program, IR_REM, flat, divisor);
        flat = ir_binary(program, IR_DIV, flat, divisor);
    }
    if (sizes.count > 0)
        indexes.items[0] = flat;
    return indexes;
}

ir_node *ir_flatten(ir_program *program, ir_list indexes, ir_list sizes) {
    ir_node *flat = ir_int(program, 0);
    for (int axis = 0; axis < sizes.count; axis++)
        flat = ir_binary(program, IR_ADD, ir_binary(program, IR_MUL, flat, sizes.items[axis]), indexes.items[axis]);
    return flat;
}

// ---- Specialising

bool ir_assume(ir_program *program, ir_node *condition) {
    REQUIRE(program->job, ir_on_host(condition) && condition->type == GPUC_BOOL);
    if (condition->value.bits && condition->op != IR_CONSTANT && !condition->is_guard) {
        condition->is_guard = true;
        PUSH(program->job, program->guards, condition);
    }
    return condition->value.bits;
}

bool ir_decide(ir_program *program, ir_node *condition) {
    return ir_assume(program, condition) || !ir_assume(program, ir_unary(program, IR_NOT, condition));
}

bool ir_exceeds(ir_program *program, ir_node *count, int64_t limit) {
    return !ir_decide(program, ir_with(program, IR_LE, ir_wide(program, count), limit));
}

int64_t ir_decide_value(ir_program *program, ir_node *integer) {
    ir_assume(program, ir_binary(program, IR_EQ, integer, ir_constant(program, integer->type, integer->value)));
    return integer->value.integer;
}

// ---- Memory and effects

ir_array *ir_new_array(ir_program *program, ir_array_kind kind, const char *name, gpuc_dtype dtype, ir_list sizes) {
    ir_array *array = NEW(program->job, ir_array);
    *array = (ir_array){.kind = kind, .id = program->arrays.count, .name = name, .dtype = dtype};
    array->sizes = ir_new_list(program, sizes.count);
    array->strides = ir_new_list(program, sizes.count);
    array->offset = ir_int(program, 0);
    ir_node *stride = ir_int(program, 1);
    for (int axis = sizes.count - 1; axis >= 0; axis--) {
        array->sizes.items[axis] = sizes.items[axis];
        array->strides.items[axis] = stride;
        stride = ir_binary(program, IR_MUL, stride, sizes.items[axis]);
    }
    PUSH(program->job, program->arrays, array);
    return array;
}

static ir_node *append_in_order(ir_program *program, ir_op op, gpuc_dtype type, ir_list operands, ir_array *array) {
    ir_node *node = ir_new_node(program, op, type, operands);
    node->array = array;
    ir_append(program->current, node);
    return node;
}

static ir_list access_operands(ir_program *program, ir_node *guard, ir_list indexes, ir_node *value) {
    ir_list operands = ir_new_list(program, 1 + indexes.count + (value != NULL));
    operands.items[0] = guard;
    for (int i = 0; i < indexes.count; i++)
        operands.items[1 + i] = indexes.items[i];
    if (value)
        operands.items[1 + indexes.count] = value;
    return operands;
}

// The table's element, if the indexes are constants that fall inside it.
static const scalar *known_element(const ir_array *table, ir_list indexes) {
    int64_t offset = 0;
    for (int axis = 0; axis < indexes.count; axis++) {
        const ir_node *index = indexes.items[axis];
        if (index->op != IR_CONSTANT || index->value.bits >= table->sizes.items[axis]->value.bits)
            return NULL;
        offset += index->value.integer * table->strides.items[axis]->value.integer;
    }
    return &table->contents[offset];
}

ir_node *ir_load(ir_program *program, ir_array *array, gpuc_dtype type, ir_node *guard, ir_list indexes) {
    if (ir_is(guard, false))
        return ir_number(program, type, 0);
    bool is_known = array->kind == ARRAY_TABLE && !program->has_addresses && ir_is(guard, true);
    const scalar *known = is_known ? known_element(array, indexes) : NULL;
    if (known)
        return ir_constant(program, type, *known);
    ir_list operands = access_operands(program, guard, indexes, NULL);
    if (ir_array_changes(array))
        return append_in_order(program, IR_READ, type, operands, array);
    return share(program, (ir_node){.op = IR_LOAD, .type = type, .operands = operands, .array = array});
}

void ir_store(ir_program *program, ir_array *array, ir_node *guard, ir_list indexes, ir_node *value) {
    if (!ir_is(guard, false))
        append_in_order(program, IR_STORE, GPUC_DTYPE_AUTO, access_operands(program, guard, indexes, value), array);
}

// The outputs of a tile may all ask for the same.
void ir_prefetch(ir_program *program, ir_array *array, ir_list indexes, ir_node *distance) {
    ir_node wanted = {.op = IR_PREFETCH, .array = array};
    wanted.operands = access_operands(program, ir_bool(program, true), indexes, distance);
    IR_EACH (node, program->current)
        if (are_equal(node, &wanted))
            return;
    append_in_order(program, IR_PREFETCH, GPUC_DTYPE_AUTO, wanted.operands, array);
}

void ir_fault(ir_program *program, int site, ir_node *failed, ir_node *thread, ir_node *index, ir_node *size) {
    ir_node *operands[] = {failed, thread, index, size};
    if (!ir_is(failed, false))
        append_in_order(program, IR_FAULT, GPUC_DTYPE_AUTO, (ir_list){operands, 4, 4}, NULL)->number = site;
}

ir_node *ir_atomic(ir_program *program, ir_array *array, ir_op op, ir_node *guard, ir_list indexes, ir_node *value,
                   ir_node *old) {
    if (ir_is(guard, false))
        return ir_number(program, value->type, 0);
    ir_list operands = ir_join(program, access_operands(program, guard, indexes, value), ir_list_of(program, old));
    ir_node *atomic = append_in_order(program, IR_ATOMIC, value->type, operands, array);
    atomic->number = (int)op;
    return atomic;
}

void ir_print_words(ir_program *program, int site, ir_list thread_and_words) {
    append_in_order(program, IR_PRINT, GPUC_DTYPE_AUTO, thread_and_words, NULL)->number = site;
}

ir_node *ir_call_native(ir_program *program, int number, gpuc_dtype type, ir_list numbers) {
    return share(program, (ir_node){.op = IR_NATIVE, .type = type, .number = number, .operands = numbers});
}

ir_node *ir_across_subgroup(ir_program *program, ir_op op, ir_op combines, ir_list operands) {
    ir_node *node = append_in_order(program, op, operands.items[0]->type, operands, NULL);
    node->number = (int)combines;
    return node;
}

int ir_new_matrix(ir_program *program, matrix_role role, bool is_transposed) {
    PUSH(program->job, program->matrices, (ir_matrix){role, is_transposed});
    return program->matrices.count - 1;
}

void ir_move_matrix(ir_program *program, ir_op op, int matrix, ir_array *array, ir_list indexes) {
    ir_list operands = access_operands(program, ir_bool(program, true), indexes, NULL);
    append_in_order(program, op, GPUC_DTYPE_AUTO, operands, array)->number = matrix;
}

void ir_multiply_matrices(ir_program *program, int sum, int left, int right) {
    ir_node *operands[] = {ir_int(program, left), ir_int(program, right)};
    append_in_order(program, IR_MATRIX_MULTIPLY, GPUC_DTYPE_AUTO, (ir_list){operands, 2, 2}, NULL)->number = sum;
}

ir_node *ir_proof(ir_program *program) {
    return append_in_order(program, IR_PROOF, GPUC_BOOL, (ir_list){0}, NULL);
}

void ir_barrier(ir_program *program) {
    append_in_order(program, IR_BARRIER, GPUC_DTYPE_AUTO, (ir_list){0}, NULL);
}

ir_node *ir_across_lanes(ir_program *program, ir_op op, ir_node *value, ir_node *distance) {
    ir_list operands = {.items = (ir_node *[]){value, distance}, .count = distance ? 2 : 1};
    return append_in_order(program, op, value->type, operands, NULL);
}

int ir_new_site(ir_program *program, gpuc_status status, position at, const char *subject) {
    PUSH(program->job, program->sites, (ir_site){status, at, subject});
    return program->sites.count - 1;
}
