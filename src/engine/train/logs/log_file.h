/* A log that grows by whole entries. Each is flushed, so that the log can be followed and outlasts a crash.
 */
#ifndef LS_ENGINE_TRAIN_LOGS_LOG_FILE_H
#define LS_ENGINE_TRAIN_LOGS_LOG_FILE_H

#include <stdio.h>

#include "base/text.h"

/* Set `path` in a zeroed one. */
typedef struct {
    const char *path;
    FILE *stream;
    ls_text entry;
} ls_log_file;

/* Writes the entry and clears it. The first one starts the file afresh. */
ls_status ls_log_file_write(ls_log_file *file);

void ls_log_file_release(ls_log_file *file);

#endif
