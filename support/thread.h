// The library's own threads, in a host whose signal handling is unknown.
#ifndef SUPPORT_THREAD_H
#define SUPPORT_THREAD_H

#include <pthread.h>
#include <stdbool.h>

// Signals that are sent to the process are for the host's threads, so this one takes only those that it causes itself,
// and a profiler's. `attributes` may be NULL. Returns false, and sets no error, if the system refuses.
bool thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *state);

#endif
