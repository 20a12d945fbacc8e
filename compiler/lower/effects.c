// Lowers assertions, prints, random numbers and colours.
#include "compiler/lower/numbers.h"

void lower_assertion(lowerer *self, const term *source) {
    ir_program *program = self->program;
    ir_node *failed = ir_unary(program, IR_NOT, operand_number(self, source, 0));
    int site = ir_new_site(program, GPUC_ERROR_ASSERTION, program->at, source->message);
    ir_fault(program, site, failed, self->thread_number, ir_int(program, 0), ir_int(program, 0));
}

// `format` is as print_format.h says.
static void print_numbers(lowerer *self, const char *format, ir_list numbers) {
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

// ---- console.log

typedef struct log_line {
    LIST(char) format;
    ir_list numbers;
} log_line;

static void add_format(lowerer *self, log_line *line, const char *piece, bool is_literal) {
    for (; *piece; piece++) {
        PUSH(self->job, line->format, *piece);
        if (is_literal && *piece == '%')
            PUSH(self->job, line->format, '%');
    }
}

static void add_logged_number(lowerer *self, log_line *line, number logged) {
    static const char *const conversions[] = {[NUMBER_TRUTH] = "%b",
                                              [NUMBER_INT] = "%d",
                                              [NUMBER_WHOLE] = "%w",
                                              [NUMBER_ROUNDED] = "%w",
                                              [NUMBER_FLOAT] = "%v"};
    number_kind kind = logged.kind == NUMBER_MIXED ? NUMBER_FLOAT : logged.kind;
    add_format(self, line, conversions[kind], false);
    add_parts(self, &line->numbers, logged, kind);
}

// An array is shown as far as there is room for it.
static void add_logged(lowerer *self, log_line *line, place logged) {
    ir_program *program = self->program;
    ir_list sizes = place_sizes(self, &logged);
    if (sizes.count == 0) {
        add_logged_number(self, line, number_of(read_place(self, &logged).parts[0]));
        return;
    }
    add_format(self, line, "[", true);
    for (int i = 0; ir_exceeds(program, sizes.items[0], i); i++) {
        add_format(self, line, i > 0 ? ", " : "", true);
        if (line->numbers.count >= MAX_PRINTED_WORDS / 2 || i == MAX_PRINTED_WORDS / 2) {
            add_format(self, line, "...", true);
            break;
        }
        add_logged(self, line, index_place(self, logged, ir_int(program, i), false));
    }
    add_format(self, line, "]", true);
}

void lower_log(lowerer *self, const term *source) {
    log_line line = {0};
    for (int i = 0; i < source->operands.count; i++) {
        const term *piece = source->operands.items[i];
        if (piece->kind == TERM_TEXT)
            add_format(self, &line, piece->message, true);
        else
            add_logged(self, &line, lower_place(self, piece));
    }
    PUSH(self->job, line.format, '\0');
    move_to(self, source->at);
    print_numbers(self, line.format.items, line.numbers);
}

// ---- Random numbers and colours

ir_node *draw_random(lowerer *self) {
    ir_program *program = self->program;
    ir_node *drawn = self->drawn.cells->held;
    set_cell(self, self->drawn.cells, ir_with(program, IR_ADD, drawn, 1));
    ir_node *arguments[] = {self->random_key[0], self->random_key[1],
                            ir_convert(program, GPUC_U32, self->thread_number), ir_convert(program, GPUC_U32, drawn)};
    return call_service(self, SERVICE_RANDOM, arguments).parts[0];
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
