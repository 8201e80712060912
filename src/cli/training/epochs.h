/* A run as it goes: the progress bar, and a table with a line for each epoch. */
#ifndef LS_CLI_TRAINING_EPOCHS_H
#define LS_CLI_TRAINING_EPOCHS_H

#include "run/run.h"

typedef struct {
    const ls_run *run;
    bool is_timing, has_lines;
    double timed_since; /* on the trainer's clock: the epoch's start, or its first step after a resume */
    size_t timed_from;  /* the epoch's steps until then */
    double lowest;      /* of the value that gets the mark when the config monitors none */
} ls_epoch_table;

/* The run need not be prepared yet. */
ls_epoch_table ls_epoch_table_of(ls_run *run);

/* The trainer's observer. `context` is an ls_epoch_table. */
ls_status ls_observe_epochs(void *context, ls_event event, const ls_progress *progress);

#endif
