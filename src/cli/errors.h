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

/* Below that, the MAEs that the parent of a fine-tuned model has on the set, if they are known. */
void ls_print_parents_errors(ls_stage stage, size_t set, ls_value_list parents, const char *energy_unit);

/* Both in brief: the MAE and RMSE of each label. */
void ls_print_main_errors(ls_stage stage, size_t set, const ls_subset *frames, const ls_values *values,
                          ls_value_list parents, const char *energy_unit);

/* Says so if the first validation set and the first test set tell different stories. */
void ls_doubt_unlike_errors(const ls_values *values);

/* Below the errors of a set: how many of its frames are not new to the model, if any. */
void ls_print_overlap(size_t trained, size_t validated);

#endif
