#include "run/parent.h"

#include <string.h>

#include "potential/file/model_file.h"
#include "potential/retype.h"

static const ls_named_array *find_tensor(const void *model, const char *name) {
    return ls_model_find_tensor(model, name);
}

/* Cuts the wanted types out of the whole model. The part is then opened as a file would be, so that it is
 * checked against the config. */
static ls_status take_part(const ls_model_spec *wanted, const ls_model *whole, ls_model **out) {
    ls_status status;
    ls_model *part = NULL;
    char *description = NULL, *history = NULL;
    LS_TRY(ls_model_retype(whole, wanted, &part));
    LS_TRY(ls_model_describe(part, &description));
    LS_TRY(ls_history_write(ls_model_history(part), ls_model_get_spec(part), &history));

    const ls_stored_model stored = {.description = description,
                                    .history = history,
                                    .calibration = ls_model_calibration(part),
                                    .context = part,
                                    .find = find_tensor};
    status = ls_model_from_stored(&stored, wanted, out);
done:
    free(description);
    free(history);
    ls_model_destroy(part);
    return status;
}

ls_status ls_open_start(const ls_plan *plan, const char *path, const char *head, ls_model **out,
                        ls_model **whole) {
    *out = *whole = NULL;
    if (!plan->tuned_types) return ls_open_model_as(path, (ls_opening){&plan->model, .head = head}, out);

    LS_CHECK(ls_open_model_as(path, (ls_opening){.head = head}, whole));
    const ls_status status = take_part(&plan->model, *whole, out);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", path);
}

ls_status ls_start_from_parent(ls_run *run) {
    const ls_plan *plan = run->plan;
    if (!run->takes_parent)
        return ls_open_start(plan, run->request.init_path, run->request.head, &run->model, &run->whole_start);

    const ls_model *parent = ls_parents_find(&run->parents, plan->parent);
    if (!plan->tuned_types) return ls_model_create_like(&plan->model, parent, &run->model);

    ls_model *part = NULL;
    ls_status status = ls_model_retype(parent, &plan->model, &part);
    if (status == LS_OK) status = ls_model_create_like(&plan->model, part, &run->model);
    ls_model_destroy(part);
    return status;
}

/* A checkpoint of a run that tunes some types has only those. If the run starts from one, the config's
 * parent gives the others. */
const ls_model *ls_whole_parent(const ls_run *run) {
    if (!run->plan->tuned_types) return NULL;
    const ls_model *start = run->whole_start, *parent = ls_parents_find(&run->parents, run->plan->parent);
    return start && ls_model_get_spec(start)->type_count >= ls_model_get_spec(parent)->type_count ? start
                                                                                                  : parent;
}

void ls_release_parents(ls_run *run) {
    if (run->plan->tuned_types && ls_world_rank(run->world) == 0) return;
    ls_parents_release(&run->parents);
    ls_model_destroy(run->whole_start);
    run->whole_start = NULL;
}

ls_status ls_measure_parent(ls_run *run) {
    const bool *runs = run->plan->runs;
    const ls_sets *sets = &run->sets;
    const ls_fit_sets measured = {
        .validation = sets->of[LS_STAGE_VALIDATE],
        .validation_count = sets->counts[LS_STAGE_VALIDATE],
        .test = sets->of[LS_STAGE_TEST],
        .test_count = runs[LS_STAGE_TEST] ? sets->counts[LS_STAGE_TEST] : 0,
    };
    if (!run->has_described_parent || !runs[LS_STAGE_TRAIN] || run->request.is_dry) return LS_OK;
    if (ls_fit_set_count(&measured) == 0) return LS_OK;

    const ls_devices *devices = &run->devices.mine;
    return ls_measure_sets(run->world, run->model, devices->list, devices->count, measured, &run->tree.pool,
                           &run->parent_errors, &run->parent_error_count);
}

ls_status ls_save_run_model(const ls_run *run, const char *path) {
    if (!run->plan->tuned_types) return ls_model_save(run->model, path);

    ls_model *whole = NULL;
    ls_status status = ls_model_rejoin(run->model, ls_whole_parent(run), &whole);
    if (status == LS_OK) status = ls_model_save(whole, path);
    ls_model_destroy(whole);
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
