// Cooperative matrices in GLSL. The shared arrays that they move through are declared as vectors of four words.
#include "compiler/emit/glsl_writer.h"

static const char *type_of(glsl_writer *self, matrix_role role) {
    static const char *const uses[] = {[MATRIX_LEFT] = "A", [MATRIX_RIGHT] = "B", [MATRIX_SUM] = "Accumulator"};
    const target *limits = self->program->target;
    return job_format(self->job, "coopmat<%s, gl_ScopeSubgroup, %u, %u, gl_MatrixUse%s>",
                      role == MATRIX_SUM ? "float" : "float16_t",
                      role == MATRIX_RIGHT ? limits->matrix_depth : limits->matrix_rows,
                      role == MATRIX_LEFT ? limits->matrix_depth : limits->matrix_columns, uses[role]);
}

void glsl_declare_matrices(glsl_writer *self) {
    bool *is_declared = NEW_ARRAY(self->job, bool, self->program->matrices.count);
    IR_WALK (node, self->launch->grid) {
        if ((node->op != IR_MATRIX_LOAD && node->op != IR_MATRIX_STORE) || is_declared[node->number])
            continue;
        is_declared[node->number] = self->needs[NEED_MATRICES] = true;
        matrix_role role = self->program->matrices.items[node->number].role;
        const char *type = type_of(self, role);
        glsl_line(self, "%s m%d%s;", type, node->number,
                  role == MATRIX_SUM ? job_format(self->job, " = %s(0.0)", type) : "");
    }
}

void glsl_matrix_operation(glsl_writer *self, const ir_node *node) {
    if (node->op == IR_MATRIX_MULTIPLY) {
        glsl_line(self, "m%d = coopMatMulAdd(m%s, m%s, m%d);", node->number, glsl_operand(self, node, 0),
                  glsl_operand(self, node, 1), node->number);
        return;
    }
    glsl_line(self, "coopMat%s(m%d, %s, uint(%s) / 4u, uint(%s) / 4u, gl_CooperativeMatrixLayout%sMajor);",
              node->op == IR_MATRIX_LOAD ? "Load" : "Store", node->number, self->arrays[node->array->id].name,
              glsl_operand(self, node, 1), glsl_value(self, node->array->strides.items[0]),
              self->program->matrices.items[node->number].is_transposed ? "Column" : "Row");
}
