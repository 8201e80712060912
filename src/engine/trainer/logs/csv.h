/* The trainer's own log: a column for each named value, after "epoch" and "step". */
#ifndef LS_ENGINE_TRAINER_LOGS_CSV_H
#define LS_ENGINE_TRAINER_LOGS_CSV_H

#include "engine/trainer/logs/log_file.h"
#include "engine/trainer/values.h"

/* Appends a name as one cell. */
void ls_csv_append_name(ls_text *line, const char *name);

/* As ls_log_file_begin(). */
ls_status ls_csv_begin(ls_log_file *csv, const ls_values *values, const ls_log_marks *marks);

/* Writes the fresh values and leaves the other cells empty. */
ls_status ls_csv_write_row(ls_log_file *csv, size_t epoch, size_t step, const ls_values *values);

#endif
