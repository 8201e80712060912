/* The stress beside what the forces predict. */
#ifndef LS_LABELS_STRESS_SLOPE_H
#define LS_LABELS_STRESS_SLOPE_H

#include "labels/force_model.h"

typedef struct {
    const char *order; /* one of ls_stress_orders that fits decisively better than the labels' own, or NULL */
    ls_estimate slope; /* of the labels, in that order, on the predictions */
    ls_estimate as_virial; /* the same, if the labels are taken for virials */
} ls_stress_fit;

/* Scratch memory comes from `pool`. */
ls_status ls_measure_stress(const ls_label_sample *sample, const ls_force_model *model, ls_pool *pool,
                            ls_stress_fit *fit);

#endif
