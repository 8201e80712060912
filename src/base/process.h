/* Other processes of this machine, and the time for which this one has been running. */
#ifndef LS_BASE_PROCESS_H
#define LS_BASE_PROCESS_H

#include <sys/types.h>

typedef enum { LS_PROCESS_RUNS, LS_PROCESS_STOPPED, LS_PROCESS_ENDED } ls_process_state;

typedef struct {
    ls_process_state state; /* one that cannot be looked at is taken to run */
    pid_t parent;           /* 0 if not known */
} ls_process;

ls_process ls_process_look(pid_t id);

/* The clock of deadlines. It leaves out any long gap between two readings: this process was suspended
 * then, and most likely so was the one that it waits for. Read it at least every LS_AWAKE_TICK seconds. A
 * zeroed one starts at its first reading. */
typedef struct {
    double seconds, read_at;
} ls_awake_clock;

#define LS_AWAKE_TICK 0.1

double ls_awake_seconds(ls_awake_clock *clock);

#endif
