/* A loss's coefficients from epoch to epoch, as nequip's two coefficient schedulers set them. */
#ifndef LS_FIT_SCHEDULE_H
#define LS_FIT_SCHEDULE_H

#include "fit/terms.h"

/* At the start of `epoch` the coefficients jump to `targets`. If there are transition_epochs, they instead
 * begin to move then, in a straight line, and reach the targets that many epochs later. */
typedef struct ls_coefficient_change {
    size_t epoch, transition_epochs;
    bool is_named[LS_MAX_TERMS]; /* the other terms are switched off as soon as it acts */
    double targets[LS_MAX_TERMS];
    struct ls_coefficient_change *next; /* acts after this one */
} ls_coefficient_change;

/* It depends on the epoch alone, so a run that starts at a later one needs nothing saved. */
typedef struct {
    ls_terms loss; /* as it stands */
    size_t next_epoch;
    double (*origins)[LS_MAX_TERMS]; /* where each change set out from */
} ls_scheduled_loss;

ls_status ls_scheduled_loss_init(ls_scheduled_loss *scheduled, ls_pool *pool, const ls_terms *loss);

/* Moves on to `epoch`, which is never an earlier one. */
void ls_scheduled_loss_advance(ls_scheduled_loss *scheduled, size_t epoch);

#endif
