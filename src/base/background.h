/* Starting the threads that the libraries run for themselves, beside those of the program. */
#ifndef LS_BASE_BACKGROUND_H
#define LS_BASE_BACKGROUND_H

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/status.h"

/* Starts a thread with all signals blocked, so that they keep reaching the host program's threads. */
static inline ls_status ls_thread_start(pthread_t *thread, void *(*run)(void *), void *context) {
    sigset_t all, original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    const int error = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return error ? ls_fail(LS_ERR_MEMORY, "cannot start a thread: %s", strerror(error)) : LS_OK;
}

#endif
