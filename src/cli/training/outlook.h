/* How fast training goes in this launch, and how much is left of it. */
#ifndef LS_CLI_TRAINING_OUTLOOK_H
#define LS_CLI_TRAINING_OUTLOOK_H

#include "run/run.h"

/* A zeroed one has seen nothing. */
typedef struct {
    bool has_begun;
    ls_progress first; /* before this launch's first step, since earlier launches may have had other ranks */
    size_t epoch_steps, epoch_steps_left;
} ls_tempo;

void ls_tempo_observe(ls_tempo *tempo, ls_event event, const ls_progress *progress);

/* This and ls_outlook_of() may be called only once a step has ended. */
double ls_tempo_frames_per_second(const ls_tempo *tempo, const ls_progress *progress);

typedef struct {
    double fraction, seconds_left; /* by the limit that comes first; NaN if there is none */
} ls_outlook;

ls_outlook ls_outlook_of(const ls_tempo *tempo, const ls_run *run, const ls_progress *progress);

#endif
