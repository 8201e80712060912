/* Predictions against their labels: overall, by species, by config_type and frame by frame. */
#ifndef LS_REPORT_GATHER_ERRORS_H
#define LS_REPORT_GATHER_ERRORS_H

#include "report/findings.h"
#include "report/gather/predictions.h"

/* Fills all of `set` from `errors` on, in `pool`. It reorders the frames. */
ls_status ls_find_errors(const ls_model_spec *spec, ls_predicted_set *predicted, ls_pool *pool,
                         ls_set_findings *set);

#endif
