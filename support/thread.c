#include "support/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *state) {
    sigset_t blocked;
    sigset_t usual;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGTRAP);
    sigdelset(&blocked, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);
    bool has_started = pthread_create(thread, attributes, run, state) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return has_started;
}
