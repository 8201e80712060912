/* Our loop: epochs, batches, validation and test, over an engine and a table of callbacks.
 * The trainer knows samples only by number. Every rank must give it the same options. */
#ifndef LOCKSTEP_TRAINER_H
#define LOCKSTEP_TRAINER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/engine.h"
#include "lockstep/schedule.h"
#include "lockstep/statistics.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_trainer ls_trainer;
typedef struct ls_network ls_network; /* see layers.h */

/** Named values, such as "val0_epoch/weighted_sum": what is logged and what can be monitored. */
typedef struct ls_values ls_values;

/** For a model's `report`. The name is copied. A failure here is returned by the trainer's call. */
LS_API void ls_values_set(ls_values *values, const char *name, double value);

/** Names are numbered from 0 in the order first reported. An index past the count gives NULL. */
LS_API size_t ls_values_count(const ls_values *values);
LS_API const char *ls_values_name(const ls_values *values, size_t index);

/** Gives the latest value of that name. If there is none yet, returns false and leaves *value alone. */
LS_API bool ls_values_get(const ls_values *values, const char *name, double *value);

typedef enum { LS_STAGE_TRAIN = 0, LS_STAGE_VALIDATE = 1, LS_STAGE_TEST = 2 } ls_stage;

/* The trainer fills ls_step, ls_unit, ls_tally and ls_progress, and later releases may add fields at their
 * ends. */

/** One optimizer step. Batch b is samples[batch_starts[b]] up to samples[batch_starts[b + 1]]. */
typedef struct {
    size_t epoch;
    const size_t *samples;
    const size_t *batch_starts; /**< [batch_count + 1] */
    size_t batch_count;         /**< `accumulation`, or fewer at the end of an epoch; and one of replay. */
    /** The step's loss is the sum of batch_weight times each batch's own mean loss. As in Lightning, this is
     *  1 / accumulation even when the step has fewer batches. */
    double batch_weight;
    size_t steps; /**< Those of the run before this one. */
} ls_step;

/** One worker's piece of work. */
typedef struct {
    ls_stage stage;
    size_t set; /**< Which validation or test set; 0 in training. */
    const size_t *samples;
    size_t sample_count;
    size_t batch;              /**< In training, its batch in the ls_step. */
    size_t worker;             /**< Below ls_world_threads(); no two running units share one. */
    ls_engine *engine;         /**< For ls_engine_weights() and, in training, ls_engine_add_gradient(). */
    ls_statistics *statistics; /**< The worker's own, to add losses and errors to. */
    size_t member;             /**< In training, which of the model's `members` is to run; otherwise 0. */
} ls_unit;

/** What the units of all ranks added over one training step, one training epoch or one whole set. */
typedef struct {
    ls_stage stage;
    size_t set;
    bool is_step;
    const ls_statistics *statistics;
    size_t epoch, steps; /**< As in ls_progress. */
} ls_tally;

typedef enum {
    LS_STOP_NONE = 0,
    LS_STOP_MAX_EPOCHS = 1,
    LS_STOP_MAX_STEPS = 2,
    LS_STOP_MAX_TIME = 3,
    LS_STOP_PATIENCE = 4, /**< This and the next three come from early stopping. */
    LS_STOP_THRESHOLD = 5,
    LS_STOP_DIVERGED = 6,
    LS_STOP_NOT_FINITE = 7,
    /** Some rank was asked to stop: see stop.h. The stage returns LS_OK unfinished, as do all later ones. */
    LS_STOP_SIGNAL = 8,
} ls_stop_reason;

/** "max_epochs", "max_steps", "max_time", "early_stopping" for the four kinds of that, "signal" or "none". */
LS_API const char *ls_stop_reason_name(ls_stop_reason reason);

