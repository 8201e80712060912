/* Leaving out what weighs 0. Such labels are often nonsense, which must reach no statistic or error either.
 */
#ifndef LS_DATA_WEIGHING_H
#define LS_DATA_WEIGHING_H

#include "data/records.h"

/* Hides the frames in which nothing counts, and makes ls_hide_weightless() work. A file in which nothing at
 * all counts is left whole, since that is one way to mark a test set. */
ls_status ls_dataset_weigh(struct ls_dataset *dataset);

/* Makes the labels that weigh 0 absent. */
void ls_hide_weightless(const struct ls_dataset *dataset, const ls_record *record, ls_sample *sample);

#endif
