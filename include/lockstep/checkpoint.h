/* Checkpoints: all that a run needs to go on with the same bits, on any ranks, threads and strategy.
 *
 *     both loops:  ls_checkpoint_folder_open, ls_checkpoint_open
 *     your loop:   ls_engine_declare_state ..., ls_engine_load; now and then ls_checkpoint_folder_save
 *     our loop:    ls_trainer_keep_checkpoints, ls_trainer_resume, ls_trainer_fit
 *
 * Only the first rank touches files, a slice at a time. So the others need not see its file system, and no
 * rank holds more than its shard. docs/checkpoint-file.md has the format. */
#ifndef LOCKSTEP_CHECKPOINT_H
#define LOCKSTEP_CHECKPOINT_H

#include <stdbool.h>
#include <stddef.h>

#include "lockstep/trainer.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The version of the format that this release writes. */
#define LS_CHECKPOINT_VERSION "1"

/** A checkpoint that has been opened and found whole. It needs no engine. */
typedef struct ls_checkpoint ls_checkpoint;

/** Collective, or local if `world` is NULL; to be loaded on several ranks, it needs their world. It changes
 *  no file. The world must outlive the checkpoint.
 *
 *  `path` is a file, or a folder of step-N.ckpt files. Of those it takes the newest that is whole, with a
 *  warning for each damaged one. A folder that has none gives LS_OK and a NULL *out. It is LS_ERR_INPUT if
 *  the path is missing, if all that it leads to is damaged, or if a later release wrote it. */
LS_API ls_status ls_checkpoint_open(ls_world *world, const char *path, ls_checkpoint **out);

/** Local. Accepts NULL. */
LS_API void ls_checkpoint_close(ls_checkpoint *checkpoint);

/** Where the run stood. Later releases may add fields at the end. From your loop, all but `steps` are 0. */
typedef struct {
    size_t steps;
    size_t epochs;              /**< Those that had ended. */
    size_t batches;             /**< Those taken of the next one. */
    double seconds;             /**< The wall time of fitting, over all resumes. */
    ls_stop_reason stop_reason; /**< Why it was stopping, if it was. */
} ls_checkpoint_position;

/* The next four are local, work on every rank, and give what lasts as long as the checkpoint. */

LS_API const char *ls_checkpoint_path(const ls_checkpoint *checkpoint);
LS_API const ls_checkpoint_position *ls_checkpoint_get_position(const ls_checkpoint *checkpoint);

/** The text of ls_engine_set_note(), or NULL if it has no such note. */
LS_API const char *ls_checkpoint_note(const ls_checkpoint *checkpoint, const char *name);

/** The values of ls_engine_declare_state(), or NULL if it has none of that name and dtype. */
LS_API const void *ls_checkpoint_state(const ls_checkpoint *checkpoint, const char *name, ls_dtype dtype,
                                       size_t *count);

/** Local, at any time, and alike on every rank. Adds values[count] to every checkpoint: a position in the
 *  data, a random state. They stay the caller's. The first rank's are saved, and loading overwrites those of
 *  all. A checkpoint that lacks the name leaves them alone, so a program can add state later in its life. */
LS_API ls_status ls_engine_declare_state(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                         void *values);

/** Local, at any time; only the first rank needs to call. Adds text of any length to every checkpoint from
 *  now on, or replaces it: a config, a fingerprint of the data. It is copied, and loading never changes
 *  it. */
LS_API ls_status ls_engine_set_note(ls_engine *engine, const char *name, const char *text);

/** Collective, between steps. Saves the weights (raw, averaged and best), the optimizers with their rates,
 *  the schedules, the loss scale, what is frozen, the buffers, the declared state and the notes. A file at
 *  `path` stays until the new one is whole and on the disk. After a failure, which all ranks share, training
 *  can go on. Weights or moments that are not finite are LS_ERR_NUMERIC, and are not saved. */
LS_API ls_status ls_engine_save(ls_engine *engine, const char *path);

/** Collective, between steps, once the schedules have been made. Restores all of that, and puts the raw
 *  weights in use. Other tensors or another kind of optimizer are LS_ERR_INPUT, and nothing has changed. */
LS_API ls_status ls_engine_load(ls_engine *engine, const ls_checkpoint *checkpoint);

/** The folder of one run's checkpoints, which are named step-N.ckpt. */
typedef struct ls_checkpoint_folder ls_checkpoint_folder;

/** Collective. Makes the folder if need be, locks it, and removes the drafts that a killed run left. The lock
 *  ends with the process, however that ends. A folder that a live run holds, or that cannot be written, is
 *  LS_ERR_INPUT. The `keep` newest checkpoints will stay, at least 1. On failure *out is NULL. */
LS_API ls_status ls_checkpoint_folder_open(ls_world *world, const char *path, size_t keep,
                                           ls_checkpoint_folder **out);

/** Local. Releases the lock. Accepts NULL. */
LS_API void ls_checkpoint_folder_close(ls_checkpoint_folder *folder);

