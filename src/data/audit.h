/* Warnings of data that read well but look wrong. They assume lengths in ångström, and no unit of energy. */
#ifndef LS_DATA_AUDIT_H
#define LS_DATA_AUDIT_H

#include "data/dataset.h"

/* Looks for overlapping atoms and outliers in up to `most_frames` frames, spread evenly.
 * It fails only for lack of memory, or if the meter's watcher ends it. */
ls_status ls_audit(const ls_dataset *dataset, size_t most_frames);

#endif
