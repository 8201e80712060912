#include "run/shifts.h"

#include <math.h>

#include "atoms/units.h"
#include "base/log.h"
#include "fit/free_atoms.h"
#include "fit/offsets.h"
#include "fit/shifts.h"
#include "potential/file/model_file.h"

const char *ls_shift_origin_name(ls_shift_origin origin) {
    static const char *const names[LS_SHIFT_ORIGIN_COUNT] = {
        [LS_SHIFT_OF_MODEL] = "model",         [LS_SHIFT_GIVEN] = "e0",
        [LS_SHIFT_OF_DATA] = "isolated_atoms", [LS_SHIFT_ESTIMATED] = "cohesive_energies",
        [LS_SHIFT_FITTED] = "least_squares",   [LS_SHIFT_REFITTED] = "refitted"};
    return names[origin];
}

static const ls_node *own_key(const ls_plan *plan, const char *key) {
    return ls_node_child(ls_node_child(plan->root, "lockstep"), key);
}

static const ls_subset *training_frames(const ls_run *run) {
    return &run->sets.of[LS_STAGE_TRAIN]->frames;
}

double ls_electronvolt(const ls_model_spec *spec) {
    const double size = ls_unit_size(LS_QUANTITY_ENERGY, spec->energy_unit);
    return size > 0 ? 1 / size : 0;
}

/* Gives this origin to each type that now has a shift and had no origin yet. */
static void credit(ls_run *run, const ls_per_type *shifts, ls_shift_origin origin) {
    for (size_t type = 0; type < shifts->count; type++)
        if (!isnan(shifts->values[type]) && run->shift_origins[type] == LS_SHIFT_OF_MODEL)
            run->shift_origins[type] = origin;
}

/* A split may have dealt an isolated atom to another set, so the whole training files are searched. */
static ls_status find_isolated_atoms(const ls_sets *sets, const ls_model_spec *spec, ls_per_type *shifts) {
    ls_status status;
    ls_subset *files;
    ls_dataset *joined = NULL;
    LS_TRY(LS_ALLOC(files, sets->joined_count));
    for (size_t i = 0; i < sets->joined_count; i++)
        files[i] = ls_dataset_whole(sets->joined_parts[i].dataset);
    if (sets->joined) LS_TRY(ls_dataset_join(files, sets->joined_count, &joined));

    const ls_subset whole = ls_dataset_whole(joined ? joined : sets->of[LS_STAGE_TRAIN]->frames.dataset);
    status = ls_shifts_of_isolated_atoms(spec, &whole, shifts);
done:
    ls_dataset_destroy(joined);
    free(files);
    return status;
}

static bool takes_atoms_of_data(const ls_run *run) {
    for (size_t type = 0; type < run->plan->model.type_count; type++)
        if (run->shift_origins[type] == LS_SHIFT_OF_DATA) return true;
    return false;
}

/* Refuses energies of free atoms that bind the frames very unlike the tables. Even a gas of carbon dimers
 * is within 5 eV of those, and atoms from another code or unit are not. Atoms from the data get a wider
 * limit, since a model potential may hardly bind at all. */
static ls_status check_free_atoms(const ls_run *run, const ls_per_type *shifts) {
    const ls_plan *plan = run->plan;
    const ls_node *given = own_key(plan, "e0");
    const bool is_our_choice =
        plan->shift_source == LS_SHIFTS_OF_FREE_ATOMS || (ls_run_is_automatic(run) && !run->sets.as_in_0_1);
    const bool doubts_data = is_our_choice && takes_atoms_of_data(run) && !ls_run_trusts_labels(run);
    const double ev = ls_electronvolt(&plan->model), most_in_ev = given ? 8 : 12;
    if (ev == 0 || !(given || doubts_data)) return LS_OK;

    double excess;
    LS_CHECK(ls_excess_binding(&plan->model, training_frames(run), ev, shifts, &excess));
    if (fabs(excess) <= most_in_ev * ev) return LS_OK;

    const char *unit = plan->model.energy_unit, *way = excess > 0 ? "more" : "less";
    if (given)
        return ls_fail_on(
            given,
            "with these energies an atom of the training frames is bound by %.4g %s %s than such "
            "matter is: compute them as the frames were, and give them in %s",
            fabs(excess), unit, way, unit);
    return ls_fail(
        LS_ERR_INPUT,
        "%s: by the energies of the isolated atoms, an atom of the other frames is bound by %.4g %s %s "
        "than such matter is, as if those were from another code or in another unit. Compute them as "
        "the frames were, or leave them out. If they are right, add --trust-labels",
        ls_dataset_path(training_frames(run)->dataset), fabs(excess), unit, way);
}

/* An energy that the config gives comes first, then one from the data, and last an estimate from the
 * tables. */
