/* A workspace, and the evaluation of one whole system in it. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/team.h"
#include "potential/api/handles.h"

enum { MAX_THREADS = 1024 };

ls_status ls_workspace_create(const ls_potential *potential, const ls_workspace_options *options,
                              ls_workspace **out) {
    if (out) *out = NULL;
    if (!potential || !out)
        return ls_fail(LS_ERR_ARG, "the potential or the place for the workspace is NULL");

    ls_workspace_options chosen = LS_WORKSPACE_DEFAULTS;
    LS_CHECK(ls_options_read(&chosen, options, "ls_workspace_options"));
    if (chosen.threads < 1 || chosen.threads > MAX_THREADS)
        return ls_fail(LS_ERR_ARG, "threads is %zu, expected 1 to %d", chosen.threads, MAX_THREADS);
    if (!(chosen.skin >= 0 && isfinite(chosen.skin)))
        return ls_fail(LS_ERR_ARG, "skin is %g, expected a finite length of at least 0", chosen.skin);

    ls_workspace *workspace;
    LS_CHECK(LS_ALLOC(workspace, 1));
    workspace->potential = potential;
    workspace->neighbours = (ls_neighbours){.threads = chosen.threads, .skin = chosen.skin};
    workspace->threads = chosen.threads;

    ls_status status = ls_evaluator_create(potential->model, &workspace->evaluator);
    if (status == LS_OK) status = ls_workspace_take_device(workspace, &chosen);
    if (status != LS_OK) {
        ls_workspace_destroy(workspace);
        return status;
    }

    ls_evaluator_set_threads(workspace->evaluator, chosen.threads);
    ls_evaluator_keep_for_gradient(workspace->evaluator, false);
    *out = workspace;
    return LS_OK;
}

void ls_workspace_destroy(ls_workspace *workspace) {
    if (!workspace) return;
    for (size_t k = 0; workspace->helpers && k < workspace->threads; k++)
        ls_workspace_destroy(workspace->helpers[k]);
    free(workspace->helpers);
    ls_device_evaluator_destroy(workspace->on_device);
    ls_device_close(workspace->device);

    ls_evaluator_destroy(workspace->evaluator);
    ls_neighbours_release(&workspace->neighbours);
    free(workspace->species);
    ls_host_list_release(&workspace->host_list);
    free(workspace);
}

ls_status ls_workspace_check(const ls_workspace *workspace, const void *given, const ls_results *results) {
    if (!workspace || !given || !results)
        return ls_fail(LS_ERR_ARG, "the workspace, the atoms or the results are NULL");
    if (results->size != sizeof *results && results->size != offsetof(ls_results, forces_std))
        return ls_fail(LS_ERR_ARG, "ls_results has size %zu, expected %zu; start it from its _DEFAULTS macro",
                       results->size, sizeof *results);
    return LS_OK;
}

ls_status ls_workspace_occupy(ls_workspace *workspace) {
    if (!atomic_exchange(&workspace->is_in_use, true)) return LS_OK;
    return ls_fail(LS_ERR_ARG, "the workspace is in use: give each thread one of its own");
}

ls_status ls_workspace_check_species(const ls_workspace *workspace, const int32_t *species, size_t count) {
    const size_t known = workspace->potential->spec->type_count;
    const ls_history *history = ls_model_history(workspace->potential->model);
    for (size_t atom = 0; atom < count; atom++) {
        if ((size_t)species[atom] >= known)
            return ls_fail(LS_ERR_INPUT, "atom %zu has the species %d, expected 0 to %zu", atom + 1,
                           species[atom], known - 1);
        LS_CHECK(ls_history_check_type(history, workspace->potential->spec, (size_t)species[atom], atom));
    }
    return LS_OK;
}

ls_status ls_request_velocities(const ls_request *request, size_t atom_count, const double **velocities) {
    static const double none[3]; /* an empty domain must still join the flux's exchanges */
    *velocities = NULL;
    if (!request->flux) return LS_OK;
    if (atom_count && !request->velocities) return ls_fail(LS_ERR_ARG, "the velocities are NULL");
    for (size_t k = 0; k < 3 * atom_count; k++)
        if (!isfinite(request->velocities[k]))
            return ls_fail(LS_ERR_INPUT, "atom %zu has the velocity component %g, expected a finite number",
                           k / 3 + 1, request->velocities[k]);

    *velocities = atom_count ? request->velocities : none;
    return LS_OK;
}

