// Calls of users' functions in GLSL.
//
// Their sources come last in the shader, where their macros and overloads cannot touch its own code. That reaches each
// function through a wrapper, which is declared early, takes the components of the arguments and gives a whole vector.
#include "compiler/emit/glsl_source.h"
#include "compiler/emit/glsl_writer.h"

#include <string.h>

enum {
    COMPONENTS = 4
};

struct glsl_native {
    const ir_node *call; // the latest one; NULL if the launch has none
    glsl_source *source; // shared by all that have the same text
};

static int function_of(const ir_node *call) {
    return call->number / COMPONENTS;
}

static glsl_source *source_for(glsl_writer *self, const ir_native *function) {
    for (int i = 0; i < self->program->natives.count; i++)
        if (self->natives[i].source && strcmp(self->program->natives.items[i].glsl, function->glsl) == 0)
            return self->natives[i].source;
    glsl_source *source = glsl_source_read(self->job, function->glsl, function->at.line);
    if (glsl_source_has_double(source) && !target_has_type(self->program->target, GPUC_F64))
        job_refuse(self->job, GPUC_ERROR_UNSUPPORTED, function->at,
                   "the source of '%s' needs the type double, and the device has no 64-bit floats", function->name);
    return source;
}

void glsl_study_natives(glsl_writer *self) {
    self->natives = NEW_ARRAY(self->job, glsl_native, self->program->natives.count);
    IR_WALK (node, self->launch->grid)
        if (node->op == IR_NATIVE && !self->natives[function_of(node)].source)
            self->natives[function_of(node)].source =
                source_for(self, &self->program->natives.items[function_of(node)]);
}

bool glsl_native_loops(const glsl_writer *self, const ir_node *call) {
    return glsl_source_has_loop(self->natives[function_of(call)].source);
}

// ---- Calls

static bool is_same_call(const ir_node *a, const ir_node *b) {
    return a && a->region == b->region &&
           (a->operands.count == 0 ||
            memcmp(a->operands.items, b->operands.items, (size_t)a->operands.count * sizeof(ir_node *)) == 0);
}

// The components of one result are apart in the IR, but come from one call.
const char *glsl_call_native(glsl_writer *self, const ir_node *call) {
    glsl_native *known = &self->natives[function_of(call)];
    int width = self->program->natives.items[function_of(call)].result_width;
    if (!is_same_call(known->call, call)) {
        known->call = call;
        text *out = &self->job->scratch;
        text_format(out, "%*s%s %s_whole = native%d(", 4 * self->indent, "", glsl_vector_type(self, call->type, width),
                    glsl_value(self, call), function_of(call));
        for (int i = 0; i < call->operands.count; i++)
            text_format(out, "%s%s", i > 0 ? ", " : "", glsl_operand(self, call, i));
        text_add(out, ");\n");
    }
    return job_format(self->job, "%s_whole.%c", glsl_value(self, known->call), "xyzw"[call->number % COMPONENTS]);
}

// ---- Wrappers

// Its parameters are named after the function, so that none can hide it.
static void write_heading(glsl_writer *self, int which, const char *name) {
    const ir_node *call = self->natives[which].call;
    text *out = &self->job->scratch;
    text_format(out, "%s native%d(",
                glsl_vector_type(self, call->type, self->program->natives.items[which].result_width), which);
    for (int i = 0; i < call->operands.count; i++)
        text_format(out, "%s%s %s%d", i > 0 ? ", " : "", glsl_type(self, ir_operand(call, i)->type), name, i);
    text_add(out, ")");
}

static void write_wrapper(glsl_writer *self, int which) {
    const ir_native *function = &self->program->natives.items[which];
    const glsl_native *known = &self->natives[which];
    const char *name = glsl_source_name(known->source, function->name);
    const char *stem = job_format(self->job, "%sPart", name);
    text *out = &self->job->scratch;
    write_heading(self, which, stem);
    text_format(out, " {\n    return %s(", name);
    for (int parameter = 0, next = 0; parameter < function->parameter_count; parameter++) {
        int width = function->widths[parameter];
        text_format(out, "%s%s(", parameter > 0 ? ", " : "",
                    glsl_vector_type(self, ir_operand(known->call, next)->type, width));
        for (int i = 0; i < width; i++)
            text_format(out, "%s%s%d", i > 0 ? ", " : "", stem, next++);
        text_add(out, ")");
    }
    text_add(out, ");\n}\n");
}

void glsl_declare_natives(glsl_writer *self) {
    for (int i = 0; i < self->program->natives.count; i++) {
        if (self->natives[i].call) {
            write_heading(self, i, "part");
            text_add(&self->job->scratch, ";\n");
        }
    }
}

void glsl_define_natives(glsl_writer *self) {
    int count = self->program->natives.count;
    for (int first = 0; first < count; first++) {
        glsl_source *source = self->natives[first].source;
        if (!source)
            continue;
        glsl_source_paste(source);
        for (int i = first; i < count; i++) {
            if (self->natives[i].source == source) {
                write_wrapper(self, i);
                self->natives[i].source = NULL;
            }
        }
    }
}