/** Where a run stands, and in the end its result. */
typedef struct {
    ls_stage stage; /**< The stage, and the set, that is running or ran last. */
    size_t set;
    size_t done, total; /**< Steps of this epoch; or of this set, the rank's units or a network's batches. */
    size_t epoch;       /**< The one that is running or ran last, from 0. */
    size_t epochs;      /**< How many have ended, a last one that a limit cut short included. */
    size_t steps;
    double learning_rate; /**< Optimizer 0's, in the latest step. */
    bool validated;       /**< Validation has run in this epoch. */
    bool is_best;         /**< The best value so far is from this epoch. */
    bool has_best;        /**< best_epoch and best_value are set. */
    size_t best_epoch;
    double best_value;
    ls_stop_reason stop_reason;
    const char *stop_message; /**< Why training stopped, in words; empty until then. */
    size_t train_samples;     /**< Of all ranks and steps. */
    double train_seconds;     /**< This rank's wall time in training steps, observers left out. */
    double seconds; /**< Its wall time since fitting began. Like the rest, it goes on from a resume. */
    const ls_values *values;
    size_t skipped_steps;        /**< Those of `steps` that `skip_non_finite` left out. */
    double checkpoint_seconds;   /**< The part of `seconds` that went into saving. */
    const char *checkpoint_path; /**< The latest that was saved or resumed, or NULL. */
    /** The steps that this process has taken, and its wall time in them, in four parts: running units; moving
     *  and summing gradients and weights; the work done once a step; and waiting for other ranks. */
    size_t timed_steps;
    double compute_seconds, sync_seconds, optimizer_seconds, waiting_seconds;
    double gradient_bytes; /**< Of those steps' summed gradients as integer totals, zero blocks left out. */
    /** Fitting failed on a step whose loss or gradient is not finite, which `skip_non_finite` would leave
     *  out. */
    bool failed_on_step;
} ls_progress;

/** The model and its data. Give either `run_unit` or `network`, and the other callbacks as needed. */
typedef struct {
    size_t size;
    void *context;
    size_t train_samples;
    const size_t *validation_samples; /**< The size of each set. */
    size_t validation_sets;
    const size_t *test_samples;
    size_t test_sets;
    size_t statistics_bins; /**< The most that any stage uses. */
    /** A sample's cost in any unit, the same on every rank. It only balances the load. NULL makes all
     *  equal. */
    double (*cost)(void *context, ls_stage stage, size_t set, size_t sample);
    /** Runs on every rank before any unit of a training step: the place to count each batch's labels. */
    ls_status (*begin_step)(void *context, const ls_step *step);
    /** Runs on the rank's threads. A failure ends the run on all ranks, with the unit's samples named.
     *  In training it adds to each tensor at most one term a sample. */
    ls_status (*run_unit)(void *context, const ls_unit *unit);
    /** Runs on every rank, and calls ls_values_set() with the full name of each value. To learn the names,
     *  ls_trainer_create() calls it with empty statistics for a step, an epoch and each set; later calls may
     *  set no others. Steps are reported only when they are logged or monitored. */
    void (*report)(void *context, const ls_tally *tally, ls_values *values);
    /** Writes what to call a sample in a message, such as "train.xyz, frame 7". NULL gives "sample 7". */
    void (*describe)(void *context, ls_stage stage, size_t set, size_t sample, char *text, size_t capacity);
    /** A list of layers, which is not copied. Without `report`, its losses are named "train_step/loss",
     *  "train_epoch/loss", "val0_epoch/loss" and "test0_epoch/loss". */
    ls_network *network;
    /** An ensemble is several models with tensors of their own, which train on the same batches. Each unit of
     *  a training step is then there once for each of them, so a small batch fills that many more workers.
     *  It needs `run_unit`. 0 stands for 1. */
    size_t members;
    /** Samples to replay, such as those of an earlier task. They are numbered after `train_samples`, and are
     *  no part of an epoch. Each step ends with one more batch, of the next `replay_batch` of them in an
     *  order that the seed decides. It needs `run_unit`. */
    size_t replay_samples, replay_batch;
} ls_trainer_model;

#define LS_TRAINER_MODEL_DEFAULTS                                                                            \
    { sizeof(ls_trainer_model), NULL, 0, NULL, 0, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 0 }

/** The hooks. Each rank meets them in this order, whatever the model and the strategy:
 *
 *     SETUP, AFTER_OPTIMIZERS
 *     each step:  BEFORE_FORWARD, BEFORE_BACKWARD, AFTER_BACKWARD, STEP_END
 *     each set:   EVALUATING ..., SET_END
 *     each epoch: its steps and validation sets, EPOCH_END
 *     TEARDOWN
 *
 *  A trial of the validation sets has no SET_END. After a failure only TEARDOWN is sure to come.
 *  Later releases may add events: pass over those that you do not know. */
