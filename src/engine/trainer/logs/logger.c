#include "engine/trainer/logs/logger.h"

#include <stdint.h>
#include <string.h>

#include "base/file.h"
#include "engine/options.h"
#include "engine/trainer/logs/csv.h"
#include "engine/trainer/logs/events.h"

static const size_t EPOCH = SIZE_MAX, STEP = SIZE_MAX - 1;

typedef struct ls_logger_column {
    const char *name;
    size_t value; /* an index, EPOCH or STEP */
} column;

static int by_name(const void *a, const void *b) {
    return strcmp(((const column *)a)->name, ((const column *)b)->name);
}

static ls_status add_column(ls_logger *logger, ls_pool *pool, const char *prefix, const char *name,
                            size_t value) {
    name = ls_pool_format(pool, "%s%s%s", prefix, *prefix ? "-" : "", name);
    logger->columns[logger->column_count++] = (column){name, value};
    return name ? LS_OK : LS_ERR_MEMORY;
}

static ls_status list_columns(ls_logger *logger, ls_pool *pool, size_t rate_count) {
    const ls_logger_options *options = &logger->options;
    const ls_values *values = logger->values;
    const char *prefix = options->prefix ? options->prefix : "";
    LS_CHECK(LS_POOL_ALLOC(pool, logger->columns, values->count + 2));

    for (size_t i = options->log_rates ? 0 : rate_count; i < values->count; i++)
        LS_CHECK(add_column(logger, pool, prefix, values->entries[i].name, i));
    LS_CHECK(add_column(logger, pool, prefix, "epoch", EPOCH));
    if (options->kind == LS_LOGGER_CSV) LS_CHECK(add_column(logger, pool, "", "step", STEP));

    qsort(logger->columns, logger->column_count, sizeof *logger->columns, by_name);
    return LS_OK;
}

ls_status ls_logger_create(ls_pool *pool, const ls_logger_options *options, const ls_values *values,
                           size_t rate_count, ls_logger **out) {
    ls_logger_options read = LS_LOGGER_DEFAULTS;
    LS_CHECK(ls_options_read(&read, options, "ls_logger_options"));
    if (read.kind != LS_LOGGER_CSV && read.kind != LS_LOGGER_TENSORBOARD)
        return ls_fail(LS_ERR_ARG, "%d is no ls_logger_kind", (int)read.kind);
    if (read.rate_interval != LS_EVERY_EPOCH && read.rate_interval != LS_EVERY_STEP)
        return ls_fail(LS_ERR_ARG, "%d is no ls_interval", (int)read.rate_interval);
    if (!read.folder || !*read.folder) return ls_fail(LS_ERR_ARG, "the logger has no folder");

    ls_logger *logger;
    LS_CHECK(LS_POOL_ALLOC(pool, logger, 1));
    *logger = (ls_logger){.options = read, .values = values};
    logger->options.folder = ls_pool_format(pool, "%s", read.folder);
    logger->file.path = read.kind == LS_LOGGER_CSV ? ls_pool_format(pool, "%s/metrics.csv", read.folder)
                                                   : ls_events_path(pool, read.folder);
    if (!logger->options.folder || !logger->file.path) return LS_ERR_MEMORY;

    LS_CHECK(list_columns(logger, pool, rate_count));
    logger->options.prefix = NULL; /* it is in the columns' names */
    *out = logger;
    return LS_OK;
}

static void end_cell(ls_logger *logger, size_t index) {
    ls_text_append(&logger->file.entry, index + 1 < logger->column_count ? "," : "\n", 1);
}

ls_status ls_logger_begin(ls_logger *logger, const ls_log_marks *marks, size_t step) {
    LS_CHECK(ls_make_folders(logger->options.folder));
    if (logger->options.kind == LS_LOGGER_TENSORBOARD) {
        ls_events_append_version(&logger->file.entry);
        if (marks && !marks->keeps_later_rows) ls_events_append_restart(&logger->file.entry, step);
        return ls_log_file_write(&logger->file);
    }

    for (size_t c = 0; c < logger->column_count; c++) {
        ls_csv_append_name(&logger->file.entry, logger->columns[c].name);
        end_cell(logger, c);
    }
    return ls_log_file_begin(&logger->file, marks);
}

static bool look_up(const ls_logger *logger, const ls_record *record, size_t value, double *number) {
    if (value == STEP || value == EPOCH) {
        *number = (double)(value == STEP ? record->step : record->epoch);
        return value == STEP || record->has_epoch;
    }
    *number = logger->values->entries[value].value;
    return value >= record->first && value < record->end && logger->values->entries[value].fresh;
}

ls_status ls_logger_write(ls_logger *logger, ls_record record) {
    while (record.first < record.end && !logger->values->entries[record.first].fresh)
        record.first++;
    if (record.first == record.end) return LS_OK;

    for (size_t c = 0; c < logger->column_count; c++) {
        double number;
        const bool present = look_up(logger, &record, logger->columns[c].value, &number);
        if (logger->options.kind == LS_LOGGER_CSV) {
            if (present) ls_text_number(&logger->file.entry, number);
            end_cell(logger, c);
        } else if (present) {
            ls_events_append_scalar(&logger->file.entry, logger->columns[c].name, record.step, number);
        }
    }
    return ls_log_file_write(&logger->file);
}
