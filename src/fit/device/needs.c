#include "fit/device/needs.h"

#include "fit/survey.h"
#include "potential/device/executor.h"

typedef struct {
    const ls_model *model;
    ls_device_executor *executor;
    ls_recorder *recorder;
    ls_neighbours neighbours;
    ls_frame_record record;
} gauge;

static int dearest_first(const void *left, const void *right, void *context) {
    const float *costs = context;
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (costs[a] != costs[b]) return costs[a] > costs[b] ? -1 : 1;
    return (a > b) - (a < b);
}

static ls_status add_rows(gauge *g, const ls_sample *sample, size_t rows[LS_ROW_KINDS]) {
    ls_status status = ls_neighbours_find(&g->neighbours, &sample->frame, ls_model_get_spec(g->model)->r_max);
    if (status == LS_OK)
        status = ls_record_make(g->recorder, &sample->frame, &g->neighbours, NULL, &g->record);
    if (status != LS_OK) return ls_sample_blame(sample, LS_COUNT_LINE, status);

    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
        rows[kind] += g->record.rows[kind];
    return LS_OK;
}

/* Measures a wave of the set's costliest frame. If the set has a loss, it also measures one of its
 * `step_frames` costliest frames. */
static ls_status measure_waves(gauge *g, const ls_fit_set *set, size_t step_frames, ls_device_needs *needs) {
    const size_t count = set->frames.count;
    size_t *order, rows[LS_ROW_KINDS] = {0}, bytes = 0;
    LS_CHECK(LS_ALLOC(order, count));
    for (size_t k = 0; k < count; k++)
        order[k] = k;
    qsort_r(order, count, sizeof *order, dearest_first, (void *)set->costs);

    ls_status status = LS_OK;
    for (size_t k = 0; k < ls_min_size(set->loss ? step_frames : 1, count); k++) {
        const ls_sample sample = ls_subset_sample(&set->frames, order[k]);
        LS_TRY(add_rows(g, &sample, rows));
        if (k == 0) LS_TRY(ls_device_most_wave_bytes(g->executor, rows, set->loss != NULL, &bytes));
        if (k > 0 || bytes <= needs->least_wave) continue;
        needs->least_wave = bytes;
        needs->largest = sample;
    }
    if (set->loss) status = ls_device_wave_bytes(g->executor, rows, true, &needs->batch);
done:
    free(order);
    return status;
}

/* With cutoffs by pair of types this is an upper bound, since two atoms may then make two pairs, or none. */
static size_t record_bytes(const ls_model_spec *spec, const ls_fit_set *set) {
    size_t bytes = 0;
    for (size_t k = 0; k < set->frames.count; k++) {
        const size_t atoms = ls_subset_sample(&set->frames, k).frame.atom_count;
        const int64_t pairs = (int64_t)ls_pairs_of_cost(set->costs[k], atoms);
        bytes +=
            (size_t)ls_record_layout_of((int64_t)atoms, spec->has_pair_cutoffs ? 2 * pairs : pairs, 2 * pairs)
                .bytes;
    }
    return bytes;
}

static ls_status find_for_member(const ls_model *model, const ls_fit_sets *sets, size_t step_frames,
                                 ls_device_needs *needs) {
    gauge g = {.model = model};
    ls_status status = LS_OK;
    LS_TRY(ls_device_executor_create(model, NULL, &g.executor));
    LS_TRY(ls_recorder_create(model, &g.recorder));
    *needs = (ls_device_needs){.model = ls_device_model_bytes(g.executor)};

    for (size_t k = 0; k < ls_fit_set_count(sets); k++) {
        const ls_fit_set *set = ls_fit_set_at(sets, k);
        LS_TRY(measure_waves(&g, set, step_frames, needs));
        if (sets->train && k <= sets->validation_count)
            needs->store += record_bytes(ls_model_get_spec(model), set);
    }
done:
    ls_record_release(&g.record);
    ls_neighbours_release(&g.neighbours);
    ls_recorder_destroy(g.recorder);
    ls_device_executor_destroy(g.executor);
    return status;
}

ls_status ls_device_needs_find(const ls_model *model, const ls_fit_sets *sets, size_t step_frames,
                               ls_device_needs *needs) {
    LS_CHECK(find_for_member(ls_model_member(model, 0), sets, step_frames, needs));
    size_t *const of_each[] = {&needs->model, &needs->batch, &needs->least_wave, &needs->store};
    for (size_t k = 0; k < LS_COUNT(of_each); k++)
        if (*of_each[k] != SIZE_MAX) *of_each[k] *= ls_model_member_count(model);
    return LS_OK;
}
