/* What lies behind the handles of lockstep/potential.h. */
#ifndef LS_POTENTIAL_API_HANDLES_H
#define LS_POTENTIAL_API_HANDLES_H

#include <stdatomic.h>

#include "lockstep/potential.h"
#include "potential/api/host_list.h"
#include "potential/evaluator.h"

struct ls_potential {
    ls_model *model;
    const ls_model_spec *spec;
    size_t exchange_size;
};

struct ls_workspace {
    const ls_potential *potential;
    ls_evaluator *evaluator;
    ls_neighbours neighbours; /* of frames */
    int32_t *species;
    size_t species_capacity;
    ls_host_list host_list; /* of domains */
    atomic_bool is_in_use;
};

/* Checks the arguments that both evaluations have. `given` is the atoms or the domain. */
ls_status ls_workspace_check(const ls_workspace *workspace, const void *given, const ls_results *results);
ls_status ls_workspace_check_species(const ls_workspace *workspace, const int32_t *species, size_t count);

/* Refuses a second caller, until the first one clears `is_in_use`. */
ls_status ls_workspace_occupy(ls_workspace *workspace);

/* What a call asks for: the features, or else the results, and with them perhaps the heat flux. */
typedef struct {
    ls_results *results;
    double *features;
    const double *velocities;
    double *flux;
} ls_request;

/* Checks the request's velocities, if it asks for the flux, and gives them to the system. */
ls_status ls_request_velocities(const ls_request *request, ls_system *system);

/* Hands over the prediction just made for `system`, unless it is not finite. */
ls_status ls_workspace_deliver(const ls_workspace *workspace, const ls_system *system,
                               const ls_prediction *prediction, const ls_request *request);

#endif
