// The fixed text that shaders draw on: extensions, and functions for what GLSL lacks or a driver may get wrong.
#include "compiler/emit/glsl_writer.h"

// The quotient's error, which fma() gives exactly, corrects it. The correction is of no use to a zero, an infinity or
// NaN. Division may go by way of a reciprocal, so a divisor is first kept from making that a denormal.
#define DIVIDE(type, suffix, huge)                                                                    \
    type " divide(" type " a, " type " b) {\n"                                                        \
         "    precise " type " scale = abs(b) > " huge suffix " ? 0.25" suffix " : 1.0" suffix ";\n"  \
         "    precise " type " dividend = a * scale, divisor = b * scale;\n"                          \
         "    precise " type " quotient = dividend / divisor;\n"                                      \
         "    precise " type " error = fma(-quotient, divisor, dividend);\n"                          \
         "    precise " type " corrected = quotient + error / divisor;\n"                             \
         "    return mix(corrected, quotient, error == 0 || isnan(corrected) || isinf(corrected));\n" \
         "}\n"

static const char *const texts[NEED_COUNT] = {
    [NEED_LONG] = "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require\n",
    [NEED_8_BIT_STORAGE] = "#extension GL_EXT_shader_8bit_storage : require\n",
    [NEED_16_BIT_STORAGE] = "#extension GL_EXT_shader_16bit_storage : require\n",
    [NEED_ADDRESSES] = "#extension GL_EXT_buffer_reference : require\n"
                       "#extension GL_EXT_buffer_reference_uvec2 : require\n",
    [NEED_LOOP_ATTRIBUTES] = "#extension GL_EXT_control_flow_attributes : require\n",
    [NEED_FLOAT_ATOMICS] = "#extension GL_EXT_shader_atomic_float : require\n",
    [NEED_SUBGROUPS] = "#extension GL_KHR_shader_subgroup_arithmetic : require\n"
                       "#extension GL_KHR_shader_subgroup_shuffle : require\n",
    [NEED_MATRICES] = "#extension GL_KHR_cooperative_matrix : require\n"
                      "#extension GL_KHR_memory_scope_semantics : require\n"
                      "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require\n",
    [NEED_INTRINSICS] = "#extension GL_EXT_spirv_intrinsics : require\n",
    [NEED_SPECIAL_FLOATS] =
        "\n"
        "// SignedZeroInfNanPreserve\n"
        "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [4466], 4461, 32);\n",

    // A fault is kept until the shader ends, as a driver is slow to compile atomics at each place that may have one.
    [NEED_FAULT] = "ivec4 first_fault = ivec4(-1);\n"
                   "\n"
                   "void fault(int site, int thread, int index, int size) {\n"
                   "    if (uint(thread) < uint(first_fault.y))\n"
                   "        first_fault = ivec4(site, thread, index, size);\n"
                   "}\n"
                   "\n"
                   "void report_fault() {\n"
                   "    uint earliness = ~uint(first_fault.y);\n"
                   "    if (earliness != 0u && atomicMax(faults.earliest, earliness) < earliness) {\n"
                   "        uint entry = atomicAdd(faults.count, 1u);\n"
                   "        if (entry < uint(faults.entries.length()))\n"
                   "            faults.entries[entry] = first_fault;\n"
                   "    }\n"
                   "}\n",

    [NEED_ADVANCE] = "uvec2 advance(uvec2 address, int units, uint unit_bytes) {\n"
                     "    uint high, low, carry;\n"
                     "    umulExtended(uint(units), unit_bytes, high, low);\n"
                     "    low = uaddCarry(address.x, low, carry);\n"
                     "    return uvec2(low, address.y + high + carry);\n"
                     "}\n",

    // Despite `precise`, a driver may take int(float(x)) or double(float(x)) for x. It cannot where a number is
    // involved that it does not know.
    [NEED_OPAQUE_ONE] = "float opaque_one() {\n"
                        "    return float(1u + (first_group >> 31));\n"
                        "}\n",

    // Likewise it may take x + 0.0 for x, and x * 0.0 or x / 0.0 for 0.0. These hide a number, and change no bit of it.
    [NEED_OPAQUE_FLOATS] = "float opaque(float x) {\n"
                           "    return uintBitsToFloat(floatBitsToUint(x) | first_group >> 31);\n"
                           "}\n",
    [NEED_OPAQUE_DOUBLES] = "double opaque(double x) {\n"
                            "    return packDouble2x32(unpackDouble2x32(x) | first_group >> 31);\n"
                            "}\n",

    [NEED_DIVIDE_FLOATS] = DIVIDE("float", "", "8e37"),
    [NEED_DIVIDE_DOUBLES] = DIVIDE("double", "lf", "4e307"),

    // With vectors wider than the processor's, lavapipe's trunc() and roundEven() take any double past 2^24 to be
    // whole.
    [NEED_ROUND_DOUBLES] =
        "double with_sign_of(double magnitude, double x) {\n"
        "    return packDouble2x32(unpackDouble2x32(magnitude) | (unpackDouble2x32(x) & uvec2(0u, 0x80000000u)));\n"
        "}\n"
        "\n"
        "double nearest_whole(double x) {\n"
        "    precise double below = floor(x), rest = x - below, halved = below * 0.5lf;\n"
        "    return rest > 0.5lf || (rest == 0.5lf && floor(halved) != halved) ? ceil(x) : below;\n"
        "}\n",

    // A driver's own conversions may flush a half's denormals, which are ordinary numbers to a float.
    [NEED_FROM_HALF] =
        "float from_half(uint bits) {\n"
        "    uint magnitude = bits & 0x7fffu;\n"
        "    uint normal = (magnitude << 13) + (magnitude < 0x7c00u ? 0x38000000u : 0x70000000u);\n"
        "    uint denormal = floatBitsToUint(float(magnitude) * (1.0 / 16777216.0));\n"
        "    return uintBitsToFloat((bits & 0x8000u) << 16 | (magnitude < 0x400u ? denormal : normal));\n"
        "}\n",

    [NEED_TO_HALF] =
        "uint to_half(float value) {\n"
        "    uint bits = floatBitsToUint(value), magnitude = bits & 0x7fffffffu;\n"
        "    uint normal = min((magnitude - 0x38000000u) >> 13, magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u);\n"
        "    uint denormal = uint(uintBitsToFloat(min(magnitude, 0x38800000u)) * 16777216.0);\n"
        "    return (bits >> 16 & 0x8000u) | (magnitude < 0x38800000u ? denormal : normal);\n"
        "}\n",

    [NEED_TO_BFLOAT16] = "uint to_bfloat16(float value) {\n"
                         "    return floatBitsToUint(value) >> 16 | (isnan(value) ? 0x40u : 0u);\n"
                         "}\n",

    // These round to nearest even. The lowest bit of a 32-bit significand stands for all the bits that did not fit.
    [NEED_FROM_DOUBLE] =
        "float from_double(uvec2 words) {\n"
        "    uint significand = 0x80000000u | words.y << 11 | words.x >> 21 | uint(words.x << 11 != 0u);\n"
        "    uint rounded = (significand >> 8) + uint((significand & 0xffu) + (significand >> 8 & 1u) > 0x80u);\n"
        "    int exponent = int(words.y >> 20 & 0x7ffu) - 1023;\n"
        "    uint magnitude = min((uint(clamp(exponent, -126, 128) + 126) << 23) + rounded, 0x7f800000u);\n"
        "    magnitude = mix(magnitude, 0u, exponent < -126);\n"
        "    magnitude = mix(magnitude, 0x7fc00000u, exponent == 1024 && significand != 0x80000000u);\n"
        "    return uintBitsToFloat((words.y & 0x80000000u) | magnitude);\n"
        "}\n",

    // Some drivers round twice in converting a large uint. Its two halves convert exactly, and their sum rounds once.
    [NEED_FROM_ULONG] =
        "float from_ulong(uvec2 words) {\n"
        "    int zeros = 31 - findMSB(words.y | 1u);\n"
        "    uint significand = words.y << zeros | words.x >> 1 >> (31 - zeros) | uint(words.x << zeros != 0u);\n"
        "    significand = mix(significand, words.x, words.y == 0u);\n"
        "    precise float rounded = float(significand >> 16) * 65536.0 + float(significand & 0xffffu);\n"
        "    return rounded * intBitsToFloat((127 + mix(32 - zeros, 0, words.y == 0u)) << 23);\n"
        "}\n",

    [NEED_FROM_LONG] = "float from_long(uvec2 words) {\n"
                       "    uvec2 negated = uvec2(-words.x, ~words.y + uint(words.x == 0u));\n"
                       "    bool is_negative = int(words.y) < 0;\n"
                       "    return from_ulong(mix(words, negated, bvec2(is_negative))) * (is_negative ? -1.0 : 1.0);\n"
                       "}\n",
};

void glsl_write_needs(glsl_writer *self, glsl_need first, glsl_need end) {
    for (glsl_need need = first; need < end; need++)
        if (self->needs[need])
            text_format(&self->job->scratch, "%s%s", need >= NEED_FIRST_FUNCTION ? "\n" : "", texts[need]);
}
