/* Comparing the stress with that which the forces predict. */
#ifndef LS_LABELS_STRESS_SLOPE_H
#define LS_LABELS_STRESS_SLOPE_H

#include "data/mending.h"
#include "labels/force_model.h"

/* The orders that are tried beside the labels' own: those that programs write, and the one that undoes
 * VASP's. */
enum { LS_OTHER_ORDERS = LS_STRESS_ORDER_COUNT };
const char *ls_other_order(size_t k);

typedef struct {
    const char *order;     /* one of those that fits decisively better than the labels' own, or NULL */
    ls_estimate slope;     /* of the labels, in that order, on the predictions */
    ls_estimate as_virial; /* the same, if the labels are taken for virials */
} ls_stress_fit;

/* Scratch memory comes from `pool`. */
ls_status ls_measure_stress(const ls_excerpt *excerpt, const ls_force_model *model, ls_pool *pool,
                            ls_stress_fit *fit);

#endif
