// GPU.js's convention for images: the bottom row comes first, and a pixel is four numbers from 0 to 1.
#include "compiler/lower/numbers.h"

bool sees_image(const lowerer *self, int which_input) {
    return self->checked->kernel->source->is_script && self->signature->inputs[which_input].is_image;
}

ir_node *count_from_bottom(ir_program *program, ir_node *row, ir_node *height) {
    return ir_binary(program, IR_SUB, ir_with(program, IR_SUB, height, 1), row);
}

// `channels` is one pixel of an image. Outside the image all four numbers are 0.
place pixel_at(lowerer *self, place channels) {
    ir_program *program = self->program;
    int count = (int)ir_decide_value(program, place_sizes(self, &channels).items[0]);
    gpuc_dtype dtype = channels.array->dtype;
    channels.is_image = false;
    ir_list levels = read_elements(self, channels);
    ir_node *full = ir_number(program, GPUC_F32, dtype == GPUC_U16 ? UINT16_MAX : dtype == GPUC_BOOL ? 1 : UINT8_MAX);
    place pixel = place_in_cells(self, channels.name, (type){.width = 1}, ir_list_of(program, ir_int(program, 4)));
    pixel.cells[3].held = ir_convert(program, GPUC_F32, channels.inside);
    for (int i = 0; i < 3 + (count % 2 == 0); i++) {
        int channel = i == 3 ? count - 1 : count >= 3 ? i : 0;
        ir_node *level = real_of(self, number_of(levels.items[channel]), GPUC_F32);
        pixel.cells[i].held = dtype_is_float(dtype) ? level : ir_binary(program, IR_DIV, level, full);
    }
    return pixel;
}
