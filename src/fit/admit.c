#include "fit/admit.h"

#include "fit/survey.h"
#include "potential/evaluator.h"
#include "potential/geometry/graph.h"

/* Smaller frames are checked when their turn comes, which spares preparing the model here. */
enum { LEAST_PAIRS = 10000 };

static ls_status admit_frame(ls_model *model, const ls_frame *frame, size_t pairs, bool is_trained_on) {
    ls_evaluator *evaluator = NULL;
    int32_t *types = NULL;
    size_t capacity = 0;
    ls_system outline;
    ls_status status = LS_OK;
    LS_TRY(ls_system_of_frame(ls_model_get_spec(model), frame, &(ls_neighbours){.count = pairs}, &types,
                              &capacity, &outline));

    ls_model_prepare_all(model); /* a radial network with no table takes more */
    LS_TRY(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, is_trained_on);
    status = ls_evaluator_admit(evaluator, &outline);
done:
    ls_evaluator_destroy(evaluator);
    free(types);
    return status;
}

ls_status ls_admit_sets(ls_model *model, const ls_fit_sets *sets) {
    for (size_t index = 0; index < ls_fit_set_count(sets); index++) {
        const ls_fit_set *set = ls_fit_set_at(sets, index);
        if (set->frames.count == 0) continue;

        const size_t largest = ls_costliest_frame(set);
        const ls_sample sample = ls_subset_sample(&set->frames, largest);
        const size_t pairs = ls_pairs_of_cost(set->costs[largest], sample.frame.atom_count);
        const ls_status status =
            pairs < LEAST_PAIRS ? LS_OK : admit_frame(model, &sample.frame, pairs, set == sets->train);
        if (status != LS_OK) return ls_sample_blame(&sample, LS_COUNT_LINE, status);
    }
    return LS_OK;
}
