#ifndef LS_BASE_CLOCK_H
#define LS_BASE_CLOCK_H

/* Seconds on a clock that never goes back. It may stop a run, but must never steer one. */
double ls_now(void);

#endif
