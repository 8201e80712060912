/* Dealing units to hands by their cost. A hand is a rank, or one of its devices. */
#ifndef LS_ENGINE_TRAINER_DEAL_H
#define LS_ENGINE_TRAINER_DEAL_H

#include <stddef.h>

typedef struct {
    size_t first, count; /* a run of the step's or the set's samples */
    size_t batch, member;
    double cost; /* not NaN */
    size_t hand; /* once dealt, which of the rank's it went to */
} ls_work;

/* This rank has `count` of the `total`, from `first` on. */
typedef struct {
    size_t first, count, total;
} ls_hands;

/* Gives each of units[count], from the costliest down, to the hand with the least load. Moves this rank's
 * units to the front, in that order, and returns how many they are. loads[hands.total] is scratch. Every
 * rank finds the same deal. */
size_t ls_deal(ls_work *units, size_t count, ls_hands hands, double *loads);

#endif
