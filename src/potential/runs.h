/* Rows grouped by a key, for weights that depend on atom types. */
#ifndef LS_POTENTIAL_RUNS_H
#define LS_POTENTIAL_RUNS_H

#include "potential/kernels/views.h"

/* Lists the rows from `first` to end - 1, by rising key and then rising row. It suits few distinct keys. */
static inline void ls_sort_rows(const int32_t *keys, size_t first, size_t end, int32_t *order) {
    size_t listed = 0;
    for (int32_t key = -1; listed < end - first;) {
        int32_t next = INT32_MAX;
        for (size_t row = first; row < end && listed < end - first; row++) {
            order[listed] = (int32_t)row;
            listed += keys[row] == key;
            next = keys[row] > key && keys[row] < next ? keys[row] : next;
        }
        key = next;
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
