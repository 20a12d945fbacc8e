// Types, literals, names and computations in GLSL.
#include "compiler/emit/glsl_writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct glsl_type_info {
    const char *name, *suffix;
    const char *from_words;            // a call, less its parentheses; see glsl_from_words()
    const char *from_float, *to_float; // bit casts, for an integer type
} glsl_type_info;

// clang-format off
static const glsl_type_info types[DTYPE_COUNT] = {
    [GPUC_F32]  = {"float",    "",   "uintBitsToFloat", NULL,                 NULL},
    [GPUC_F64]  = {"double",   "lf", "packDouble2x32",  NULL,                 NULL},
    [GPUC_I32]  = {"int",      "",   "int",             "floatBitsToInt",     "intBitsToFloat"},
    [GPUC_U32]  = {"uint",     "u",  "uint",            "floatBitsToUint",    "uintBitsToFloat"},
    [GPUC_I64]  = {"int64_t",  "l",  "packUint2x32",    "doubleBitsToInt64",  "int64BitsToDouble"},
    [GPUC_U64]  = {"uint64_t", "ul", "packUint2x32",    "doubleBitsToUint64", "uint64BitsToDouble"},
    [GPUC_BOOL] = {"bool",     "",   "bool",            NULL,                 NULL},
};
// clang-format on

void glsl_line(glsl_writer *self, const char *format, ...) {
    text *out = &self->job->scratch;
    for (int level = 0; level < self->indent; level++)
        text_add(out, "    ");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(out, format, arguments);
    va_end(arguments);
    text_add(out, "\n");
}

const char *glsl_type(glsl_writer *self, gpuc_dtype type) {
    REQUIRE(self->job, types[type].name);
    self->needs[NEED_LONG] |= type == GPUC_I64 || type == GPUC_U64;
    return types[type].name;
}

const char *glsl_vector_type(glsl_writer *self, gpuc_dtype type, int width) {
    const char *scalar_name = glsl_type(self, type);
    return width == 1 ? scalar_name : job_format(self->job, "%.*svec%d", type != GPUC_F32, scalar_name, width);
}

// `precise` stops a driver from reassociating or fusing, which only the scheduler may do.
void glsl_declare(glsl_writer *self, gpuc_dtype type, const char *name, const char *initial) {
    glsl_line(self, "%s%s %s%s%s;", dtype_is_float(type) ? "precise " : "", glsl_type(self, type), name,
              initial ? " = " : "", initial ? initial : "");
}

const char *glsl_from_words(glsl_writer *self, gpuc_dtype type, const char *words) {
    const char *value = job_format(self->job, "%s(%s)", types[type].from_words, words);
    return type == GPUC_I64 ? job_format(self->job, "%s(%s)", glsl_type(self, type), value) : value;
}

// ---- Literals

// Infinities and NaN have no digits, and a GLSL compiler may lose a denormal or the sign of a zero.
bool glsl_literal_is_constant(gpuc_dtype type, scalar value) {
    if (!dtype_is_float(type) || value.bits == 0)
        return true;
    return type == GPUC_F32 ? isnormal((float)value.real) : isnormal(value.real);
}

static const char *float_bits(glsl_writer *self, gpuc_dtype type, scalar value) {
    uint64_t bits = scalar_encode(value, type);
    const char *words = job_format(self->job, "0x%08" PRIx32 "u", (uint32_t)bits);
    if (type == GPUC_F64)
        words = job_format(self->job, "uvec2(%s, 0x%08" PRIx32 "u)", words, (uint32_t)(bits >> 32));
    return glsl_from_words(self, type, words);
}

