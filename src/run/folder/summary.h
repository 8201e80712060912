/* A finished run as JSON. docs/commands.md lists the keys. */
#ifndef LS_RUN_FOLDER_SUMMARY_H
#define LS_RUN_FOLDER_SUMMARY_H

#include "base/text.h"
#include "fit/errors.h"
#include "run/state.h"

/* Collective. The first rank writes summary.json. */
ls_status ls_write_summary(const ls_run *run);

/* Whether the folder has a summary, and of a run with this one's record. */
bool ls_summary_is_of(const ls_run *run);

/* The frames trained on per second of training steps, or 0 if there were none. */
static inline double ls_frames_per_second(const ls_progress *progress) {
    return progress->train_seconds > 0 ? (double)progress->train_samples / progress->train_seconds : 0;
}

/* The latest value of each name that has one, as a list for free(). */
ls_status ls_list_values(const ls_values *values, ls_named_value **list, size_t *count);

/* Appends one JSON object, from names to numbers. A value that is not finite is null. */
ls_status ls_values_json(const ls_named_value *values, size_t count, ls_text *text);

/* This process's peak resident memory so far, in MiB. */
double ls_peak_megabytes(void);

#endif
