/* The trainer's own state. It takes its steps through the public calls.
 * trainer.c makes it, fit.c has the loops, units.c runs and tallies units, and monitors.c acts on the values.
 */
#ifndef LS_ENGINE_TRAIN_TRAINER_H
#define LS_ENGINE_TRAIN_TRAINER_H

#include "engine/train/deal.h"
#include "engine/train/logs/csv.h"
#include "engine/train/logs/logger.h"
#include "engine/train/sampler.h"

/* Each `monitor` below is an index into the values. */
typedef struct {
    ls_early_stopping_options options;
    size_t monitor;
    double best;
    size_t waited;
} ls_stopper;

typedef struct {
    ls_schedule *rule; /* or NULL */
    bool monitors;
    size_t monitor, frequency;
    ls_interval interval;
} ls_scheduling;

typedef struct {
    bool tracked;
    size_t monitor;
    ls_goal goal;
} ls_tracking;

typedef struct {
    ls_scheduling *schedules; /* by optimizer */
    ls_tracking best;
    ls_stopper *stoppers;
    size_t stopper_count, stopper_capacity;
    size_t judged_steps; /* the steps that had been taken when they last looked */
    bool watch_steps;    /* one of them monitors a step's value */
} ls_monitors;

typedef struct {
    ls_statistics *of_epoch;  /* the epoch's steps so far */
    ls_statistics *of_report; /* the step or set that is reported next */
} ls_worker_tallies;

struct ls_trainer {
    ls_pool pool;
    ls_engine *engine;
    ls_world *world;
    size_t threads;
    ls_trainer_model model;
    ls_trainer_options options;
    ls_sampler sampler;

    size_t *in_order; /* 0, 1, 2, ... for the largest validation or test set */
    ls_work *units;
    double *loads; /* [ranks] */

    ls_worker_tallies *tallies; /* [threads] */
    ls_statistics *pooled;

    ls_values values;
    /* The values are the optimizers' rates, a step's, an epoch's, validation's and the test's. These are the
     * counts at which the first four end. */
    size_t rate_names, step_names, epoch_names, fit_names;
    ls_log_file csv; /* its path is NULL on ranks that do not write */
    ls_logger *loggers;
    ls_monitors monitors;

    ls_progress progress;
    char stop_message[LS_ERROR_CAPACITY];
    bool is_set_up, fitting, has_fitted, has_failed;
    double began;

    /* A failure of this rank alone, whose message is still its last error. It waits for the next collective
     * that all ranks learn an outcome from, and until then the rank does no work that could fail. */
    ls_status pending;
};

/* trainer.c */

/* Calls the observer. */
void ls_trainer_emit(ls_trainer *trainer, ls_event event);

void ls_trainer_stop(ls_trainer *trainer, ls_stop_reason reason, const char *format, ...) LS_PRINTF(3);

/* units.c */

/* Local. Runs this rank's share of the step. */
ls_status ls_trainer_run_step(ls_trainer *trainer, const ls_step *step, bool reported);

/* Collective. Each pools what the workers added, and has the model report it. */
ls_status ls_trainer_report_step(ls_trainer *trainer);
ls_status ls_trainer_report_epoch(ls_trainer *trainer);

/* Collective. Runs and reports every set of a stage. */
ls_status ls_trainer_evaluate(ls_trainer *trainer, ls_stage stage, ls_weights weights);

/* Collective. Runs the trial samples of each validation set, and reports nothing. */
ls_status ls_trainer_try_validation(ls_trainer *trainer);

/* logs/rows.c */

/* Local. Starts the files that have not been started. */
ls_status ls_trainer_begin_logs(ls_trainer *trainer);
void ls_trainer_release_logs(ls_trainer *trainer);

/* Takes the learning rates as values when an epoch or a step is starting. Every row of training has the
 * latest. */
void ls_trainer_note_rates(ls_trainer *trainer, ls_interval starting, bool logged);

/* Ends the current row of values, which goes to the logs if `logged`. */
void ls_trainer_end_row(ls_trainer *trainer, bool logged);

/* monitors.c */

/* Steps the schedules that are due after `count` intervals of this kind. */
ls_status ls_trainer_step_schedules(ls_trainer *trainer, ls_interval interval, size_t count);

ls_status ls_trainer_check_best(ls_trainer *trainer);
void ls_trainer_check_early_stopping(ls_trainer *trainer);

#endif
