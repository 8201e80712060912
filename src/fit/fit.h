/* A potential and its data as a model of the engine:
 *
 *     ls_survey each set, ls_model_create, ls_engine_create
 *     ls_fit_create, ls_fit_use_devices, ls_engine_start
 *     ls_trainer_create(engine, ls_fit_trainer_model(fit), ...)
 *     ls_trainer_fit, ls_trainer_test, ls_fit_adopt_weights, ls_model_save
 *
 * Terms and weighted_sum are reported under train_loss_{step,epoch}/, train_metric_{step,epoch}/,
 * valK_epoch/ and testK_epoch/. A term with no labels at all is NaN, and left out of weighted_sum.
 *
 * Each member of a committee trains on a loss of its own, and what is reported of training pools their
 * errors. Validation and test measure the members' mean. */
#ifndef LS_FIT_FIT_H
#define LS_FIT_FIT_H

#include "fit/device/feeders.h"
#include "fit/survey.h"
#include "lockstep/trainer.h"
#include "potential/model.h"

typedef struct ls_fit ls_fit;

/* Local. Declares the model's tensors to an engine that has none yet. The engine trains the model's own
 * parameters in place. The model must outlast the fit. */
ls_status ls_fit_create(const ls_world *world, ls_engine *engine, ls_model *model, ls_fit_sets sets,
                        ls_fit **out);
void ls_fit_destroy(ls_fit *fit);

/* Collective, once the optimizers have their parameters. Moves the work from the CPU to this rank's devices,
 * if it has any, and reserves their memory for steps of `step_frames` frames in the whole job. The devices
 * and their list must outlast the fit. */
ls_status ls_fit_use_devices(ls_fit *fit, ls_world *world, ls_device *const *devices, size_t count,
                             size_t step_frames);

/* Those of the devices in use, for predictions between the stages. */
const ls_feeders *ls_fit_feeders(const ls_fit *fit);

/* Local, and needs no device. What a device would need for steps of `step_frames` frames of its own. */
ls_status ls_fit_device_needs(const ls_fit *fit, size_t step_frames, ls_device_needs *needs);

/* It lasts as long as the fit. The trainer's unit_samples should stay 1. */
const ls_trainer_model *ls_fit_trainer_model(const ls_fit *fit);

/* The most that cached neighbour lists may come to take, in MiB. */
double ls_fit_cache_megabytes(const ls_fit *fit);

/* Gives back the memory that its frames have taken on the CPU, so that other work can have it. */
void ls_fit_shrink(const ls_fit *fit);

/* Copies the engine's weights in use, which after a stage are the final ones, over the model's own.
 * The raw weights are lost, so training cannot go on. */
void ls_fit_adopt_weights(const ls_fit *fit);

#endif
