#include "sampler.h"

#include "checkpoint.h"

typedef struct candidate {
    float weight;
    int32_t token;
} candidate;

int32_t likeliest(const float *logits, int count) {
    int32_t best = 0;
    float top = -INFINITY;
    for (int32_t token = 0; token < count; token++) {
        if (isnan(logits[token]) || logits[token] == INFINITY)
            stop("the model's output %d is %g, so a weight or an input must be damaged", token, logits[token]);
        if (logits[token] > top) {
            top = logits[token];
            best = token;
        }
    }
    return best;
}

// A number in [0, 1), by SplitMix64.
static double draw(uint64_t *seed) {
    uint64_t bits = *seed += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static int heaviest_first(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    return a->weight == b->weight ? a->token - b->token : a->weight > b->weight ? -1 : 1;
}

// How many candidates it takes to pass this much weight, or all of them.
static int count_to_pass(const candidate *candidates, int count, double weight, double *sum) {
    int taken = 0;
    for (*sum = 0; taken < count && *sum <= weight; taken++)
        *sum += candidates[taken].weight;
    return taken;
}

int32_t sample(sampler *rule, const float *logits, int count) {
    int32_t best = likeliest(logits, count);
    if (rule->temperature == 0)
        return best;
    candidate *candidates = allocate(count, sizeof *candidates);
    double total = 0;
    for (int32_t token = 0; token < count; token++) {
        candidates[token] = (candidate){expf((float)((logits[token] - logits[best]) / rule->temperature)), token};
        total += candidates[token].weight;
    }

    // Tokens this light cannot be among the top even all together, and leaving them out saves most of the sorting.
    double least = (1 - rule->top_p) * total / count;
    int kept = 0;
    for (int32_t token = 0; token < count; token++)
        if (candidates[token].weight >= least)
            candidates[kept++] = candidates[token];
    qsort(candidates, kept, sizeof *candidates, heaviest_first);
    kept = count_to_pass(candidates, kept, rule->top_p * total, &total);

    int32_t token = candidates[count_to_pass(candidates, kept, draw(&rule->seed) * total, &total) - 1].token;
    free(candidates);
    return token;
}
