/* A run as it goes: the progress bar, and a table of its epochs. */
#ifndef LS_CLI_TRAINING_EPOCHS_H
#define LS_CLI_TRAINING_EPOCHS_H

#include "cli/training/outlook.h"
#include "run/run.h"

typedef struct {
    const ls_run *run;
    ls_tempo tempo;
    double lowest; /* the lowest validation loss, which gets the mark if the config monitors nothing */
    size_t line_count, line_width;
    size_t next_epoch; /* the next one that gets a line, however soon it ends */
    double printed_at; /* on the trainer's clock */
} ls_epoch_table;

/* The run need not be prepared yet. */
ls_epoch_table ls_epoch_table_of(ls_run *run);

/* The trainer's observer. `context` is an ls_epoch_table. */
ls_status ls_observe_epochs(void *context, ls_event event, const ls_progress *progress);

#endif
