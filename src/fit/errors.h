/* A finished model's errors against whichever labels some files have. */
#ifndef LS_FIT_ERRORS_H
#define LS_FIT_ERRORS_H

#include "data/dataset.h"
#include "fit/fit.h"
#include "lockstep/world.h"
#include "potential/model.h"

typedef struct {
    const char *name; /* such as test0_epoch/forces_mae */
    double value;
} ls_named_value;

/* Collective. Surveys and evaluates sets[set_count], and lists the terms of ls_standard_metrics() set by set,
 * in `pool`. A set with no labels is LS_ERR_INPUT. */
ls_status ls_model_errors(ls_world *world, ls_model *model, ls_device *const *devices, size_t device_count,
                          const ls_subset *sets, size_t set_count, ls_pool *pool, ls_named_value **values,
                          size_t *value_count);

/* Collective. The same for validation and test sets that have their surveys and their metrics. */
ls_status ls_measure_sets(ls_world *world, ls_model *model, ls_device *const *devices, size_t device_count,
                          ls_fit_sets sets, ls_pool *pool, ls_named_value **values, size_t *value_count);

/* For an observer at LS_EVENT_EVALUATING, with the sets of that stage: reports to the meter. */
ls_status ls_meter_evaluation(const ls_fit_set *sets, const ls_progress *progress);

#endif