typedef enum {
    LS_EVENT_STEP_END = 0, /**< The weights have moved. */
    /** Some units of a validation or test set are done. It comes more often on some ranks than others. */
    LS_EVENT_EVALUATING = 1,
    LS_EVENT_SET_END = 2,   /**< A validation or test set has been reported. */
    LS_EVENT_EPOCH_END = 3, /**< After its validation; stop_reason is set if it is the last. */
    /** In ls_trainer_create(), with all ranks connected. An engine not yet started takes declarations. */
    LS_EVENT_SETUP = 4,
    LS_EVENT_AFTER_OPTIMIZERS = 5, /**< The engine has started, and every rank has the first one's weights. */
    LS_EVENT_BEFORE_FORWARD = 6,   /**< Before the step's first unit, and its `begin_step`. */
    /** Before the step's first backward. A whole model's unit does both passes, so no forward has run yet. */
    LS_EVENT_BEFORE_BACKWARD = 7,
    LS_EVENT_AFTER_BACKWARD = 8, /**< The gradients are summed over all ranks, and not yet clipped. */
    LS_EVENT_TEARDOWN = 9,       /**< As the trainer is destroyed, if SETUP came. Its status is not used. */
} ls_event;

#define LS_UNLIMITED SIZE_MAX

typedef struct {
    size_t size;
    uint64_t seed; /**< With the epoch's number, it alone decides the order of the samples. */
    bool shuffle;
    bool drop_last;      /**< Leaves out an epoch's last batch if it is short. */
    size_t global_batch; /**< Samples in a batch, over all ranks. */
    size_t accumulation; /**< Batches in a step. */
    size_t unit_samples; /**< Samples in a unit. Like the batch, it is part of what decides the result. */
    size_t max_epochs, max_steps;
    double max_seconds;   /**< Negative for no limit. */
    size_t epoch_batches; /**< An epoch ends after this many batches at most. */
    /** Validation runs in every n-th epoch, after every n-th of its batches or, with 0, after its last. With
     *  0 epochs, the batches are counted across epochs. A run that a limit ends is validated once more. */
    size_t validate_every_n_epochs, validate_every_n_batches;
    size_t trial_samples; /**< So many of each validation set run before training, to find faults early. */
    size_t best_every_n_epochs; /**< Only every n-th epoch can be the best. */
    size_t log_every_n_steps;   /**< 0 logs no steps. */
    const char *csv_path;       /**< The first rank writes the values there, once a stage runs. Or NULL. */
    /** Its name among the values. Several optimizers add "/pg1", "/pg2" and so on. */
    const char *learning_rate_name;
    void *observer_context;
    /** Runs on every rank's main thread. A failure ends the run on all. It may make collective calls at
     *  LS_EVENT_SETUP and LS_EVENT_AFTER_BACKWARD only: all ranks reach those, or none. */
    ls_status (*observe)(void *context, ls_event event, const ls_progress *progress);
    /** A step whose gradient is not finite, or in which a unit returns LS_ERR_NUMERIC, ends the run. With
     *  this, all ranks skip it instead: it counts as a step, but moves no weight, buffer or statistic. */
    bool skip_non_finite;
} ls_trainer_options;

#define LS_TRAINER_DEFAULTS                                                                                  \
    {                                                                                                        \
        sizeof(ls_trainer_options), 0, true, false, 1, 1, 1, 1000, LS_UNLIMITED, -1, LS_UNLIMITED, 1, 0, 0,  \
            1, 50, NULL, "lr", NULL, NULL, false                                                             \
    }

/** Collective. Starts the engine if need be, and takes over its votes; it must outlive the trainer. Both
 *  structs, and the lists and names in them, are copied; a value out of range is LS_ERR_INPUT. On failure
 *  *out is NULL. */
LS_API ls_status ls_trainer_create(ls_engine *engine, const ls_trainer_model *model,
                                   const ls_trainer_options *options, ls_trainer **out);

/** Accepts NULL. */
LS_API void ls_trainer_destroy(ls_trainer *trainer);

