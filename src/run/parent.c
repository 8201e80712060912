#include "run/parent.h"

#include <string.h>

#include "atoms/units.h"
#include "potential/file/model_file.h"

ls_status ls_create_tuned_model(const ls_plan *plan, const ls_parents *parents, ls_model **out) {
    return ls_model_create_like(&plan->model, ls_parents_find(parents, plan->parent), out);
}

/* Its forces, its repulsion and its cohesive energies would all be off by the ratio of the units. */
static ls_status compare_units(const char *path, const char *before, const char *now) {
    const double old_size = ls_unit_size(LS_QUANTITY_ENERGY, before),
                 new_size = ls_unit_size(LS_QUANTITY_ENERGY, now);
    if (old_size == new_size || old_size == 0 || new_size == 0) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "%s has energies in %s, and cannot go on in %s. If the data are in %s, say so with "
        "lockstep.energy_unit=%s. Otherwise convert them, as --convert-energy and --convert-forces do "
        "to eV. If the model records the wrong unit, import it again with --energy-unit",
        path, before, now, before, before);
}

ls_status ls_check_parents_unit(const char *path, const char *unit) {
    ls_model *parent = NULL;
    if (ls_open_model(path, NULL, &parent) != LS_OK) return LS_OK; /* bare weights record no unit */
    const ls_status status = compare_units(path, ls_model_get_spec(parent)->energy_unit, unit);
    ls_model_destroy(parent);
    return status;
}

static ls_status make_type_names(ls_tree *tree, ls_place place, const ls_model_spec *spec, ls_node **out) {
    LS_CHECK(ls_node_create(tree, LS_NODE_LIST, place, out));
    for (size_t type = 0; type < spec->type_count; type++) {
        ls_node *name;
        LS_CHECK(
            ls_node_scalar(tree, place, spec->type_names[type], strlen(spec->type_names[type]), true, &name));
        LS_CHECK(ls_node_append(*out, NULL, name));
    }
    return LS_OK;
}

ls_status ls_saved_model_value(void *parents, ls_tree *tree, const ls_node *site, const char *written,
                               ls_saved_value value, ls_node **out) {
    const ls_model_opener opener = ls_parents_opener(parents);
    ls_saved_model saved;
    LS_CHECK(ls_blame(site, opener.open_model(opener.context, site, written, &saved)));
    return value == LS_SAVED_TYPE_NAMES ? make_type_names(tree, site->place, saved.spec, out)
                                        : ls_node_number(tree, site->place, saved.spec->r_max, out);
}
