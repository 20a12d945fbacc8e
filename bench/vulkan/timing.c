#include "bench/vulkan/timing.h"

#include "support/clock.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    // A sample holds enough calls to last this long, so that the one wait at its end counts for little.
    SAMPLE_MS = 20,

    // A comparison goes on for this long, within these numbers of rounds.
    COMPARISON_MS = 1000,
    FEWEST_ROUNDS = 5,
    MOST_ROUNDS = 31,
};

static double sample(contender subject, int calls) {
    double start = clock_milliseconds();
    subject.run(subject.state, calls);
    return (clock_milliseconds() - start) / calls;
}

// The first call is left out, as it may compile or touch fresh memory.
static int calls_per_sample(contender subject) {
    subject.run(subject.state, 1);
    int calls = 1;
    while (sample(subject, calls) * calls < SAMPLE_MS)
        calls *= 2;
    return calls;
}

static int ascending(const void *a, const void *b) {
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static spread spread_of(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    double median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    return (spread){values[count / 4], median, values[count - 1 - count / 4]};
}

double time_alone(contender subject) {
    double times[FEWEST_ROUNDS];
    int calls = calls_per_sample(subject);
    for (int round = 0; round < FEWEST_ROUNDS; round++)
        times[round] = sample(subject, calls);
    return spread_of(times, FEWEST_ROUNDS).median;
}

static bool wants_another_round(int rounds, double start) {
    return rounds < FEWEST_ROUNDS || (rounds < MOST_ROUNDS && clock_milliseconds() - start < COMPARISON_MS);
}

comparison time_together(contender first, contender second) {
    const contender both[] = {first, second};
    const int calls[] = {calls_per_sample(first), calls_per_sample(second)};
    double times[2][MOST_ROUNDS];
    double ratios[MOST_ROUNDS];
    int rounds = 0;
    for (double start = clock_milliseconds(); wants_another_round(rounds, start); rounds++) {
        for (int turn = 0; turn < 2; turn++) {
            int side = (rounds + turn) % 2;
            times[side][rounds] = sample(both[side], calls[side]);
        }
        ratios[rounds] = times[0][rounds] / times[1][rounds];
    }
    return (comparison){spread_of(times[0], rounds).median, spread_of(times[1], rounds).median,
                        spread_of(ratios, rounds)};
}
