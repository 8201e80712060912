/* A collection's files may come from different codes or settings, so labels are judged member by member.
 * A member is a file with enough frames to judge, or else a run of files that lie together and are named
 * alike. A long run is also judged in slices, whose bounds mean nothing, so that a fault in a part of it
 * shows. */
#ifndef LS_DATA_COLLECTION_MEMBERS_H
#define LS_DATA_COLLECTION_MEMBERS_H

#include "data/records.h"

/* Sets the members and slices of a collection whose frames are settled. */
ls_status ls_collection_find_members(struct ls_dataset *dataset);

#endif