static void deliver_spreads(const ls_system *system, const ls_prediction *prediction, ls_results *results) {
    const double *spreads = prediction->forces_std;
    results->max_forces_std = spreads ? prediction->max_forces_std : NAN;
    results->energy_std = spreads ? prediction->energy_std : NAN;
    for (size_t atom = 0; results->forces_std && atom < system->atom_count; atom++)
        results->forces_std[atom] = spreads ? spreads[atom] : NAN;
}

ls_status ls_workspace_deliver(const ls_workspace *workspace, const ls_system *system,
                               const ls_prediction *prediction, const ls_request *request) {
    /* Every pair's force is a term of the virial's diagonal. */
    if (!isfinite(prediction->energy + prediction->virial[0][0] + prediction->virial[1][1] +
                  prediction->virial[2][2]))
        return ls_fail(LS_ERR_NUMERIC, "the model's energy or forces are not finite: are atoms much closer "
                                       "together than in its training data?");

    const double *flux = prediction->heat_flux;
    if (request->flux && !isfinite(flux[0] + flux[1] + flux[2]))
        return ls_fail(LS_ERR_NUMERIC, "the heat flux is not finite: are the velocities far too large?");

    ls_results *results = request->results;
    if (request->flux) memcpy(request->flux, flux, sizeof prediction->heat_flux);
    results->energy = prediction->energy;
    memcpy(results->virial, prediction->virial, sizeof results->virial);
    memcpy(results->stress, prediction->stress, sizeof results->stress);
    if (results->size == sizeof *results) deliver_spreads(system, prediction, results);

    if (system->atom_count == 0) return LS_OK;
    for (size_t atom = 0; results->atom_energies && atom < system->atom_count; atom++)
        results->atom_energies[atom] = atom < system->owned_count ? prediction->atom_energies[atom] : 0;
    if (results->forces) memcpy(results->forces, prediction->forces, system->atom_count * sizeof(double[3]));
    if (request->found_virials)
        memcpy(results->atom_virials, request->found_virials, system->atom_count * sizeof(double[3][3]));
    else if (results->atom_virials)
        ls_evaluator_atom_virials(workspace->evaluator, (double(*)[3][3])results->atom_virials);
    return LS_OK;
}

ls_status ls_workspace_check_features(const ls_workspace *workspace, size_t atom_count,
                                      const double *features) {
    for (size_t k = 0; k < atom_count * ls_potential_feature_count(workspace->potential); k++)
        if (!isfinite(features[k]))
            return ls_fail(LS_ERR_NUMERIC, "the model's features are not finite: are atoms much closer "
                                           "together than in its training data?");
    return LS_OK;
}

/* Whole systems */

ls_status ls_atoms_check(const ls_atoms *atoms) {
    if (atoms->atom_count && (!atoms->positions || !atoms->atomic_numbers == !atoms->species))
        return ls_fail(LS_ERR_ARG, "ls_atoms needs positions, and either atomic_numbers or species");
    if (atoms->atom_count > LS_MAX_ATOMS)
        return ls_fail(LS_ERR_INPUT, "%zu atoms in a frame: the limit is %d", atoms->atom_count,
                       LS_MAX_ATOMS);
    return LS_OK;
}

static ls_status species_from_numbers(const ls_model_spec *spec, const ls_atoms *atoms, int32_t *species) {
    for (size_t atom = 0; atom < atoms->atom_count; atom++) {
        const int32_t number = atoms->atomic_numbers[atom];
        if (number < 0 || number >= LS_ELEMENT_COUNT)
            return ls_fail(LS_ERR_INPUT, "atom %zu has the atomic number %d, which is no element's", atom + 1,
                           number);
        species[atom] = spec->type_of_element[number];
        if (species[atom] == LS_NO_TYPE)
            return ls_fail(LS_ERR_INPUT, "atom %zu is %s, an element that the model lacks", atom + 1,
                           ls_element_symbol(number));
    }
    return LS_OK;
}

