/* Loading a potential, and what it tells about itself. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/team.h"
#include "import/importers.h"
#include "potential/api/handles.h"

static ls_status note_row_size(void *context, __attribute__((unused)) bool reverse, ls_dtype dtype,
                               __attribute__((unused)) void *rows, size_t width) {
    size_t *largest = context;
    *largest = ls_max_size(*largest, width * ls_dtype_size(dtype));
    return LS_OK;
}

/* An empty domain takes part in every exchange, and so shows their sizes. */
static ls_status find_exchange_size(ls_potential *potential) {
    ls_workspace *workspace;
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    options.device = "cpu";
    LS_CHECK(ls_workspace_create(potential, &options, &workspace));

    ls_domain empty = LS_DOMAIN_DEFAULTS;
    empty.exchange = note_row_size;
    empty.exchange_context = &potential->exchange_size;
    ls_results results = LS_RESULTS_DEFAULTS;
    const ls_status status = ls_workspace_evaluate_domain(workspace, &empty, &results);
    ls_workspace_destroy(workspace);
    return status;
}

ls_status ls_potential_load(const char *path, ls_potential **out) {
    return ls_potential_load_head(path, NULL, out);
}

ls_status ls_potential_load_head(const char *path, const char *head, ls_potential **out) {
    if (out) *out = NULL;
    if (!path || !out) return ls_fail(LS_ERR_ARG, "the path or the place for the potential is NULL");

    const fenv_t modes = ls_float_modes_enter();
    ls_status status = LS_OK;
    ls_potential *potential = NULL;

    LS_TRY(LS_ALLOC(potential, 1));
    LS_TRY(ls_open_model_file(path, (ls_opening){.head = head}, &potential->model));
    potential->spec = ls_model_get_spec(potential->model);
    LS_TRY(find_exchange_size(potential));

    *out = potential;
    potential = NULL;
done:
    ls_potential_destroy(potential);
    ls_float_modes_leave(&modes);
    return status;
}

void ls_potential_destroy(ls_potential *potential) {
    if (!potential) return;
    ls_model_destroy(potential->model);
    free(potential);
}

size_t ls_potential_species_count(const ls_potential *potential) {
    return potential->spec->type_count;
}

const char *ls_potential_species_name(const ls_potential *potential, size_t species) {
    return species < potential->spec->type_count ? potential->spec->type_names[species] : NULL;
}

/* The next element after `after` that maps to the species, or 0. */
static int32_t next_element(const ls_model_spec *spec, size_t species, int32_t after) {
    for (int32_t element = after + 1; element < LS_ELEMENT_COUNT && species < spec->type_count; element++)
        if (spec->type_of_element[element] == (int)species) return element;
    return 0;
}

int32_t ls_potential_species_element(const ls_potential *potential, size_t species) {
    return next_element(potential->spec, species, 0);
}

double ls_potential_species_mass(const ls_potential *potential, size_t species) {
    const int32_t element = next_element(potential->spec, species, 0);
    return next_element(potential->spec, species, element) ? 0 : ls_element_mass(element);
}

ls_status ls_potential_find_species(const ls_potential *potential, const char *name, int32_t *species) {
    if (!potential || !name || !species) return ls_fail(LS_ERR_ARG, "the potential, name or species is NULL");

    const ls_model_spec *spec = potential->spec;
    char known[LS_MAX_TYPES * LS_NAME_CAPACITY + 1] = "";
    size_t length = 0;
    for (size_t type = 0; type < spec->type_count; type++) {
        if (strcmp(spec->type_names[type], name) == 0) {
            *species = (int32_t)type;
            return LS_OK;
        }
        length += (size_t)snprintf(known + length, sizeof known - length, " %s", spec->type_names[type]);
    }
    return ls_fail(LS_ERR_INPUT, "the model has no species \"%s\"; it has%s", name, known);
}

int32_t ls_potential_species_of_element(const ls_potential *potential, int32_t atomic_number) {
    const bool exists = atomic_number >= 0 && atomic_number < LS_ELEMENT_COUNT;
    return exists ? potential->spec->type_of_element[atomic_number] : LS_NO_TYPE;
}

double ls_potential_cutoff(const ls_potential *potential) {
    return potential->spec->r_max;
}

ls_dtype ls_potential_precision(const ls_potential *potential) {
    return potential->spec->dtype;
}

const char *ls_potential_energy_unit(const ls_potential *potential) {
    return potential->spec->energy_unit;
}

size_t ls_potential_member_count(const ls_potential *potential) {
    return ls_model_member_count(potential->model);
}

size_t ls_potential_feature_count(const ls_potential *potential) {
    return ls_model_feature_count(potential->model);
}

size_t ls_potential_exchange_size(const ls_potential *potential) {
    return potential->exchange_size;
}
