/* How gradients become weights. The rules and defaults are those of torch.optim. */
#ifndef LOCKSTEP_OPTIMIZER_H
#define LOCKSTEP_OPTIMIZER_H

#include <stdbool.h>
#include <stddef.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    LS_ADAM = 0,  /**< Weight decay is added to the gradient. */
    LS_ADAMW = 1, /**< Weight decay shrinks the weights. Mind that torch's AdamW defaults to 0.01. */
} ls_optimizer_kind;

typedef struct {
    size_t size;
    ls_optimizer_kind kind;
    bool amsgrad;
    double learning_rate, beta1, beta2, epsilon, weight_decay;
} ls_optimizer_options;

#define LS_OPTIMIZER_DEFAULTS                                                                                \
    { sizeof(ls_optimizer_options), LS_ADAM, false, 1e-3, 0.9, 0.999, 1e-8, 0 }

/** Whether a monitored value is better when lower or when higher. */
typedef enum { LS_MINIMIZE = 0, LS_MAXIMIZE = 1 } ls_goal;

/** ReduceLROnPlateau. */
typedef struct {
    size_t size;
    ls_goal goal;
    bool absolute_threshold; /**< Otherwise `threshold` is relative to the best value. */
    double factor, threshold;
    size_t patience, cooldown;
    double min_learning_rate;
    double epsilon; /**< A cut of this much or less is not made. */
} ls_plateau_options;

#define LS_PLATEAU_DEFAULTS                                                                                  \
    { sizeof(ls_plateau_options), LS_MINIMIZE, false, 0.1, 1e-4, 10, 0, 0, 1e-8 }

/** A rule for the learning rate. It is local: ranks that feed it the same values get the same rates. */
typedef struct ls_schedule ls_schedule;

/** A value out of range is LS_ERR_INPUT. On failure *out is NULL. */
LS_API ls_status ls_schedule_create_plateau(const ls_plateau_options *options, ls_schedule **out);

/** Accepts NULL. */
LS_API void ls_schedule_destroy(ls_schedule *schedule);

/** Takes one step with the monitored value, and returns the rate that follows `learning_rate`. */
LS_API double ls_schedule_step(ls_schedule *schedule, double learning_rate, double monitored);

#ifdef __cplusplus
}
#endif
#endif
