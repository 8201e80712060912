/* Logs as Lightning's loggers write them: a record for each step, validation, epoch or test. */
#ifndef LS_ENGINE_TRAINER_LOGS_LOGGER_H
#define LS_ENGINE_TRAINER_LOGS_LOGGER_H

#include "engine/trainer/logs/log_file.h"
#include "engine/trainer/values.h"

/* The fresh values from index `first` up to `end`. */
typedef struct {
    size_t first, end;
    size_t step;
    bool has_epoch;
    size_t epoch;
} ls_record;

typedef struct ls_logger {
    ls_logger_options options;
    const ls_values *values;
    ls_log_file file;
    struct ls_logger_column *columns; /* sorted by name */
    size_t column_count;
    struct ls_logger *next;
} ls_logger;

/* Checks and copies the options, and touches no file. The first `rate_count` values are learning rates. */
ls_status ls_logger_create(ls_pool *pool, const ls_logger_options *options, const ls_values *values,
                           size_t rate_count, ls_logger **out);

/* `marks` are as for ls_log_file_begin(). If they cut a log back, TensorBoard is told to forget what earlier
 * files have from `step` on. */
ls_status ls_logger_begin(ls_logger *logger, const ls_log_marks *marks, size_t step);

/* Writes nothing for a record with no fresh value. */
ls_status ls_logger_write(ls_logger *logger, ls_record record);

#endif
