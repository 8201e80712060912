/* Prepares a frame for a search on a device. */
#ifndef LS_ATOMS_GRIDDING_H
#define LS_ATOMS_GRIDDING_H

#include "atoms/frame.h"
#include "atoms/grid.h"
#include "base/status.h"

/* Refuses what ls_neighbours_find() would refuse at this radius, in the same words. The exceptions are
 * atoms that are on one spot or have too many neighbours, which only the search can find. */
ls_status ls_search_grid_make(const ls_frame *frame, double radius, ls_search_grid *grid);

#endif
