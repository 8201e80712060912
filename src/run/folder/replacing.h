/* The one rule for what an output may replace: nothing, or an earlier output of its own kind. It goes by
 * content, so it holds under any name, through links, and after a user has put something else in the file. */
#ifndef LS_RUN_FOLDER_REPLACING_H
#define LS_RUN_FOLDER_REPLACING_H

#include <stddef.h>

#include "base/status.h"

typedef enum {
    LS_OUTPUT_CONVERTED, /* a model, config or data file, which cannot be told from the user's own */
    LS_OUTPUT_PREDICTIONS,
    LS_OUTPUT_REPORT,
    LS_OUTPUT_CSV_LOG,
} ls_output_kind;

/* LS_ERR_INPUT, with `advice` at the end of the message, unless that output may be written to `path`.
 * Changes nothing. After long work, ask again before the draft is closed. */
ls_status ls_check_replaceable(const char *path, ls_output_kind kind, const char *advice);

/* The same for a command's -o, which must also be none of the inputs[count] that it is made from. From then
 * on, what this process writes is as private as they are. */
ls_status ls_prepare_output(const char *path, ls_output_kind kind, const char *const *inputs, size_t count);

#endif
