/* The data sets of a plan: found, read, split, checked and measured. */
#ifndef LS_RUN_SETS_H
#define LS_RUN_SETS_H

#include "base/paths.h"
#include "fit/survey.h"
#include "plan/plan.h"

/* A zeroed one is empty. Sets that no stage uses are left out. */
typedef struct {
    ls_pool pool;
    size_t file_count;
    struct ls_open_file *files;
    size_t concatenation_count;
    ls_dataset **concatenations;
    ls_dataset *joined; /* the training sets, if there are several */
    ls_subset *joined_parts;
    size_t joined_count;
    size_t counts[LS_STAGE_COUNT];
    ls_fit_set *of[LS_STAGE_COUNT];
    ls_data_statistics statistics; /* of the training set, if the model waits for them */
    bool as_in_0_1;                /* set before they are read, for a run that release 0.1.0 began */
} ls_sets;

/* Local, on each of `ranks`. The plan must outlive the sets. */
ls_status ls_sets_read(ls_sets *sets, const ls_plan *plan, const char *config_path, size_t ranks);

/* Collective. Also warns of labels that look wrong. */
ls_status ls_sets_survey(ls_sets *sets, const ls_plan *plan, ls_world *world);

/* The statistics, as the map that ${training_data_stats:NAME} looks in. */
ls_status ls_sets_statistics(const ls_sets *sets, const ls_plan *plan, ls_tree *tree, ls_node **out);

/* A map from the names of the plan's types to their values. */
ls_status ls_per_type_node(ls_tree *tree, const ls_plan *plan, const ls_per_type *values, ls_node **out);

ls_dataset *ls_sets_file(const ls_sets *sets, size_t index);
bool ls_sets_train_on(const ls_sets *sets, const ls_dataset *file);

bool ls_is_read_from(const ls_dataset *dataset, const char *path);
bool ls_sets_hold_file(const ls_sets *sets, const char *path);

/* LS_ERR_INPUT if a file's labels are unclear, or are not the ones to use. */
ls_status ls_sets_vet(const ls_sets *sets, const ls_plan *plan, bool trusts_labels);

void ls_sets_release(ls_sets *sets);

/* Makes the data paths of the plan's config absolute, so that it can be run from anywhere. */
ls_status ls_pin_data_paths(ls_pool *pool, const ls_plan *plan, const char *config_path);

#endif
