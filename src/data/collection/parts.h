/* A collection's files may come from different codes or settings, so labels are judged part by part.
 * A part is a file with enough frames to judge, or else a run of files that lie together and are named
 * alike. A long run is also judged in slices, whose bounds mean nothing, so that a fault in some of its files
 * shows. */
#ifndef LS_DATA_COLLECTION_PARTS_H
#define LS_DATA_COLLECTION_PARTS_H

#include "data/records.h"

/* Sets the parts and slices of a collection whose frames are settled. */
ls_status ls_collection_find_parts(struct ls_dataset *dataset);

#endif
