/* Comparing the energies with those that the forces predict. */
#ifndef LS_LABELS_ENERGY_SLOPE_H
#define LS_LABELS_ENERGY_SLOPE_H

#include "labels/force_model.h"

/* The slope of the labels on the predictions. Scratch memory comes from `pool`. */
ls_status ls_measure_energy_slope(const ls_excerpt *excerpt, const ls_force_model *model, ls_pool *pool,
                                  ls_estimate *slope);

#endif
