#ifndef LS_BASE_CLOCK_H
#define LS_BASE_CLOCK_H

/* Seconds on a clock that never goes back. It may stop a run, but must never steer one. */
double ls_now(void);

/* From now on that clock stands still while this process is suspended, but for a fraction of a second each
 * time. Call it once. It takes a thread, so a child of fork() must not read the clock. */
void ls_clock_leave_out_suspensions(void);

#endif
