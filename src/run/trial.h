/* The memory that a run will need, found by trying its largest piece of work. */
#ifndef LS_RUN_TRIAL_H
#define LS_RUN_TRIAL_H

#include "run/run.h"

/* Collective. Has every thread take each set's costliest frame, takes a step, and gives the largest peak of
 * any rank, in MiB. The weights are spoilt, so the run cannot go on. */
ls_status ls_try_largest_frames(const ls_run *run, double *megabytes);

#endif
