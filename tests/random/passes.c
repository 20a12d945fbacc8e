// The linker sends the compiler's calls of ir_verify(), which follow each pass, through here.
#include "tests/random/passes.h"

#include "compiler/ir/ir.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_PASSES = 64
};

typedef struct tally {
    const char *pass;
    bool has_changed;
    int kernels, programs;
} tally;

static tally tallies[MOST_PASSES];
static uint64_t last_fingerprint;

static tally *tally_of(const char *pass) {
    tally *found = tallies;
    while (found->pass && strcmp(found->pass, pass) != 0 && found < tallies + MOST_PASSES - 2)
        found++;
    found->pass = pass;
    return found;
}

// It ignores the order and the numbering of nodes, which a plain copy may change. A copy that the builder simplifies
// still counts as a change.
static uint64_t fingerprint_of(const ir_program *program) {
    uint64_t sum = 0;
    for (int i = 0; i < program->launches.count; i++) {
        IR_WALK (node, program->launches.items[i]) {
            uint64_t hash = (uint64_t)node->op << 8 | (uint64_t)node->region->depth;
            for (int j = 0; j < node->operands.count; j++)
                hash += (uint64_t)(ir_operand(node, j)->op + 1) << 16;
            hash *= UINT64_C(0x9e3779b97f4a7c15);
            sum += hash ^ hash >> 29;
        }
        sum += (uint64_t)program->launches.items[i]->operands.count + program->launches.items[i]->control->tag;
    }
    return sum;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void __real_ir_verify(ir_program *program, const char *stage);

void __wrap_ir_verify(ir_program *program, const char *stage) {
    uint64_t fingerprint = fingerprint_of(program);
    if (strcmp(stage, "lowering") != 0)
        tally_of(stage)->has_changed |= fingerprint != last_fingerprint;
    last_fingerprint = fingerprint;
    __real_ir_verify(program, stage);
}
// NOLINTEND(bugprone-reserved-identifier)

void forget_changes(void) {
    for (tally *next = tallies; next->pass; next++)
        next->has_changed = false;
}

bool was_changed_by(const char *pass) {
    return tally_of(pass)->has_changed;
}

void count_changes(int programs) {
    for (tally *next = tallies; next->pass; next++) {
        next->kernels += next->has_changed;
        next->programs += next->has_changed * programs;
    }
}

void print_change_counts(void) {
    for (const tally *next = tallies; next->pass; next++)
        printf("  changed by %-27s %8d %8d\n", next->pass, next->programs, next->kernels);
}
