#include "fit/calibrate.h"

#include <math.h>
#include <string.h>

#include "base/team.h"

/* A frame's terms of the sums. */
enum { FORCE_ERRORS, FORCE_SPREADS, ENERGY_ERROR, ENERGY_SPREAD, TERMS };

enum { FRAMES_AT_ONCE = 256 };

/* This rank's frames of one set are first, first + stride, and so on. */
typedef struct {
    const ls_subset *frames;
    size_t first, stride;
    double terms[FRAMES_AT_ONCE][TERMS];
} share;

static ls_sample frame_of(void *context, size_t index) {
    const share *own = context;
    return ls_subset_sample(own->frames, own->first + index * own->stride);
}

/* An error and its spread count only where there is a label. */
static ls_status find_terms(void *context, size_t index, const ls_prediction *prediction) {
    const ls_sample sample = frame_of(context, index);
    double *terms = ((share *)context)->terms[index];
    for (size_t atom = 0; atom < sample.frame.atom_count; atom++) {
        double square = 0;
        for (size_t k = 3 * atom; k < 3 * atom + 3; k++)
            square += (prediction->forces[k] - sample.forces[k]) * (prediction->forces[k] - sample.forces[k]);
        if (!isfinite(square)) continue;
        terms[FORCE_ERRORS] += sqrt(square);
        terms[FORCE_SPREADS] += prediction->forces_std[atom];
    }

    const double atoms = (double)sample.frame.atom_count,
                 error = (prediction->energy - sample.energy) / atoms;
    if (!isfinite(error)) return LS_OK;
    terms[ENERGY_ERROR] = error;
    terms[ENERGY_SPREAD] = prediction->energy_std / atoms;
    return LS_OK;
}

static ls_status predict_on_cpu(const ls_model *model, size_t threads, share *own, size_t count) {
    ls_status status = LS_OK;
    ls_evaluator *evaluator = NULL;
    LS_TRY(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, false);
    ls_evaluator_set_threads(evaluator, threads);

    for (size_t index = 0; index < count; index++) {
        const ls_sample sample = frame_of(own, index);
        ls_prediction prediction;
        status = ls_evaluate(evaluator, &sample.frame, &prediction);
        LS_TRY(status == LS_OK ? find_terms(own, index, &prediction)
                               : ls_sample_blame(&sample, LS_COUNT_LINE, status));
    }
done:
    ls_evaluator_destroy(evaluator);
    return status;
}

/* The statistics are exact, so it does not matter which rank had which frame. */
static ls_status tally_set(const ls_world *world, const ls_model *model, const ls_feeders *feeders,
                           const ls_subset *frames, ls_statistics *sums) {
    share own = {frames, ls_world_rank(world), .stride = ls_world_size(world)};
    for (; own.first < frames->count; own.first += FRAMES_AT_ONCE * own.stride) {
        const size_t count = ls_min_size(ls_divide_up(frames->count - own.first, own.stride), FRAMES_AT_ONCE);
        memset(own.terms, 0, sizeof own.terms);
        LS_CHECK(feeders->count
                     ? ls_feeders_predict(feeders, &(ls_frames_to_predict){count, &own, frame_of, find_terms})
                     : predict_on_cpu(model, ls_world_threads(world), &own, count));

        for (size_t index = 0; index < count; index++)
            for (size_t term = 0; term < TERMS; term++)
                LS_CHECK(ls_statistics_add(sums, term, &own.terms[index][term], 1, LS_KEEP_NAN));
    }
    return LS_OK;
}

static double factor_of(const ls_statistics *sums, size_t errors, size_t spreads, ls_statistic size) {
    const double factor =
        ls_statistics_get(sums, errors, 1, size) / ls_statistics_get(sums, spreads, 1, size);
    return isfinite(factor) ? factor : 0;
}

ls_status ls_calibrate(ls_world *world, ls_model *model, const ls_feeders *feeders, const ls_fit_set *sets,
                       size_t count) {
    if (ls_model_member_count(model) == 1) return LS_OK;
    ls_model_set_calibration(model, (ls_calibration){0});

    const fenv_t modes = ls_float_modes_enter();
    ls_statistics *sums = NULL;
    ls_status status = ls_statistics_create(TERMS, &sums);
    for (size_t set = 0; set < count && status == LS_OK; set++)
        status = tally_set(world, model, feeders, &sets[set].frames, sums);
    LS_TRY(ls_world_agree(world, status));
    LS_TRY(ls_statistics_merge_ranks(sums, world));

    ls_model_set_calibration(model,
                             (ls_calibration){factor_of(sums, ENERGY_ERROR, ENERGY_SPREAD, LS_STAT_RMS),
                                              factor_of(sums, FORCE_ERRORS, FORCE_SPREADS, LS_STAT_SUM)});
done:
    ls_statistics_destroy(sums);
    ls_float_modes_leave(&modes);
    return status;
}

const char *ls_calibration_gap(const ls_model *model) {
    const ls_calibration factors = ls_model_calibration(model);
    if (ls_model_member_count(model) == 1 || (factors.energy > 0 && factors.forces > 0)) return NULL;
    if (factors.energy > 0) return "forces_std has not been calibrated, as no validation frame had forces";
    if (factors.forces > 0) return "energy_std has not been calibrated, as no validation frame had an energy";
    return "this committee's spread has not been calibrated, which happens when its training ends";
}
