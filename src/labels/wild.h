/* Labels that no calculation gave, and a scale that a few huge ones do not set. Both are local, and give
 * every rank the same. */
#ifndef LS_LABELS_WILD_H
#define LS_LABELS_WILD_H

#include "data/dataset.h"

/* Leaves out the labels that are far beyond those of the file's other frames, and beyond what matter gives
 * unless atoms collide, and forces that are all 0 for no reason, and says so. Adds their number to *count. */
ls_status ls_leave_out_wild_labels(ls_dataset *file, size_t *count);

/* The RMS force component, with the few that are far beyond a usual frame's largest cut down to size. 0 if
 * that makes little difference. */
ls_status ls_tamed_force_rms(const ls_subset *frames, double *rms);

#endif
