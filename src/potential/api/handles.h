/* What lies behind the handles of lockstep/potential.h. */
#ifndef LS_POTENTIAL_API_HANDLES_H
#define LS_POTENTIAL_API_HANDLES_H

#include <stdatomic.h>

#include "lockstep/potential.h"
#include "potential/api/host_list.h"
#include "potential/device/evaluator.h"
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

    size_t threads;
    ls_workspace **helpers; /* [threads], of one thread each, from the first batch on the CPU */

    ls_device *device; /* these two are NULL on the CPU */
    ls_device_evaluator *on_device;
};

/* Checks the arguments that every evaluation has. `given` is the atoms or the domain. */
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
    const double *found_virials; /* the atoms', if a device has found them */
} ls_request;

/* Checks the request's velocities. Afterwards *velocities is NULL unless the request asks for the flux. */
ls_status ls_request_velocities(const ls_request *request, size_t atom_count, const double **velocities);

/* Hands over the prediction just made for `system`, unless it is not finite. */
ls_status ls_workspace_deliver(const ls_workspace *workspace, const ls_system *system,
                               const ls_prediction *prediction, const ls_request *request);

ls_status ls_workspace_check_features(const ls_workspace *workspace, size_t atom_count,
                                      const double *features);

/* Whole systems */

/* What must hold before any of the arrays is read. */
ls_status ls_atoms_check(const ls_atoms *atoms);

/* If the atoms have atomic numbers, their species go to species[atoms]. */
ls_status ls_workspace_read_atoms(const ls_workspace *workspace, const ls_atoms *atoms, int32_t *species,
                                  ls_typed_frame *read);

ls_status ls_workspace_run_on_cpu(ls_workspace *workspace, const ls_typed_frame *given,
                                  const ls_request *request);

/* Opens the device that the options ask for, if they ask for one. */
ls_status ls_workspace_take_device(ls_workspace *workspace, const ls_workspace_options *options);

/* Either all the requests are for features, or none is. After a failure *blamed is the index of the frame
 * that was refused, or else `count`. */
ls_status ls_workspace_run_on_device(ls_workspace *workspace, const ls_typed_frame *frames,
                                     const ls_request *requests, size_t count, size_t *blamed);

#endif
