/* Lightning's limit_*_batches and val_check_interval, which wait for the sizes of the sets.
 * A batch is the config's, whatever the launch. */
#ifndef LS_RUN_BATCHES_H
#define LS_RUN_BATCHES_H

#include "run/sets.h"

/* Keeps the first batches of each validation and test set. A limit of 0 drops the sets. */
ls_status ls_limit_sets(const ls_plan *plan, ls_sets *sets);

/* Sets the options that count training batches. */
ls_status ls_limit_training(const ls_plan *plan, const ls_trainer_model *model, ls_trainer_options *options);

#endif
