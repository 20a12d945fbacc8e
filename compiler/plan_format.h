// A plan as bytes, which emit/write_plan.c writes and plan.c reads. Cache keys include the compiler's build id, so the
// format needs no version. Each field is a little-endian word of 4 bytes unless it gives another size.
//
//   plan     checksum:8 of the rest, digest:8 of the call's signature, slot count,
//            [constant:8], [step], [guard],
//            [thread size], [result], [buffer], [launch], [site], warnings
//   step     operation, type, first operand's type, three operands (the first again, past its arity)
//   result   type, is image, [size, stride]
//   buffer   kind, number, bytes
//   launch   groups, work, workgroup size, needs, parameters in buffer, reports faults,
//            [buffer, access], [value, type], code
//   site     status, line, column, subject
//
// [x] is a count and that many of x. Code and strings are a count and that many bytes.
#ifndef COMPILER_PLAN_FORMAT_H
#define COMPILER_PLAN_FORMAT_H

#include <stddef.h>
#include <stdint.h>

enum {
    PLAN_WORD_BYTES = 4,
    PLAN_WIDE_BYTES = 8,
    PLAN_STEP_OPERANDS = 3,
};

uint64_t plan_digest(const void *bytes, size_t size);

#endif
