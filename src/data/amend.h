/* Changes to a file's labels that are decided after it has been read. Its store stays as it is. */
#ifndef LS_DATA_AMEND_H
#define LS_DATA_AMEND_H

#include "atoms/elements.h"
#include "data/sample.h"

struct ls_dataset;

/* From now on that label of the file's frame is absent. Neither function takes a join. */
ls_status ls_dataset_leave_out(struct ls_dataset *dataset, const ls_sample *sample, ls_label label);

/* From now on each energy is less by the offsets of its frame's atoms. */
ls_status ls_dataset_lower_energies(struct ls_dataset *dataset, const double offsets[LS_ELEMENT_COUNT]);

/* For ls_dataset_sample(). */
void ls_amend_sample(const struct ls_dataset *dataset, ls_sample *sample);

#endif
