/* One pass over a set of frames before it is used: checks, costs and statistics. */
#ifndef LS_FIT_SURVEY_H
#define LS_FIT_SURVEY_H

#include "fit/set.h"
#include "lockstep/world.h"
#include "potential/spec.h"

/* Those of nequip's Common and EnergyOnly statistics managers, over the labels that are not NaN. A type that
 * has no atoms gets the value of all atoms, with a warning. */
typedef struct {
    size_t type_count;
    double num_neighbors_mean, per_atom_energy_mean, forces_rms, per_atom_energy_std, total_energy_std;
    double per_type_num_neighbors_mean[LS_MAX_TYPES], per_type_forces_rms[LS_MAX_TYPES];
} ls_data_statistics;

/* Collective. Checks that a model can be run on every frame and that the set's terms have their labels: if
 * not, all ranks get LS_ERR_INPUT with file, frame, line and cause. Sets set->costs, which live in `pool`,
 * and *statistics unless that is NULL. Of `spec` it reads only the types and the cutoffs. */
ls_status ls_survey(ls_world *world, const ls_model_spec *spec, ls_pool *pool, ls_fit_set *set,
                    ls_data_statistics *statistics);

/* The pairs of a frame with this cost and so many atoms. It may be a little too high. */
size_t ls_pairs_of_cost(float cost, size_t atoms);

/* A statistic by the name in ${training_data_stats:NAME}: one value, or one for each type if *is_per_type.
 * LS_ERR_INPUT if there is no such name, or if the data lack the labels for it. */
ls_status ls_data_statistics_get(const ls_data_statistics *statistics, const char *name, ls_per_type *values,
                                 bool *is_per_type);

#endif
