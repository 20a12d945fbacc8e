// Lowers assertions, prints, random numbers and colours.
#include "compiler/lower/lowerer.h"

void lower_assertion(lowerer *self, const term *source) {
    ir_program *program = self->program;
    ir_node *failed = ir_unary(program, IR_NOT, operand_number(self, source, 0));
    int site = ir_new_site(program, GPUC_ERROR_ASSERTION, program->at, source->message);
    ir_fault(program, site, failed, self->thread_number, ir_int(program, 0), ir_int(program, 0));
}

// `format` is as print_format.h says.
void print_numbers(lowerer *self, const char *format, ir_list numbers) {
    ir_program *program = self->program;
    ir_list operands = ir_list_of(program, self->thread_number);
    for (int i = 0; i < numbers.count; i++) {
        ir_node *bits = numbers.items[i];
        bool is_wide = dtypes[bits->type].size == 8;
        if (dtype_is_float(bits->type))
            bits = ir_compute(program, IR_BITCAST, is_wide ? GPUC_U64 : GPUC_U32, bits, NULL, NULL);
        PUSH(self->job, operands, ir_convert(program, GPUC_U32, bits));
        if (is_wide)
            PUSH(self->job, operands, ir_convert(program, GPUC_U32, ir_with(program, IR_SHR, bits, 32)));
    }
    if (operands.count - 1 > MAX_PRINTED_WORDS)
        job_refuse(self->job, GPUC_ERROR_COMPILE, program->at, "this prints more than the limit of %d numbers at once",
                   MAX_PRINTED_WORDS);
    ir_print_words(program, ir_new_site(program, GPUC_OK, program->at, format), operands);
}

void lower_print(lowerer *self, const term *source) {
    ir_list numbers = ir_new_list(self->program, source->operands.count);
    for (int i = 0; i < numbers.count; i++)
        numbers.items[i] = operand_number(self, source, i);
    print_numbers(self, source->message, numbers);
}

ir_node *draw_random(lowerer *self) {
    ir_program *program = self->program;
    ir_node *drawn = self->drawn.cells->held;
    set_cell(self, self->drawn.cells, ir_with(program, IR_ADD, drawn, 1));
    ir_node *arguments[] = {self->random_key[0], self->random_key[1],
                            ir_convert(program, GPUC_U32, self->thread_number), ir_convert(program, GPUC_U32, drawn)};
    return call_service(self, SERVICE_RANDOM, arguments);
}

// A colour that is given no alpha is opaque.
void lower_color(lowerer *self, const term *source) {
    value color = {.parts[3] = ir_number(self->program, GPUC_F32, 1)};
    for (int i = 0; i < source->operands.count; i++) {
        value given = operand_value(self, source, i);
        for (int j = 0; j < given.width; j++)
            color.parts[color.width++] = given.parts[j];
    }
    color.width = 4;
    write_place(self, &self->color, color);
}