/** Collective, between stages. Ranks then take a training step's units from one queue, so a slow one takes
 *  fewer. Which rank runs a unit varies from run to run: nothing that `run_unit` leaves on a rank, such as a
 *  buffer, may bear on the result. Units are still dealt beforehand for an ls_network, and unless the ranks
 *  share one node's memory, have one thread each, and are fewer than the step's units. */
LS_API ls_status ls_trainer_pool_units(ls_trainer *trainer);

/* The next three are local, and come before ls_trainer_fit(). If neither training nor validation reports the
 * name `monitor`, they return LS_ERR_INPUT with the names that there are. Early stopping and best-model
 * tracking look at it after each validation, or after every epoch if there is no validation set. */

typedef enum { LS_EVERY_EPOCH = 0, LS_EVERY_STEP = 1 } ls_interval;

/** Makes a schedule for one optimizer, as ls_schedule_create() does. It steps after every `frequency` epochs,
 *  or at every `frequency`-th batch of an epoch that ends a step. A plateau gets the latest value of
 *  `monitor`, and waits until there is one; for the other kinds, `monitor` is NULL. */
LS_API ls_status ls_trainer_add_schedule(ls_trainer *trainer, size_t optimizer,
                                         const ls_schedule_options *options, const char *monitor,
                                         ls_interval interval, size_t frequency);

/** Lightning's EarlyStopping. */
typedef struct {
    size_t size;
    const char *monitor;
    ls_goal goal;
    bool check_finite; /**< Stops at a value that is not finite. */
    bool has_stopping_threshold, has_divergence_threshold;
    double min_delta;            /**< An improvement must be larger than this. */
    size_t patience;             /**< Stops after this many checks in a row without one. */
    double stopping_threshold;   /**< Stops at a value better than this. */
    double divergence_threshold; /**< Stops at a value worse than this. */
} ls_early_stopping_options;

#define LS_EARLY_STOPPING_DEFAULTS                                                                           \
    { sizeof(ls_early_stopping_options), NULL, LS_MINIMIZE, true, false, false, 0, 3, 0, 0 }

/** There may be several; any one stops the run. */
LS_API ls_status ls_trainer_add_early_stopping(ls_trainer *trainer, const ls_early_stopping_options *options);

/** Keeps the averaged weights that had the best value as LS_WEIGHTS_BEST. */
LS_API ls_status ls_trainer_track_best(ls_trainer *trainer, const char *monitor, ls_goal goal);

typedef enum {
    LS_LOGGER_CSV = 0, /**< metrics.csv, with its columns sorted by name. It replaces an earlier one. */
    LS_LOGGER_TENSORBOARD = 1, /**< A new event file of scalars. */
} ls_logger_kind;

/** A log in Lightning's layout: one record for each logged step, validation, epoch and test, and steps that
 *  count from 0. */
typedef struct {
    size_t size;
    ls_logger_kind kind;
    const char *folder; /**< Made, if need be, once a stage runs. */
    const char *prefix; /**< If set, names become "PREFIX-name". */
    bool log_rates;     /**< Learning rates get a record before each epoch, or before each logged step. */
    ls_interval rate_interval;
} ls_logger_options;

#define LS_LOGGER_DEFAULTS                                                                                   \
    { sizeof(ls_logger_options), LS_LOGGER_CSV, NULL, NULL, true, LS_EVERY_EPOCH }

/** Local, between stages. The options are copied. Only the first rank writes, and only it needs to call. */
LS_API ls_status ls_trainer_add_logger(ls_trainer *trainer, const ls_logger_options *options);

/* The stages are collective, and every rank gets the same status and message. Each leaves LS_WEIGHTS_BEST in
 * use, so that ls_engine_weights() gives the final model: averaged, of the best epoch or else the last. */

/** Trains on the raw weights, and validates the averaged ones, until a limit or early stopping. Call it
 *  once. */
LS_API ls_status ls_trainer_fit(ls_trainer *trainer);

/** These run every set with LS_WEIGHTS_BEST, before fitting, after it or without it. */
LS_API ls_status ls_trainer_validate(ls_trainer *trainer);
LS_API ls_status ls_trainer_test(ls_trainer *trainer);

/** It lasts as long as the trainer, which keeps it up to date. */
LS_API const ls_progress *ls_trainer_progress(const ls_trainer *trainer);

#ifdef __cplusplus
}
#endif
#endif
