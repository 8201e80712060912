/* Rules for an optimizer's learning rate: those of torch.optim.lr_scheduler. */
#ifndef LOCKSTEP_SCHEDULE_H
#define LOCKSTEP_SCHEDULE_H

#include <stdbool.h>
#include <stddef.h>

#include "lockstep/optimizer.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Whether a monitored value is better when lower or when higher. */
typedef enum { LS_MINIMIZE = 0, LS_MAXIMIZE = 1 } ls_goal;

/** The rate after t steps. The base is the optimizer's rate when the schedule is made. */
typedef enum {
    /** Times `factor`, down to min_learning_rate, whenever the monitored value stops improving. */
    LS_SCHEDULE_PLATEAU = 0,
    /** A cosine wave that falls from the base to min_learning_rate in `period` steps, and then rises
     *  again. */
    LS_SCHEDULE_COSINE = 1,
    /** The same fall again and again, each `growth` times as long as the last. */
    LS_SCHEDULE_RESTARTS = 2,
    LS_SCHEDULE_LINEAR = 3,      /**< The base times `factor`, moving to end_factor in `period` steps. */
    LS_SCHEDULE_CONSTANT = 4,    /**< The base times `factor` for `period` steps, and then the base. */
    LS_SCHEDULE_EXPONENTIAL = 5, /**< base factor^t */
    LS_SCHEDULE_STEP = 6,        /**< base factor^floor(t / period) */
    LS_SCHEDULE_MULTISTEP = 7,   /**< base factor^(the milestones reached) */
    /** OneCycleLR over `period` steps, after which it keeps its last values. It ignores the base. */
    LS_SCHEDULE_ONE_CYCLE = 8,
    /** The `parts` in turn, changing at the milestones. Each starts at its own step 0, from the base. */
    LS_SCHEDULE_SEQUENCE = 9,
} ls_schedule_kind;

typedef struct ls_schedule_options {
    size_t size;
    ls_schedule_kind kind;
    size_t period, growth;
    double factor, end_factor, min_learning_rate;
    const size_t *milestones;
    size_t milestone_count;
    /** [milestone_count + 1], of which none is a plateau, a cycle or a sequence. */
    const struct ls_schedule_options *const *parts;

    /* The plateau. */
    ls_goal goal;
    bool absolute_threshold; /**< Otherwise `threshold` is relative to the best value. */
    double threshold;        /**< An improvement must be larger. */
    size_t patience;         /**< The steps without one that pass before a cut. */
    size_t cooldown;         /**< The steps after a cut that do not count. */
    double epsilon;          /**< A cut of this much or less is not made. */

    /* The cycle. */
    double max_learning_rate;
    double rise;                       /**< The share of the period in which the rate rises. */
    double start_divisor, end_divisor; /**< The highest rate over the first, and the first over the last. */
    double min_momentum, max_momentum;
    bool cycle_momentum; /**< The momentum, or beta1, falls while the rate rises, and comes back. */
    bool linear;         /**< Straight lines in place of cosines. */
    bool three_phase; /**< It falls back to the first rate as fast as it rose, and only then to the last. */
} ls_schedule_options;

#define LS_SCHEDULE_DEFAULTS                                                                                 \
    {                                                                                                        \
        sizeof(ls_schedule_options), LS_SCHEDULE_PLATEAU, 0, 1, 0.1, 1, 0, NULL, 0, NULL, LS_MINIMIZE,       \
            false, 1e-4, 10, 0, 1e-8, 0, 0.3, 25, 1e4, 0.85, 0.95, true, false, false                        \
    }

/** It is local: ranks that step it alike get the same rates. */
typedef struct ls_schedule ls_schedule;

/** Takes charge of one optimizer of an engine, which must outlive it, and sets the rate for t = 0. The
 *  options and their lists are copied; a value out of range is LS_ERR_INPUT. On failure *out is NULL. */
LS_API ls_status ls_schedule_create(ls_engine *engine, size_t optimizer, const ls_schedule_options *options,
                                    ls_schedule **out);

/** Accepts NULL. */
LS_API void ls_schedule_destroy(ls_schedule *schedule);

/** Takes one step, and sets the optimizer's rate. Only a plateau looks at `monitored`. */
LS_API ls_status ls_schedule_step(ls_schedule *schedule, double monitored);

#ifdef __cplusplus
}
#endif
#endif