ls_status ls_workspace_read_atoms(const ls_workspace *workspace, const ls_atoms *atoms, int32_t *species,
                                  ls_typed_frame *read) {
    *read = (ls_typed_frame){{.atom_count = atoms->atom_count, .positions = atoms->positions},
                             .types = atoms->species ? atoms->species : species};
    memcpy(read->frame.cell, atoms->cell, sizeof atoms->cell);
    memcpy(read->frame.periodic, atoms->periodic, sizeof atoms->periodic);
    if (!atoms->species) LS_CHECK(species_from_numbers(workspace->potential->spec, atoms, species));
    return ls_workspace_check_species(workspace, read->types, atoms->atom_count);
}

ls_status ls_workspace_run_on_cpu(ls_workspace *workspace, const ls_typed_frame *given,
                                  const ls_request *request) {
    const size_t atom_count = given->frame.atom_count;
    LS_CHECK(ls_evaluator_admit_frame(workspace->evaluator, &given->frame, given->types, given->velocities));

    ls_evaluator_make_way(workspace->evaluator);
    LS_CHECK(ls_neighbours_find(&workspace->neighbours, &given->frame, workspace->potential->spec->r_max));

    ls_system system = {
        .atom_count = atom_count,
        .owned_count = atom_count,
        .types = given->types,
        .pairs = workspace->neighbours.pairs,
        .pair_count = workspace->neighbours.count,
    };
    if (request->features) {
        LS_CHECK(ls_describe_system(workspace->evaluator, &system, request->features));
        return ls_workspace_check_features(workspace, atom_count, request->features);
    }

    ls_prediction prediction;
    system.velocities = given->velocities;
    ls_evaluator_lend_pairs(workspace->evaluator, workspace->neighbours.pairs);
    LS_CHECK(ls_evaluate_system(workspace->evaluator, &system, ls_frame_volume(&given->frame), &prediction));
    return ls_workspace_deliver(workspace, &system, &prediction, request);
}

static ls_status evaluate(ls_workspace *workspace, const ls_atoms *atoms, const ls_request *request) {
    ls_typed_frame given;
    LS_CHECK(ls_atoms_check(atoms));
    if (!atoms->species)
        LS_CHECK(LS_RESERVE(workspace->species, workspace->species_capacity, atoms->atom_count));
    LS_CHECK(ls_workspace_read_atoms(workspace, atoms, workspace->species, &given));
    LS_CHECK(ls_request_velocities(request, atoms->atom_count, &given.velocities));

    if (!workspace->on_device) return ls_workspace_run_on_cpu(workspace, &given, request);
    return ls_workspace_run_on_device(workspace, &given, request, 1, &(size_t){0});
}

static ls_status evaluate_alone(ls_workspace *workspace, const ls_atoms *atoms, ls_request request) {
    ls_atoms given = LS_ATOMS_DEFAULTS;
    LS_CHECK(ls_options_read(&given, atoms, "ls_atoms"));
    LS_CHECK(ls_workspace_occupy(workspace));

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = evaluate(workspace, &given, &request);
    ls_float_modes_leave(&modes);
    workspace->is_in_use = false;
    return status;
}

ls_status ls_workspace_evaluate(ls_workspace *workspace, const ls_atoms *atoms, ls_results *results) {
    LS_CHECK(ls_workspace_check(workspace, atoms, results));
    return evaluate_alone(workspace, atoms, (ls_request){.results = results});
}

ls_status ls_workspace_heat_flux(ls_workspace *workspace, const ls_atoms *atoms, const double *velocities,
                                 ls_results *results, double flux[3]) {
    LS_CHECK(ls_workspace_check(workspace, atoms, results));
    if (!flux) return ls_fail(LS_ERR_ARG, "the place for the heat flux is NULL");
    return evaluate_alone(workspace, atoms, (ls_request){results, .velocities = velocities, .flux = flux});
}

ls_status ls_workspace_features(ls_workspace *workspace, const ls_atoms *atoms, double *features) {
    if (!workspace || !atoms || !features)
        return ls_fail(LS_ERR_ARG, "the workspace, the atoms or the features are NULL");
    return evaluate_alone(workspace, atoms, (ls_request){.features = features});
}

size_t ls_workspace_search_count(const ls_workspace *workspace) {
    size_t count = workspace->neighbours.search_count;
    for (size_t k = 0; workspace->helpers && k < workspace->threads; k++)
        count += workspace->helpers[k] ? workspace->helpers[k]->neighbours.search_count : 0;
    return count + (workspace->on_device ? ls_device_evaluator_search_count(workspace->on_device) : 0);
}
