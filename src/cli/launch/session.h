/* The processes and the temporary folder of one launch. They never outlast it, even if this process is
 * killed. */
#ifndef LS_CLI_SESSION_H
#define LS_CLI_SESSION_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/memory.h"

typedef struct {
    char folder[96];
    /* A process that removes the folder once nobody holds the leash, the writing end of its input. */
    pid_t janitor;
    int leash;
    pid_t *spared; /* the children that this process had before */
    size_t spared_count;
} ls_session;

/* On failure there is nothing to close. */
ls_status ls_session_open(ls_session *session);

/* Starts a command in a process group of its own, with the signals of `blocked` blocked and no input. It
 * writes to `output`, or if that is -1 where we do. It exits with LS_EXIT_NOT_STARTED if it cannot be run. */
ls_status ls_session_spawn(const ls_session *session, const char *const *command, const sigset_t *blocked,
                           int output, pid_t *process);

enum { LS_EXIT_NOT_STARTED = 127 };

/* Kills what was spawned and all that descends from it, and removes the folder. */
void ls_session_close(ls_session *session);

#endif
