/* An epoch's line of the table. */
#ifndef LS_CLI_TRAINING_EPOCH_ROW_H
#define LS_CLI_TRAINING_EPOCH_ROW_H

#include "run/run.h"

typedef struct {
    const ls_run *run;
    const ls_progress *progress;
    double frames_per_second, seconds_left; /* either may be NaN */
} ls_epoch;

/* An epoch's line, and the two lines of headings above it. They are built together, so that they stay
 * aligned. */
typedef struct {
    ls_text headings, titles, cells;
} ls_epoch_row;

/* Leaves out the columns that matter least until it fits `width`. Release it even if this fails. */
ls_status ls_epoch_row_build(const ls_epoch *epoch, size_t width, ls_epoch_row *row);
void ls_epoch_row_release(ls_epoch_row *row);

#endif
