// How much of the machine this process may use. In a container that is less than the machine has.
#ifndef SUPPORT_QUOTA_H
#define SUPPORT_QUOTA_H

#include <stdint.h>

// `root` is the folder that holds proc/ and sys/, or "" for the real ones.

// The processors in the affinity mask, or as many as the control group's share of time keeps busy. At least 1.
int quota_processors(const char *root);

// The machine's memory, or the control group's limit.
uint64_t quota_memory(const char *root);

#endif
