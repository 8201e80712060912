/* A cache of the neighbour lists of numbered frames. Lists are kept, at 8 bytes a pair, until the budget
 * is spent, and the others are searched for each time. A list is the same either way, bit for bit. */
#ifndef LS_ATOMS_PAIR_CACHE_H
#define LS_ATOMS_PAIR_CACHE_H

#include "atoms/neighbours.h"

typedef struct ls_pair_cache ls_pair_cache;

/* The budget, in bytes, covers the index too. Memory is touched only as it is filled. */
ls_status ls_pair_cache_create(size_t frame_count, double cutoff, size_t budget, ls_pair_cache **out);
void ls_pair_cache_destroy(ls_pair_cache *cache);

/* As ls_neighbours_find(). A number must always stand for the same frame. Threads may call it at the same
 * time, each with a list of its own. */
ls_status ls_pair_cache_find(ls_pair_cache *cache, size_t number, const ls_frame *frame, ls_neighbours *list);

#endif
