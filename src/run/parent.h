/* What a run takes from the saved model that it fine-tunes. */
#ifndef LS_RUN_PARENT_H
#define LS_RUN_PARENT_H

#include "config/config.h"
#include "run/open_model.h"

/* The plan's model, with the weights of its parent. The plan was read with the opener of `parents`. */
ls_status ls_create_tuned_model(const ls_plan *plan, const ls_parents *parents, ls_model **out);

/* Local. Refuses a saved model that records another known unit of energy than `unit`. */
ls_status ls_check_parents_unit(const char *path, const char *unit);

/* For ls_late_values, with an ls_parents as its context. */
ls_status ls_saved_model_value(void *parents, ls_tree *tree, const ls_node *site, const char *written,
                               ls_saved_value value, ls_node **out);

#endif
