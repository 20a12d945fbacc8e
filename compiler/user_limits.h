// The limits on what a user can ask of the compiler. docs/limits-and-errors.md states them; keep the two in step.
#ifndef COMPILER_USER_LIMITS_H
#define COMPILER_USER_LIMITS_H

enum {
    MAX_SOURCE_BYTES = 1 << 20,
    MAX_ADDED_BYTES = 16 << 20, // in all the sources that are added to one context
    MAX_ERRORS = 20,
    MAX_PARAMETERS = 64,
    MAX_CONSTANTS = 64,
    MAX_RESULTS = 16,       // of one call: the kernel's own, and those of its map
    MAX_PRINTED_WORDS = 64, // in one print; a 64-bit number takes two

    // The parser, the checker and lowering all recurse, so these two bound their use of the stack.
    MAX_NESTING = 256,     // statements and brackets inside one another
    MAX_TREE_DEPTH = 1000, // the same once helpers are inlined, counting each operator of a chain

    MAX_CONTROL_DEPTH = 64, // loops, and branches around loops, asserts or large local arrays, inside one another

    MAX_INLINED_SIZE = 1000000, // terms and statements once helpers are inlined
    MAX_INSTRUCTIONS = 100000,  // in one launch, before unrolling and tiling
    MAX_LOCAL_ELEMENTS = 16384, // in one local array
    MAX_RETURNED_ELEMENTS = 1024,
    MAX_ELEMENTS = 0x7FFFFFFF, // in one tensor, because kernels index with int
};

#endif
