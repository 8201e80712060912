/* The trainer's own state. create.c makes it, fit.c has the loops, step.c takes a step, a runner runs the
 * units, units.c tallies them, and monitors.c acts on the values. */
#ifndef LS_ENGINE_TRAINER_TRAINER_H
#define LS_ENGINE_TRAINER_TRAINER_H

#include "engine/trainer/deal.h"
#include "engine/trainer/keeper.h"
#include "engine/trainer/logs/csv.h"
#include "engine/trainer/logs/logger.h"
#include "engine/trainer/queue.h"
#include "engine/trainer/sampler.h"

/* Each `monitor` below is an index into the values. */
typedef struct {
    ls_early_stopping_options options;
    size_t monitor;
    double best, latest;
    size_t checks, waited;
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

typedef struct {
    ls_checkpoint_folder *folder; /* or NULL */
    ls_cadence_options cadence;
    ls_keeper *keepers;
    double last_end, last_seconds;         /* of the latest save. The first rank's clock decides for all. */
    ls_text path;                          /* for ls_progress */
    ls_status (*make_room)(void *context); /* while the files are still an earlier run's, and else NULL */
    void *room_context;

    /* What a resume leaves for ls_trainer_fit(). */
    bool is_resumed;
    ls_stop_reason resumed_reason;
    double resumed_seconds;
    ls_value *resumed_values;
    ls_log_marks marks;
} ls_saving;

typedef struct {
    ls_unit *units;
    size_t count, capacity;
} ls_unit_list;

/* A device's share of a step, or of a batch in evaluation. */
typedef struct {
    ls_unit_list now, next; /* the second is of the step after this one */
    ls_status status;
    char message[LS_ERROR_CAPACITY];
} ls_device_work;

typedef struct ls_runner ls_runner;

struct ls_trainer {
    ls_pool pool;
    ls_engine *engine;
    ls_world *world;
    size_t threads;
    ls_trainer_model model;
    const ls_runner *runner;
    ls_trainer_options options;
    ls_sampler sampler;

    size_t *in_order; /* 0, 1, 2, ... for the largest validation or test set */
    ls_work *units;
    ls_hands hands;
    double *loads;               /* [hands] */
    ls_device_work *device_work; /* [hands.count] */
    ls_unit_queue queue;
    int64_t failed_place; /* in the queue, of the unit that failed here in this step, or INT64_MAX */

    ls_worker_tallies *tallies; /* [threads] */
    ls_statistics *merged;      /* scratch, for the sum over workers and ranks */

    ls_values values;

    /* The values come in five runs: the optimizers' rates, a step's, an epoch's, validation's and the
     * test's. These are the counts at which the first four end. */
    size_t rate_names, step_names, epoch_names, fit_names;
    ls_log_file csv; /* its path is NULL on ranks that do not write */
    ls_logger *loggers;
    ls_monitors monitors;

    ls_saving saving;

    size_t batches;    /* of this epoch, so far */
    bool is_unsettled; /* the validation and the schedules that follow the last of them are still to come */
    size_t units_at_once; /* for each thread or device, in evaluation */
    ls_progress progress;
    char stop_message[LS_ERROR_CAPACITY];
    bool is_set_up, has_run, fitting, has_fitted, has_failed;
    double began;

    /* A failure of this rank alone, whose message is still its last error. It waits for the next
     * collective in which the ranks agree on an outcome. Until then the rank does no work that could fail. */
    ls_status pending;
};

/* What rides on a step as the engine's vote. Each calls for a checkpoint, and the highest wins. */
enum { LS_VOTE_SAVE = 1, LS_VOTE_OUT_OF_TIME, LS_VOTE_SIGNAL };

/* trainer.c */

/* Calls the observer. */
void ls_trainer_emit(ls_trainer *trainer, ls_event event);

void ls_trainer_stop(ls_trainer *trainer, ls_stop_reason reason, const char *format, ...) LS_PRINTF(3);

/* For a signal that all ranks know of. It overrules any other reason: the stage is not finished. */
void ls_trainer_interrupt(ls_trainer *trainer);

static inline bool ls_trainer_is_interrupted(const ls_trainer *trainer) {
    return trainer->progress.stop_reason == LS_STOP_SIGNAL;
}

/* Collective. Interrupts the trainer if any rank has had a signal. */
ls_status ls_trainer_ask_for_signals(ls_trainer *trainer);

/* fit.c */

/* Stops the run if it has reached max_steps, or is out of time. */
void ls_trainer_check_limits(ls_trainer *trainer, bool out_of_time);

/* step.c */

/* Collective. Takes the epoch's step number `index`. */
ls_status ls_trainer_take_step(ls_trainer *trainer, size_t index);

/* units.c */

/* Local. Runs this rank's share of the step. */
ls_status ls_trainer_run_step(ls_trainer *trainer, const ls_step *step, bool reported);

/* Collective. Each merges what the workers added, and has the model report it. */
ls_status ls_trainer_report_step(ls_trainer *trainer);
ls_status ls_trainer_report_epoch(ls_trainer *trainer);

/* Collective. Runs and reports every set of a stage, unless a signal interrupts it. */
ls_status ls_trainer_evaluate(ls_trainer *trainer, ls_stage stage, ls_weights weights);

/* Collective. Runs the trial samples of each validation set, and reports nothing. */
ls_status ls_trainer_try_validation(ls_trainer *trainer);

/* logs/rows.c */

/* Local. Starts the files that have not been started. Fitting cuts those of a resumed run back. */
ls_status ls_trainer_begin_logs(ls_trainer *trainer);
ls_status ls_trainer_stop_holding_logs(ls_trainer *trainer);
void ls_trainer_release_logs(ls_trainer *trainer);

/* Gets the CSV logs onto the disk, and lists where each ends. */
ls_status ls_trainer_mark_logs(ls_trainer *trainer, ls_pool *pool, ls_log_marks *marks);

/* Takes the learning rates as values when an epoch or a step is starting. Every row of training has the
 * latest. */
void ls_trainer_note_rates(ls_trainer *trainer, ls_interval starting, bool logged);

/* Ends the current row of values, which goes to the logs if `logged`. */
void ls_trainer_end_row(ls_trainer *trainer, bool logged);

/* monitors.c */

/* Finds a value for `user` to monitor. */
ls_status ls_trainer_watch(ls_trainer *trainer, const char *name, const char *user, size_t *monitor);

/* Steps the schedules that are due after `count` intervals of this kind. */
ls_status ls_trainer_step_schedules(ls_trainer *trainer, ls_interval interval, size_t count);

ls_status ls_trainer_check_best(ls_trainer *trainer);

/* Whether any stopper, by the values that it has seen, calls for a stop. */
bool ls_trainer_stops_early(const ls_trainer *trainer);

/* Stops the run if one does. */
void ls_trainer_apply_early_stopping(ls_trainer *trainer);

/* The same, after showing the stoppers the latest values. */
void ls_trainer_check_early_stopping(ls_trainer *trainer);

#endif
