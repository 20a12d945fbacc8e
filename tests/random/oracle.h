// What specimens should give, by the system's C compiler and by Node.js. Nothing of gpuc's compiler has a say.
#ifndef TESTS_RANDOM_ORACLE_H
#define TESTS_RANDOM_ORACLE_H

#include "tests/random/specimen.h"

bool oracle_is_installed(bool is_script);

// The results of those specimens that are in one form, one after another, for free(). It is NULL if the oracle refuses
// the text, and `log` then has what it said.
double *ask_oracle(const specimen *specimens, int count, bool is_script, text *log);

#endif
