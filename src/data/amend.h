/* Changes to a file's labels that are decided after it has been read. Its store stays as it is. */
#ifndef LS_DATA_AMEND_H
#define LS_DATA_AMEND_H

#include "atoms/elements.h"
#include "data/sample.h"

struct ls_dataset;

/* From now on that label of the file's frame is absent. No function here accepts a joined data set. */
ls_status ls_dataset_leave_out(struct ls_dataset *dataset, const ls_sample *sample, ls_label label);

/* From now on each energy is lower by the sum of the offsets of its frame's atoms. */
ls_status ls_dataset_lower_energies(struct ls_dataset *dataset, const double offsets[LS_ELEMENT_COUNT]);

/* The layout of the array of labels that ls_dataset_relabel() takes. */
enum { LS_GIVEN_ENERGY, LS_FIRST_GIVEN_STRESS, LS_FIRST_GIVEN_FORCE = LS_FIRST_GIVEN_STRESS + 9 };

/* From now on the frame has these labels, which are not copied, and no weight or config_type. */
ls_status ls_dataset_relabel(struct ls_dataset *dataset, const ls_sample *sample, const double *labels);

/* Applies the amendments to a sample that has just been taken from its record. */
void ls_amend_sample(const struct ls_dataset *dataset, ls_sample *sample);

#endif
