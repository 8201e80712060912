/* The log of named values: a column for each, after "epoch" and "step". */
#ifndef LS_ENGINE_TRAIN_CSV_H
#define LS_ENGINE_TRAIN_CSV_H

#include <stdio.h>

#include "base/text.h"
#include "engine/train/values.h"

/* Set `path` in a zeroed one. */
typedef struct {
    const char *path;
    FILE *file;
    ls_text line;
} ls_csv;

/* Starts the file afresh with its header, unless that has been done. */
ls_status ls_csv_open(ls_csv *csv, const ls_values *values);

/* Writes the fresh values and leaves the other cells empty. */
ls_status ls_csv_write_row(ls_csv *csv, size_t epoch, size_t step, const ls_values *values);

void ls_csv_release(ls_csv *csv);

#endif