/** Collective. ls_engine_save() into the folder, which then drops its oldest. */
LS_API ls_status ls_checkpoint_folder_save(ls_checkpoint_folder *folder, ls_engine *engine);

/** Local. To start afresh: removes the checkpoints of ours that lie directly in a folder, whatever they are
 *  called, and nothing else. The folder may be missing. */
LS_API ls_status ls_checkpoint_remove_all(const char *folder);

/** When the trainer saves, besides whenever it stops. None of this changes the result. */
typedef struct {
    size_t size;
    /** An epoch's end is saved, unless saving would then take more than this share of the time. With 1 all
     *  are, and with 0 none. */
    double epoch_share;
    double every_seconds; /**< At the first step so long after the last checkpoint. Negative for never. */
    size_t every_n_steps; /**< 0 for never. */
} ls_cadence_options;

#define LS_CADENCE_DEFAULTS                                                                                  \
    { sizeof(ls_cadence_options), 0.01, 600, 0 }

/* The next two are local, alike on every rank, and come before ls_trainer_resume() and ls_trainer_fit(). */

/** Has ls_trainer_fit() save into the folder, which must stay open until then. `cadence` may be NULL.
 *  Unless the trainer is resumed, fitting refuses a folder that has checkpoints. If it is, those of later
 *  steps get the suffix ".unused". */
LS_API ls_status ls_trainer_keep_checkpoints(ls_trainer *trainer, ls_checkpoint_folder *folder,
                                             const ls_cadence_options *cadence);

/** Lightning's ModelCheckpoint: more checkpoints, under names of your choice. They are whole ones, and any
 *  can be resumed. Which weights are LS_WEIGHTS_BEST is up to ls_trainer_track_best() alone. */
typedef struct {
    size_t size;
    const char *dirpath; /**< NULL is the trainer's folder of checkpoints. */
    /** Such as "{epoch}-{val0_epoch/loss:.2f}", to which ".ckpt" is added. NULL is "{epoch}-{step}". */
    const char *filename;
    const char *monitor; /**< NULL ranks by age: save_top_k must then be 0, 1 or LS_UNLIMITED. */
    ls_goal goal;
    bool save_last;               /**< last.ckpt is the run's newest checkpoint, whatever caused that. */
    bool auto_insert_metric_name; /**< "{epoch}" gives "epoch=3". */
    /** A name that is taken gets "-v1", and so on. If false, only one whose file is no checkpoint does. */
    bool enable_version_counter;
    size_t save_top_k; /**< So many of the best stay. LS_UNLIMITED keeps all. */
    /* At most one of the three may be on. With none, only last.ckpt is written. */
    size_t every_n_epochs;      /**< After each validation of every n-th epoch, or at its end. 0 is off. */
    size_t every_n_train_steps; /**< 0 is off. */
    double train_time_interval; /**< In seconds. Negative is off. */
} ls_model_checkpoint_options;

#define LS_MODEL_CHECKPOINT_DEFAULTS                                                                         \
    { sizeof(ls_model_checkpoint_options), NULL, NULL, NULL, LS_MINIMIZE, false, true, true, 1, 1, 0, -1 }

/** Adds a ModelCheckpoint. It needs ls_trainer_keep_checkpoints() too, and touches no file yet. There may be
 *  several. The options are copied; a bad one is LS_ERR_INPUT. */
LS_API ls_status ls_trainer_add_model_checkpoint(ls_trainer *trainer,
                                                 const ls_model_checkpoint_options *options);

/** For a run that replaces another in the same files. Local, alike on every rank, and before any stage.
 *  The trainer keeps its logs in memory, and changes no file until it has a checkpoint that it can write.
 *  Then the first rank calls `make_room`, once, which must remove the earlier run's checkpoints. */
LS_API ls_status ls_trainer_defer_files(ls_trainer *trainer, ls_status (*make_room)(void *context),
                                        void *context);

/** Collective, between stages. Ends that wait now, if it has not ended: call it before you save a result. */
LS_API ls_status ls_trainer_take_files(ls_trainer *trainer);

/** Collective, after the schedules, monitors and loggers have been added and before any stage. A NULL
 *  checkpoint changes nothing, and any other may be closed afterwards. It writes no file.
 *
 *  It is ls_engine_load(), and restores the place in the epoch, the values, the monitors and the time spent.
 *  ls_trainer_fit() then cuts the CSV logs back to that moment and goes on, to the bytes of a run that had
 *  this trainer's limits from the start. A model's `report` may come before its first `begin_step`.
 *  Another seed, batch or number of samples is LS_ERR_INPUT, and nothing has changed. */
LS_API ls_status ls_trainer_resume(ls_trainer *trainer, const ls_checkpoint *checkpoint);

/** Local. Whether a limit or early stopping leaves ls_trainer_fit() no step to take. Calling it all the same
 *  ends the run as it ended before: it gives the same final weights, values and logs. */
LS_API bool ls_trainer_is_finished(const ls_trainer *trainer);

#ifdef __cplusplus
}
#endif
#endif