static ls_status find_free_atoms(ls_run *run, ls_per_type *shifts) {
    const ls_plan *plan = run->plan;
    const double ev = ls_electronvolt(&plan->model);
    credit(run, &plan->given_atoms, LS_SHIFT_GIVEN);

    ls_find_free_atoms(&plan->model, training_frames(run), shifts);
    for (size_t type = 0; type < plan->given_atoms.count; type++)
        if (run->shift_origins[type] == LS_SHIFT_GIVEN) shifts->values[type] = plan->given_atoms.values[type];
    credit(run, shifts, LS_SHIFT_OF_DATA);

    LS_CHECK(ls_blame(own_key(plan, "energy_shifts"),
                      ls_estimate_free_atoms(&plan->model, training_frames(run), ev, shifts)));
    for (size_t type = 0; ev == 0 && type < shifts->count; type++)
        if (run->shift_origins[type] == LS_SHIFT_OF_MODEL)
            return ls_fail(LS_ERR_INPUT,
                           "the energy of a free %s atom cannot be estimated in the unit '%s': name a known "
                           "one (%s), give that energy with --e0 or lockstep.e0, or do without it by "
                           "lockstep.energy_shifts=least_squares",
                           plan->model.type_names[type], plan->model.energy_unit,
                           ls_unit_examples(LS_QUANTITY_ENERGY));
    credit(run, shifts, LS_SHIFT_ESTIMATED);
    return check_free_atoms(run, shifts);
}

