/* Labels that no calculation gave, and a scale that a few huge ones do not set. Both are local, and give
 * every rank the same. */
#ifndef LS_LABELS_WILD_H
#define LS_LABELS_WILD_H

#include "data/dataset.h"

/* Leaves out wild labels, says so, and adds their number to *count. A label is wild if it is far beyond
 * those of the file's other frames, and beyond what matter gives unless atoms collide. So are forces that
 * are all 0 without a symmetry that makes them so. */
ls_status ls_leave_out_wild_labels(ls_dataset *file, size_t *count);

/* The RMS force component, after the few that are far beyond a usual frame's largest have been capped. It
 * is 0 if the cap makes little difference. */
ls_status ls_tamed_force_rms(const ls_subset *frames, double *rms);

#endif
