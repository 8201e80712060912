/* Hiding what a folder holds beside its data: second copies of a calculation, and structures with no
 * labels. */
#ifndef LS_DATA_COLLECTION_SIFT_H
#define LS_DATA_COLLECTION_SIFT_H

#include "data/records.h"

/* Hides each frame that another file has too, with the same labels, to the digits that programs print.
 * With `needs_labels`, it also hides the files in which no frame has one, unless all are so. */
ls_status ls_collection_sift(struct ls_dataset *dataset, bool needs_labels);

#endif
