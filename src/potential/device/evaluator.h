/* Gives the results of potential/evaluator.h, bit for bit, for frames that no gradient follows. The device
 * also finds their neighbours. One thread uses it at a time, under our floating-point modes. */
#ifndef LS_POTENTIAL_DEVICE_EVALUATOR_H
#define LS_POTENTIAL_DEVICE_EVALUATOR_H

#include "base/device/device.h"
#include "potential/device/listed_domain.h"
#include "potential/device/typed_frame.h"
#include "potential/model.h"
#include "potential/prediction.h"

typedef struct ls_device_evaluator ls_device_evaluator;

/* The atoms' virials come with the forces. */
typedef enum { LS_WANT_FORCES, LS_WANT_ATOM_VIRIALS, LS_WANT_FEATURES } ls_want;

/* Compiles the kernels, and sends the weights that the model last prepared. The model and the device must
 * outlive it. `skin` is as in ls_neighbours. */
ls_status ls_device_evaluator_create(const ls_model *model, ls_device *device, double skin,
                                     ls_device_evaluator **out);
void ls_device_evaluator_destroy(ls_device_evaluator *self); /* accepts NULL */

/* Evaluates the first *taken frames as one wave, and waits for it: as many as suit the device, and at least
 * one. If a frame is to blame for a failure, its index is left in *blamed. */
ls_status ls_device_evaluator_run(ls_device_evaluator *self, const ls_typed_frame *frames, size_t count,
                                  ls_want want, size_t *taken, size_t *blamed);

/* These three read a frame of that wave. A prediction's arrays last until the next one is asked for. */
ls_status ls_device_evaluator_predict(ls_device_evaluator *self, size_t index, const ls_frame *frame,
                                      ls_prediction *prediction);
const double *ls_device_evaluator_atom_virials(const ls_device_evaluator *self, size_t index);
void ls_device_evaluator_describe(const ls_device_evaluator *self, size_t index, double *features);

/* Evaluates a domain as a wave of one frame, and waits for the device before each of its exchanges.
 * Between two exchanges it fails only if the device is lost. */
ls_status ls_device_evaluator_run_domain(ls_device_evaluator *self, const ls_listed_domain *domain,
                                         ls_want want, ls_prediction *prediction);

/* How many waves have searched for neighbours. */
size_t ls_device_evaluator_search_count(const ls_device_evaluator *self);

#endif
