/* From a resolved config to its plan. */
#ifndef LS_PLAN_READ_H
#define LS_PLAN_READ_H

#include "plan/plan.h"

/* Reads the config, and marks its incidental nodes. The plan lives in `pool` and points into `root`.
 * With a zeroed `opener`, a config that names a saved model is refused. */
ls_status ls_plan_read(ls_pool *pool, ls_node *root, ls_model_opener opener, ls_plan **out);

/* Sets what these overrides say of how to read the data, for a run whose config is yet to be chosen. */
ls_status ls_plan_reading(ls_tree *tree, const char *const *overrides, size_t count,
                          ls_read_options *options);

#endif
