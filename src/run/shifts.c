#include "run/shifts.h"

#include "base/log.h"
#include "fit/shifts.h"

/* A split may have dealt an isolated atom to another set, so the training frames' whole files are searched.
 */
static ls_status find_isolated_atoms(const ls_sets *sets, ls_model_spec *spec) {
    ls_status status;
    ls_subset *files;
    ls_dataset *joined = NULL;
    LS_TRY(LS_ALLOC(files, sets->joined_count));
    for (size_t i = 0; i < sets->joined_count; i++)
        files[i] = ls_dataset_whole(sets->joined_parts[i].dataset);
    if (sets->joined) LS_TRY(ls_dataset_join(files, sets->joined_count, &joined));
    const ls_subset whole = ls_dataset_whole(joined ? joined : sets->of[LS_STAGE_TRAIN]->frames.dataset);
    status = ls_shifts_of_isolated_atoms(spec, &whole, &spec->shifts);
done:
    ls_dataset_destroy(joined);
    free(files);
    return status;
}

static ls_status find_shifts(const ls_sets *sets, ls_plan *plan) {
    ls_model_spec *spec = &plan->model;
    return plan->shift_source == LS_SHIFTS_BY_LEAST_SQUARES
               ? ls_shifts_by_least_squares(spec, &sets->of[LS_STAGE_TRAIN]->frames, &spec->shifts)
               : find_isolated_atoms(sets, spec);
}

static const ls_node *request_of(const ls_plan *plan) {
    return ls_node_child(ls_node_child(plan->root, "lockstep"), "energy_shifts");
}

ls_status ls_check_shifts_taken(const ls_plan *plan, const ls_model_spec *built) {
    if (plan->shift_source == LS_SHIFTS_AS_CONFIGURED ||
        ls_per_type_equal(&plan->model.shifts, &built->shifts))
        return LS_OK;
    return ls_fail_on(request_of(plan), "the weights of --init come with other shifts, which they were "
                                        "trained for: remove this key, or --init");
}

static ls_node *model_of(const ls_plan *plan) {
    return ls_node_child(ls_node_child(plan->root, "training_module"), "model");
}

static ls_status rewrite_key(ls_tree *tree, const ls_plan *plan, const char *key, const ls_per_type *values) {
    ls_node *model = model_of(plan);
    ls_node *old = ls_node_child(model, key), *node = NULL;
    if (old) ls_node_remove(old);
    if (values->count == 0) return LS_OK;
    LS_CHECK(values->count == plan->model.type_count
                 ? ls_per_type_node(tree, plan, values, &node)
                 : ls_node_number(tree, model->place, values->values[0], &node));
    return ls_node_append(model, key, node);
}

ls_status ls_take_shifts(const ls_sets *sets, ls_tree *tree, ls_plan *plan) {
    if (plan->shift_source == LS_SHIFTS_AS_CONFIGURED) return LS_OK;
    const ls_per_type listed = plan->model.shifts;
    LS_CHECK(ls_blame(request_of(plan), find_shifts(sets, plan)));
    /* A run's own config.yaml lists those that were found. */
    const ls_node *node = ls_node_child(model_of(plan), "per_type_energy_shifts");
    if (node && listed.count && !ls_per_type_equal(&listed, &plan->model.shifts))
        ls_log(LS_LOG_NOTICE, "%s: %s: lockstep.energy_shifts takes its place",
               ls_place_name(node->place).text, ls_node_path(node).text);
    return rewrite_key(tree, plan, "per_type_energy_shifts", &plan->model.shifts);
}

ls_status ls_note_kept_values(ls_tree *tree, const ls_plan *plan, const ls_model_spec *built) {
    const struct {
        const char *key;
        const ls_per_type *planned, *kept;
    } entries[] = {{"avg_num_neighbors", &plan->model.avg_num_neighbors, &built->avg_num_neighbors},
                   {"per_type_energy_scales", &plan->model.scales, &built->scales},
                   {"per_type_energy_shifts", &plan->model.shifts, &built->shifts}};
    for (size_t i = 0; i < LS_COUNT(entries); i++)
        if (!ls_per_type_equal(entries[i].planned, entries[i].kept))
            LS_CHECK(rewrite_key(tree, plan, entries[i].key, entries[i].kept));
    return LS_OK;
}
