/* From the trainer's values to its logs. Only the first rank has any. */
#include "engine/trainer/trainer.h"

ls_status ls_trainer_add_logger(ls_trainer *trainer, const ls_logger_options *options) {
    ls_logger *logger;
    LS_CHECK(ls_logger_create(&trainer->pool, options, &trainer->values, trainer->rate_names, &logger));
    if (ls_world_rank(trainer->world) != 0) return LS_OK;
    logger->next = trainer->loggers;
    trainer->loggers = logger;
    return LS_OK;
}

ls_status ls_trainer_begin_logs(ls_trainer *trainer) {
    ls_log_marks *marks = trainer->saving.is_resumed ? &trainer->saving.marks : NULL;
    const bool cuts = marks && trainer->fitting;
    if (marks) marks->keeps_later_rows = !cuts;
    if (cuts) ls_log_file_close(&trainer->csv);

    trainer->csv.is_held = trainer->saving.make_room != NULL;
    if (trainer->csv.path && !trainer->csv.stream)
        LS_CHECK(ls_csv_begin(&trainer->csv, &trainer->values, marks));

    for (ls_logger *logger = trainer->loggers; logger; logger = logger->next) {
        if (cuts) ls_log_file_close(&logger->file);
        logger->file.is_held = trainer->csv.is_held;
        if (!logger->file.stream) LS_CHECK(ls_logger_begin(logger, marks, trainer->progress.steps));
    }
    return LS_OK;
}

ls_status ls_trainer_stop_holding_logs(ls_trainer *trainer) {
    LS_CHECK(ls_log_file_stop_holding(&trainer->csv));
    for (ls_logger *logger = trainer->loggers; logger; logger = logger->next)
        LS_CHECK(ls_log_file_stop_holding(&logger->file));
    return LS_OK;
}

ls_status ls_trainer_mark_logs(ls_trainer *trainer, ls_pool *pool, ls_log_marks *marks) {
    size_t most = 1;
    for (const ls_logger *logger = trainer->loggers; logger; logger = logger->next)
        most++;

    LS_CHECK(LS_POOL_ALLOC(pool, marks->list, most));
    if (trainer->csv.stream) LS_CHECK(ls_log_file_mark(&trainer->csv, &marks->list[marks->count++]));
    for (ls_logger *logger = trainer->loggers; logger; logger = logger->next)
        if (logger->options.kind == LS_LOGGER_CSV && logger->file.stream)
            LS_CHECK(ls_log_file_mark(&logger->file, &marks->list[marks->count++]));
    return LS_OK;
}

void ls_trainer_release_logs(ls_trainer *trainer) {
    ls_log_file_release(&trainer->csv);
    for (ls_logger *logger = trainer->loggers; logger; logger = logger->next)
        ls_log_file_release(&logger->file);
}

void ls_trainer_note_rates(ls_trainer *trainer, ls_interval starting, bool logged) {
    ls_values *values = &trainer->values;
    for (size_t k = 0; k < trainer->rate_names; k++)
        ls_values_set(values, values->entries[k].name, ls_engine_learning_rate(trainer->engine, k));
    trainer->progress.learning_rate = values->entries[0].value;

    const ls_record rates = {.end = trainer->rate_names, .step = trainer->progress.steps};
    for (ls_logger *logger = trainer->loggers; logged && logger && trainer->pending == LS_OK;
         logger = logger->next)
        if (logger->options.log_rates && logger->options.rate_interval == starting)
            trainer->pending = ls_logger_write(logger, rates);
}

/* Lightning numbers the steps of a fit from 0. It logs a step's values first, then validation's, and then
 * the epoch's. */
static ls_status write_records(const ls_trainer *trainer, ls_logger *logger) {
    const ls_progress *progress = &trainer->progress;
    const size_t bounds[][2] = {{trainer->rate_names, trainer->step_names},
                                {trainer->epoch_names, trainer->values.count},
                                {trainer->step_names, trainer->epoch_names}};
    ls_record record = {.step = progress->steps - (trainer->fitting && progress->steps > 0),
                        .has_epoch = true,
                        .epoch = trainer->fitting ? progress->epoch : progress->epochs};

    for (size_t i = 0; i < LS_COUNT(bounds); i++) {
        record.first = bounds[i][0];
        record.end = bounds[i][1];
        LS_CHECK(ls_logger_write(logger, record));
    }
    return LS_OK;
}

static ls_status write_row(ls_trainer *trainer) {
    const ls_progress *progress = &trainer->progress;
    if (trainer->csv.path)
        LS_CHECK(ls_csv_write_row(&trainer->csv, progress->epoch, progress->steps, &trainer->values));
    for (ls_logger *logger = trainer->loggers; logger; logger = logger->next)
        LS_CHECK(write_records(trainer, logger));
    return LS_OK;
}

void ls_trainer_end_row(ls_trainer *trainer, bool logged) {
    for (size_t k = 0; k < trainer->rate_names; k++)
        trainer->values.entries[k].fresh = trainer->fitting;
    if (logged && trainer->pending == LS_OK) trainer->pending = write_row(trainer);
    for (size_t i = 0; i < trainer->values.count; i++)
        trainer->values.entries[i].fresh = false;
}
