/* A log that grows by whole entries. Each entry is flushed, so that the log can be followed, and survives
 * a crash. */
#ifndef LS_ENGINE_TRAINER_LOGS_LOG_FILE_H
#define LS_ENGINE_TRAINER_LOGS_LOG_FILE_H

#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

/* A place in a log, and a hash of all before it. */
typedef struct {
    uint64_t length, hash;
} ls_log_mark;

/* Where a run's logs ended at its checkpoint. A log finds its own by content, so it may have been moved. */
typedef struct {
    ls_log_mark *list;
    size_t count;
    bool keeps_later_rows;
} ls_log_marks;

/* Set `path` in a zeroed one. */
typedef struct {
    const char *path;
    FILE *stream;
    ls_text entry;
    ls_log_mark end;
    bool is_held; /* set it before the log begins, to keep it in memory and leave the file alone */
    char *held;
    size_t held_size;
} ls_log_file;

/* Writes the entry and clears it. The first one starts the file afresh. */
ls_status ls_log_file_write(ls_log_file *file);

/* Opens a log of lines, whose heading is in the entry. With `marks`, the log goes on from the mark that
 * the file matches, and a file that matches none is renamed with a warning. With NULL it starts afresh. */
ls_status ls_log_file_begin(ls_log_file *file, const ls_log_marks *marks);

/* Replaces the file by what has been held, and writes there from now on. */
ls_status ls_log_file_stop_holding(ls_log_file *file);

/* Waits until the log is on the disk. */
ls_status ls_log_file_mark(ls_log_file *file, ls_log_mark *mark);

/* It can then begin again. */
void ls_log_file_close(ls_log_file *file);
void ls_log_file_release(ls_log_file *file);

#endif
