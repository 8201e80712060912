/* Before a fit on the CPU starts: whether its frames fit in memory. */
#ifndef LS_FIT_ADMIT_H
#define LS_FIT_ADMIT_H

#include "fit/set.h"
#include "potential/model.h"

/* LS_ERR_MEMORY, which names the frame, if the largest frame of some set does not fit. It may prepare the
 * model. */
ls_status ls_admit_sets(ls_model *model, const ls_fit_sets *sets);

#endif
