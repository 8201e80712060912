/* What a run takes from the saved model that it fine-tunes, and what it gives back. */
#ifndef LS_RUN_PARENT_H
#define LS_RUN_PARENT_H

#include "run/state.h"

/* Local. Makes the run's model from its parent, or from the file of --init. */
ls_status ls_start_from_parent(ls_run *run);

/* Local. The plan's model with the weights of a file, as --init would make it. If the plan tunes only some
 * types, the file may have more, and *whole gets all of it. The caller destroys both. */
ls_status ls_open_start(const ls_plan *plan, const char *path, const char *head, ls_model **out,
                        ls_model **whole);

/* The model that has the types which this run does not tune, or NULL if it tunes all. Once the run is
 * prepared, only the first rank has it. */
const ls_model *ls_whole_parent(const ls_run *run);

/* Lets go of those saved models that are no longer needed. */
void ls_release_parents(ls_run *run);

/* Collective, before the model has trained. Measures it on the sets that the run will be judged on. */
ls_status ls_measure_parent(ls_run *run);

/* On the first rank. Writes the run's model, with all of its parent's types. */
ls_status ls_save_run_model(const ls_run *run, const char *path);

/* The `saved_value` of ls_late_values. Its context is an ls_parents. */
ls_status ls_saved_model_value(void *parents, ls_tree *tree, const ls_node *site, const char *written,
                               ls_saved_value value, ls_node **out);

#endif