static ls_status find_shifts(ls_run *run, ls_per_type *shifts) {
    const ls_plan *plan = run->plan;
    if (plan->shift_source == LS_SHIFTS_OF_FREE_ATOMS) return find_free_atoms(run, shifts);

    const bool is_fitted = plan->shift_source == LS_SHIFTS_BY_LEAST_SQUARES;
    LS_CHECK(ls_blame(own_key(plan, "energy_shifts"),
                      is_fitted ? ls_shifts_by_least_squares(&plan->model, training_frames(run), shifts)
                                : find_isolated_atoms(&run->sets, &plan->model, shifts)));
    credit(run, shifts, is_fitted ? LS_SHIFT_FITTED : LS_SHIFT_OF_DATA);
    return is_fitted ? LS_OK : check_free_atoms(run, shifts);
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

ls_status ls_take_shifts(ls_run *run) {
    ls_plan *plan = run->plan;
    if (plan->shift_source == LS_SHIFTS_AS_CONFIGURED || plan->parent) return LS_OK;
    const ls_per_type listed = plan->model.shifts;
    LS_CHECK(find_shifts(run, &plan->model.shifts));

    /* A run's own config.yaml lists those that were found. */
    const ls_node *node = ls_node_child(model_of(plan), "per_type_energy_shifts");
    if (node && listed.count && !ls_per_type_equal(&listed, &plan->model.shifts))
        ls_log(LS_LOG_NOTICE, "%s: %s: lockstep.energy_shifts takes its place",
               ls_place_name(node->place).text, ls_node_path(node).text);
    return rewrite_key(&run->tree, plan, "per_type_energy_shifts", &plan->model.shifts);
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

static double shift_of(const ls_model_spec *spec, size_t type) {
    return spec->shifts.count ? ls_per_type_get(&spec->shifts, type) : 0;
}

/* Finds the shifts of a fine-tuned model that need no fit, and leaves the others NaN. A free atom in the
 * data whose energy is the model's shift shows that the two share their zero. */
static ls_status find_known_shifts(ls_run *run, ls_per_type *shifts) {
    const ls_plan *plan = run->plan;
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    for (size_t type = 0; type < spec->type_count; type++)
        run->shift_origins[type] = LS_SHIFT_OF_MODEL;
    if (plan->shift_source == LS_SHIFTS_OF_ISOLATED_ATOMS) return find_shifts(run, shifts);

    ls_find_free_atoms(spec, training_frames(run), shifts);
    for (size_t type = 0; type < spec->type_count; type++) {
        if (plan->given_atoms.count && !isnan(plan->given_atoms.values[type])) {
            shifts->values[type] = plan->given_atoms.values[type];
            run->shift_origins[type] = LS_SHIFT_GIVEN;
        } else if (shifts->values[type] != shift_of(spec, type)) {
            shifts->values[type] = NAN;
            run->shift_origins[type] = LS_SHIFT_REFITTED;
        }
    }
    return LS_OK;
}

/* A resumed run takes its shifts from the checkpoint, because a new fit would rest on the bits of
 * predictions, which another release may not share. Shifts that train are among the checkpoint's weights
 * anyway, but the parent's errors and the replay need their first values. */
static void recall_shifts(const ls_checkpoint *checkpoint, const ls_model_spec *spec, ls_per_type *shifts) {
    size_t count = 0;
    const double *saved = ls_checkpoint_state(checkpoint, LS_SHIFTS_TENSOR, LS_F64, &count);
    for (size_t type = 0; type < shifts->count; type++)
        shifts->values[type] = saved && count == shifts->count ? saved[type] : shift_of(spec, type);
}

/* Frames of one composition fix only the sum of the types' offsets. Free atoms in the data suggest how to
 * divide it. */
static void guess_offsets(const ls_run *run, const ls_per_type *shifts, const ls_per_type *predicted,
                          ls_per_type *guessed) {
    ls_find_free_atoms(ls_model_get_spec(run->model), training_frames(run), guessed);
    for (size_t type = 0; type < guessed->count; type++) {
        const double offset = guessed->values[type] - predicted->values[type];
        guessed->values[type] = isnan(shifts->values[type]) && isfinite(offset) ? offset : 0;
    }
}

/* The known shifts arrive as energies of free atoms. Another program's network may add to the shift of
 * such an atom, by several eV in SevenNet, so that part is taken off. */
static ls_status refit_shifts(const ls_run *run, ls_per_type *shifts) {
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    ls_per_type predicted, free_atoms = *shifts;
    LS_CHECK(ls_probe_free_atoms(run->model, &predicted));

    ls_offsets offsets = {.of_types = *shifts};
    for (size_t type = 0; type < shifts->count; type++) {
        if (shifts->values[type] != shift_of(spec, type) && isfinite(predicted.values[type]))
            shifts->values[type] -= predicted.values[type] - shift_of(spec, type);
        offsets.of_types.values[type] = shifts->values[type] - shift_of(spec, type);
    }
    guess_offsets(run, shifts, &predicted, &offsets.guessed);
    LS_CHECK(ls_find_offsets(run->model, training_frames(run), ls_world_threads(run->world), &offsets));

    for (size_t type = 0; type < shifts->count; type++) {
        if (!isnan(shifts->values[type])) continue;
        const double offset = offsets.guessed.values[type] + offsets.of_types.values[type];
        shifts->values[type] = shift_of(spec, type) + offset;
        free_atoms.values[type] =
            isfinite(predicted.values[type]) ? predicted.values[type] + offset : shifts->values[type];
    }
    return check_free_atoms(run, &free_atoms);
}

/* Some shifts were not moved by the fit, such as those of types that only the replay has. */
static void note_kept_shifts(ls_run *run, const ls_per_type *shifts) {
    for (size_t type = 0; type < shifts->count; type++)
        if (run->shift_origins[type] == LS_SHIFT_REFITTED &&
            shifts->values[type] == shift_of(ls_model_get_spec(run->model), type))
            run->shift_origins[type] = LS_SHIFT_OF_MODEL;
}

static ls_status replace_shifts(ls_run *run) {
    ls_status status = LS_OK;
    ls_model_spec *spec = NULL;
    ls_model *model = NULL;
    LS_TRY(LS_ALLOC(spec, 1));
    *spec = *ls_model_get_spec(run->model);
    LS_TRY(find_known_shifts(run, &spec->shifts));
    if (run->resumption.checkpoint && (!spec->shifts_trainable || run->sets.as_in_0_1))
        recall_shifts(run->resumption.checkpoint, ls_model_get_spec(run->model), &spec->shifts);
    else
        LS_TRY(refit_shifts(run, &spec->shifts));
    note_kept_shifts(run, &spec->shifts);

    LS_TRY(ls_model_create_like(spec, run->model, &model));
    ls_model_destroy(run->model);
    run->model = model;
done:
    free(spec);
    return status;
}

/* Refuses data whose energies are offset from the model's, since the network would have to unlearn its
 * forces to take that up. Functionals differ by less than the limit in their binding energies.
 * A model that has not learned the forces has not learned the binding either, and gets a wider limit. If
 * the unit is not known, the model's energy scale stands for an eV. */
static ls_status check_offset(const ls_run *run) {
    const double decisive = 3;
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    ls_offsets offsets = {.of_types = ls_unknown_shifts(spec)};
    LS_CHECK(ls_find_offsets(run->model, training_frames(run), ls_world_threads(run->world), &offsets));

    const double scale = spec->scales.count ? fabs(spec->scales.values[0]) : 1;
    const double ev = ls_electronvolt(spec) > 0 ? ls_electronvolt(spec) : scale;
    const double most_in_ev = offsets.errors.forces > 0.7 * offsets.errors.force_size ? 10 : 0.5;
    if (offsets.size <= most_in_ev * ev || offsets.size <= decisive * offsets.rest) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "the energies of %s are %.3g %s an atom from those of %s, which would ruin the fit: refit its "
        "shifts with lockstep.energy_shifts=least_squares, or keep them, as nequip would, with "
        "lockstep.energy_shifts=model",
        ls_dataset_path(training_frames(run)->dataset), offsets.size, spec->energy_unit,
        run->request.init_path);
}

ls_status ls_settle_tuned_shifts(ls_run *run) {
    const ls_plan *plan = run->plan;
    if (!run->request.init_path) return LS_OK;
    if (plan->shift_source != LS_SHIFTS_AS_CONFIGURED) return replace_shifts(run);

    const bool begins = plan->runs[LS_STAGE_TRAIN] && !run->resumption.checkpoint;
    const ls_node *choice = own_key(plan, "energy_shifts");
    const bool is_overruled = choice && choice->kind != LS_NODE_NULL;
    return begins && !is_overruled && ls_terms_weigh(&plan->loss, LS_ENERGY) ? check_offset(run) : LS_OK;
}
