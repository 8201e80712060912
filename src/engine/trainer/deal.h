/* Dealing units to ranks by cost. */
#ifndef LS_ENGINE_TRAINER_DEAL_H
#define LS_ENGINE_TRAINER_DEAL_H

#include <stddef.h>

typedef struct {
    size_t first, count; /* a run of the step's or the set's samples */
    size_t batch;
    double cost; /* not NaN */
} ls_work;

/* Gives each of units[count], dearest first, to the least loaded rank. Moves those of `rank` to the front, in
 * that order, and returns how many they are. loads[ranks] is scratch. Every rank finds the same deal. */
size_t ls_deal(ls_work *units, size_t count, size_t rank, size_t ranks, double *loads);

#endif
