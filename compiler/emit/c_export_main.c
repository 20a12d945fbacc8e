// An exported file's main(), which is a table of the arguments for compiler/standalone/program.h to read and print.
#include "compiler/emit/c_exporter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    COLUMNS = 90, // of numbers on a line
    SHORT_DIGITS = 6,
};

static const char *element_text(compile_job *job, gpuc_dtype dtype, scalar number) {
    if (!dtype_is_float(dtype))
        return job_format(job, dtype == GPUC_U64 ? "%" PRIu64 : "%" PRId64, number.integer);
    const char *brief = job_format(job, "%.*g", SHORT_DIGITS, number.real);
    scalar read_back = scalar_convert((scalar){.real = parse_portably(brief)}, GPUC_F64, dtype);
    return read_back.real == number.real ? brief : job_format(job, "%.*g", dtype == GPUC_F64 ? 17 : 9, number.real);
}

// A string of the numbers, in lines.
static void write_sample(compile_job *job, const exported_parameter *parameter) {
    text *out = &job->scratch;
    int64_t count = 1;
    for (int axis = 0; axis < parameter->shape.rank; axis++)
        count *= parameter->shape.sizes[axis];
    size_t size = (size_t)dtypes[parameter->dtype].size;
    size_t line_start = out->length;
    text_add(out, "\"");
    for (int64_t i = 0; i < count; i++) {
        if (out->length - line_start > COLUMNS) {
            line_start = out->length;
            text_add(out, "\"\n         \"");
        }
        uint64_t bits = 0;
        memcpy(&bits, (const char *)parameter->sample + (size_t)i * size, size);
        text_format(out, "%s%s", element_text(job, parameter->dtype, scalar_decode(bits, parameter->dtype)),
                    i + 1 < count ? ", " : "");
    }
    text_add(out, "\"");
}

static void write_row(compile_job *job, const exported_parameter *parameter) {
    text *out = &job->scratch;
    const char *roles = !parameter->is_written ? "READ" : parameter->is_read ? "READ | WRITTEN" : "WRITTEN";
    text_format(out, "        {%s, \"%s\", %d, %s, %d, {", export_string(job, parameter->name),
                c_type(parameter->dtype), dtypes[parameter->dtype].size, roles, parameter->shape.rank);
    for (int axis = 0; axis < parameter->shape.rank; axis++)
        text_format(out, "%s%" PRId64, axis > 0 ? ", " : "", parameter->shape.sizes[axis]);
    text_add(out, parameter->shape.rank > 0 ? "}, " : "0}, ");
    if (parameter->sample)
        write_sample(job, parameter);
    else
        text_add(out, "NULL");
    text_add(out, ", NULL},\n");
}

const char *export_main(exporter *self) {
    text *out = &self->job->scratch;
    int count = self->parameters.count;
    text_add(out, "int main(int count, char **words) {\n    argument all[] = {\n");
    for (int i = 0; i < count; i++)
        write_row(self->job, &self->parameters.items[i]);
    text_format(out, "    };\n    read_arguments(all, %d, words + (count > 0));\n", count);
    text_format(out, "    const char *error = %s(", self->name);
    for (int i = 0; i < count; i++) {
        const exported_parameter *parameter = &self->parameters.items[i];
        text_format(out, "%s%s(%s *)all[%d].data", i > 0 ? ", " : "", parameter->is_number ? "*" : "",
                    export_type(parameter), i);
    }
    text_format(out, ");\n    return finish(all, %d, error);\n}\n", count);
    return job_take_scratch(self->job);
}
