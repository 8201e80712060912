#include "run/parent.h"

#include <string.h>

#include "base/log.h"
#include "potential/file/model_file.h"

ls_status ls_create_tuned_model(const ls_plan *plan, const ls_parents *parents, ls_model **out) {
    const ls_model *parent = ls_parents_find(parents, plan->parent);
    const char *before = ls_model_get_spec(parent)->energy_unit, *now = plan->model.energy_unit;
    if (strcmp(before, now) != 0)
        ls_log(LS_LOG_WARNING, "%s has energies in %s, and this run in %s; nothing is converted",
               plan->parent, before, now);
    return ls_model_create_like(&plan->model, parent, out);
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
