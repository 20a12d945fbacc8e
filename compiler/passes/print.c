// Turns prints into records in the call's buffer of them, as launch.h lays it out, so that no emitter knows of prints.
//
//   print #site thread, a, b
//   =>
//   start = atomic add used, 5; words[start...] = site, thread, 2, a, b if it starts within the capacity
#include "compiler/launch.h"
#include "compiler/passes/features.h"

enum {
    USED = offsetof(launch_prints, used) / sizeof(uint32_t),
    LOST = offsetof(launch_prints, lost) / sizeof(uint32_t),
    FIRST_WORD = offsetof(launch_prints, words) / sizeof(uint32_t),
    ALL_WORDS = sizeof(launch_prints) / sizeof(uint32_t),
};

static ir_node *add_to(ir_program *program, ir_array *prints, int word, ir_node *guard, int amount) {
    ir_node *added = ir_number(program, GPUC_U32, amount);
    return ir_atomic(program, prints, IR_ADD, guard, ir_list_of(program, ir_int(program, word)), added, added);
}

static ir_list record_of(ir_copier *copier, const ir_node *print) {
    ir_program *program = copier->program;
    ir_list record = ir_new_list(program, PRINT_HEADER_WORDS);
    record.items[PRINT_SITE] = ir_number(program, GPUC_U32, print->number);
    record.items[PRINT_THREAD] = ir_convert(program, GPUC_U32, ir_copy_of(copier, ir_operand(print, 0)));
    record.items[PRINT_WORD_COUNT] = ir_number(program, GPUC_U32, print->operands.count - 1);
    for (int i = 1; i < print->operands.count; i++)
        PUSH(program->job, record, ir_copy_of(copier, ir_operand(print, i)));
    return record;
}

// A full buffer's count of words is left alone, or it would wrap round in the end.
static bool rewrite(ir_copier *copier, ir_node *node) {
    if (node->op != IR_PRINT)
        return false;
    ir_program *program = copier->program;
    ir_array *prints = copier->state;
    ir_list record = record_of(copier, node);
    ir_node *used = add_to(program, prints, USED, ir_bool(program, true), 0);
    ir_node *had_room = ir_with(program, IR_LT, used, LAUNCH_PRINT_CAPACITY);
    ir_node *start = add_to(program, prints, USED, had_room, record.count);
    ir_node *is_kept = ir_binary(program, IR_AND, had_room, ir_with(program, IR_LT, start, LAUNCH_PRINT_CAPACITY));
    add_to(program, prints, LOST, ir_unary(program, IR_NOT, is_kept), 1);
    for (int i = 0; i < record.count; i++) {
        ir_node *place = ir_with(program, IR_ADD, ir_convert(program, GPUC_I32, start), FIRST_WORD + i);
        ir_store(program, prints, is_kept, ir_list_of(program, place), record.items[i]);
    }
    return true;
}

void record_prints(ir_program *program) {
    ir_array *prints = NULL;
    for (int i = 0; i < program->launches.count; i++) {
        ir_node **launch = &program->launches.items[i];
        if (!ir_contains(*launch, IR_PRINT))
            continue;
        if (!prints)
            prints = ir_new_array(program, ARRAY_PRINTS, "prints", GPUC_U32,
                                  ir_list_of(program, ir_int(program, ALL_WORDS)));
        *launch = ir_rewrite_launch(program, *launch, rewrite, prints);
    }
}
