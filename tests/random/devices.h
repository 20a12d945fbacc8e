// Runs specimens with gpuc. A *place* is a device with its settings.
#ifndef TESTS_RANDOM_DEVICES_H
#define TESTS_RANDOM_DEVICES_H

#include "tests/random/specimen.h"

enum {
    PLACE_COUNT = 8
};

const char *place_name(int place);

// Whether GPUC_DEVICE allows it.
bool place_is_wanted(int place);

// What the specimen's subgroups will be, where it runs.
int subgroup_size_of(const specimen *self);

// Schedules its first call, and neither builds nor runs it.
gpuc_status schedule_specimen(const specimen *self);

// `results` starts zeroed.
gpuc_status run_specimen(const specimen *self, double *results);

void close_places(void);

#endif
