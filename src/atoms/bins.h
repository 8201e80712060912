/* Finds the points near a point. Points are sorted into hashed cubic bins, so empty space costs nothing. */
#ifndef LS_ATOMS_BINS_H
#define LS_ATOMS_BINS_H

#include "atoms/points.h"

/* A zeroed one is empty. Its memory is kept from one frame to the next. */
typedef struct {
    const ls_points *points;
    uint32_t *table;       /* [columns, points + padding]: the points, sorted by bucket */
    uint32_t *starts;      /* [buckets + 2]: where each bucket begins in a column */
    uint32_t bucket_count; /* 0 if the points are too few to be worth sorting */
    size_t table_capacity, start_capacity;
} ls_bins;

ls_status ls_bins_fill(ls_bins *bins, const ls_points *points);

/* Writes the indices of the points after `centre` that are within reach of it, and perhaps a few
 * more, in ascending order. Returns how many. `near` has room for every point. Threads may search at the same
 * time. */
size_t ls_bins_search(const ls_bins *bins, uint32_t centre, uint32_t *near);

void ls_bins_release(ls_bins *bins);

#endif
