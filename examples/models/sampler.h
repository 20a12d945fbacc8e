// Chooses the next token from its logits.
#ifndef EXAMPLES_SAMPLER_H
#define EXAMPLES_SAMPLER_H

#include <stdint.h>

typedef struct sampler {
    double temperature; // 0 takes the likeliest token
    double top_p;       // draws among the fewest tokens that have this much of the probability
    uint64_t seed;      // moves on with each draw
} sampler;

int32_t likeliest(const float *logits, int count);
int32_t sample(sampler *rule, const float *logits, int count);

#endif
