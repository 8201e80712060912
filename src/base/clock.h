/* The clock that deadlines and timings read. */
#ifndef LS_BASE_CLOCK_H
#define LS_BASE_CLOCK_H

/* Seconds on a clock that never goes back. It may stop a run, but must never steer one. It may lag
 * behind CLOCK_MONOTONIC, so its readings are no deadlines for the system's calls. */
double ls_now(void);

/* From now on the clock stands still while this process is suspended, apart from a fraction of a second at
 * each suspension. Call this once. It starts a thread, so a child of fork() must not read the clock. */
void ls_clock_leave_out_suspensions(void);

#endif