// Adds digits until they read back as the same number.
static const char *float_digits(glsl_writer *self, gpuc_dtype type, scalar value) {
    const char *digits;
    int precision = type == GPUC_F32 ? 6 : 15;
    do
        digits = job_format(self->job, "%.*g", precision++, value.real);
    while (scalar_convert((scalar){.real = parse_portably(digits)}, GPUC_F64, type).real != value.real &&
           precision <= 17);
    return job_format(self->job, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", types[type].suffix);
}

const char *glsl_literal(glsl_writer *self, gpuc_dtype type, scalar value) {
    const char *name = glsl_type(self, type);
    const char *suffix = types[type].suffix;
    if (type == GPUC_BOOL)
        return value.bits ? "true" : "false";
    if (dtype_is_float(type))
        return glsl_literal_is_constant(type, value) ? float_digits(self, type, value) : float_bits(self, type, value);
    if (!dtype_is_signed(type))
        return job_format(self->job, "%" PRIu64 "%s", value.bits, suffix);
    if (value.integer == scalar_lowest(type).integer) // its magnitude is not a literal of its type
        return job_format(self->job, "%s(0x%" PRIx64 "u%s)", name, scalar_encode(value, type), suffix);
    return job_format(self->job, "%" PRId64 "%s", value.integer, suffix);
}

// ---- Values

// A loop's results are what its carried variables are left holding.
const char *glsl_value(glsl_writer *self, const ir_node *node) {
    if (node->op == IR_CONSTANT)
        return glsl_literal(self, node->type, node->value);
    if (node->op == IR_RESULT && ir_is_loop(ir_operand(node, 0)))
        node = ir_operand(node, 0)->control->carried.items[node->number];
    return job_format(self->job, "%c%d", ir_on_host(node) ? 'h' : 'v', node->id);
}

const char *glsl_operand(glsl_writer *self, const ir_node *node, int which) {
    return glsl_value(self, ir_operand(node, which));
}

static const char *pattern_for(glsl_writer *self, const ir_node *node) {
    gpuc_dtype first = ir_operand(node, 0)->type;
    if (node->op == IR_BITCAST)
        return job_format(self->job, "%s($0)",
                          dtype_is_float(first) ? types[node->type].from_float : types[first].to_float);
    if (node->op == IR_DIV && dtype_is_float(first) && !(self->program->target->features & TARGET_EXACT_DIVISION)) {
        self->needs[first == GPUC_F32 ? NEED_DIVIDE_FLOATS : NEED_DIVIDE_DOUBLES] = true;
        return "divide($0, $1)";
    }
    if ((node->op == IR_TRUNC || node->op == IR_RINT) && first == GPUC_F64) {
        self->needs[NEED_ROUND_DOUBLES] = true;
        return node->op == IR_TRUNC ? "with_sign_of(floor(abs($0)), $0)" : "with_sign_of(nearest_whole(abs($0)), $0)";
    }
    if (node->op == IR_CONVERT && dtype_is_float(first) && node->type != GPUC_F32) {
        self->needs[NEED_OPAQUE_ONE] = true;
        return "$t($0 * opaque_one())";
    }
    const ir_op_info *info = &ir_ops[node->op];
    return first == GPUC_BOOL ? info->glsl_bool : dtype_is_float(first) ? info->glsl_float : info->glsl_integer;
}

static bool is_zero_in_arithmetic(const ir_node *node, const ir_node *operand) {
    bool is_arithmetic = node->op == IR_ADD || node->op == IR_SUB || node->op == IR_MUL || node->op == IR_DIV;
    return is_arithmetic && dtype_is_float(node->type) && operand->op == IR_CONSTANT && operand->value.bits == 0;
}

// A driver may find a zero where the compiler sees none, as in x ^ x, and then take a quotient to be anything it likes.
static bool may_be_zero_in_quotient(const ir_node *node, const ir_node *operand) {
    if (node->op != IR_DIV || !dtype_is_float(node->type) || operand->op == IR_CONSTANT)
        return false;
    const ir_node *divisor = ir_operand(node, 1);
    return divisor->op != IR_CONSTANT || divisor->value.real == 0;
}

static const char *with_zero_hidden(glsl_writer *self, const ir_node *node, int which) {
    const ir_node *operand = ir_operand(node, which);
    const char *written = glsl_operand(self, node, which);
    if (!is_zero_in_arithmetic(node, operand) && !may_be_zero_in_quotient(node, operand))
        return written;
    self->needs[operand->type == GPUC_F32 ? NEED_OPAQUE_FLOATS : NEED_OPAQUE_DOUBLES] = true;
    return job_format(self->job, "opaque(%s)", written);
}

static const char *placeholder(glsl_writer *self, const ir_node *node, const char *const *operands, char letter) {
    if (letter == 't')
        return glsl_type(self, node->type);
    if (letter == 'u')
        return glsl_type(self, dtypes[ir_operand(node, 0)->type].size == 8 ? GPUC_U64 : GPUC_U32);
    return operands[letter - '0'];
}

// Operands are only ever names, literals or calls, so a pattern needs no parentheses around them.
const char *glsl_fill(glsl_writer *self, const char *pattern, const ir_node *node, const char *const *operands) {
    REQUIRE(self->job, pattern);
    const char *written = "";
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2)
        written = job_format(self->job, "%s%.*s%s", written, (int)(mark - pattern), pattern,
                             placeholder(self, node, operands, mark[1]));
    return *pattern ? job_format(self->job, "%s%s", written, pattern) : written;
}

const char *glsl_computation(glsl_writer *self, const ir_node *node) {
    const char *operands[3] = {0};
    for (int i = 0; i < node->operands.count; i++)
        operands[i] = with_zero_hidden(self, node, i);
    return glsl_fill(self, pattern_for(self, node), node, operands);
}
