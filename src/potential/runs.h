/* Rows grouped by a key, for weights that depend on atom types. */
#ifndef LS_POTENTIAL_RUNS_H
#define LS_POTENTIAL_RUNS_H

#include "potential/kernels/views.h"

/* Fills order[first] to order[end - 1] with those rows, by rising key and then rising row. For short lists.
 */
static inline void ls_sort_rows(const int32_t *keys, size_t first, size_t end, int32_t *order) {
    for (size_t row = first; row < end; row++) {
        size_t place = row;
        for (; place > first && keys[order[place - 1]] > keys[row]; place--)
            order[place] = order[place - 1];
        order[place] = (int32_t)row;
    }
}

/* Moves `run`, which starts empty, on to the next rows of its list that share a key. False at `end`. */
static inline bool ls_next_run(ls_rows *run, const int32_t *keys, size_t end, size_t *key) {
    run->first += run->count;
    if (run->first == end) return false;
    *key = (size_t)keys[run->list[run->first]];
    for (run->count = 1;
         run->first + run->count < end && (size_t)keys[run->list[run->first + run->count]] == *key;)
        run->count++;
    return true;
}

#endif
