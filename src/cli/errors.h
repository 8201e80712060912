/* The table of a model's errors on a set of frames. */
#ifndef LS_CLI_ERRORS_H
#define LS_CLI_ERRORS_H

#include "fit/errors.h"
#include "plan/plan.h"

/* Prints a heading, then each of values[count] that belongs to that set of that stage, with its unit
 * unless `energy_unit` is NULL. */
void ls_print_errors(const char *stage, size_t set, const ls_subset *frames, const ls_named_value *values,
                     size_t count, const char *energy_unit);

typedef struct {
    const ls_named_value *values;
    size_t count;
} ls_value_list;

/* Goes below that table. Prints the MAEs of a fine-tuned model's parent on the set, if they are known. */
void ls_print_parents_errors(ls_stage stage, size_t set, ls_value_list parents, const char *energy_unit);

/* A short form of both, with only the MAE and RMSE of each label. */
void ls_print_main_errors(ls_stage stage, size_t set, const ls_subset *frames, const ls_values *values,
                          ls_value_list parents, const char *energy_unit);

/* Prints a warning if the errors on the first validation set and on the first test set differ widely. */
void ls_doubt_unlike_errors(const ls_values *values);

/* Goes below the errors of a set. Says how many of its frames the model has met before, if any. */
void ls_print_overlap(size_t trained, size_t validated);

#endif
