#include "fit/probe.h"

#include <math.h>

#include "atoms/composition.h"
#include "fit/shifts.h"
#include "potential/evaluator.h"

enum { FRAMES_OF_AN_ELEMENT = 4 };

/* Counts the frame, if it is due or has an element that is still too rare. */
static bool take_frame(const ls_frame *frame, bool is_due, size_t *frames_with) {
    bool has[LS_ELEMENT_COUNT] = {0};
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        has[frame->atomic_numbers[atom]] = true;
        is_due |= frames_with[frame->atomic_numbers[atom]] < FRAMES_OF_AN_ELEMENT;
    }
    for (size_t element = 0; is_due && element < LS_ELEMENT_COUNT; element++)
        frames_with[element] += has[element];
    return is_due;
}

static bool is_candidate(const ls_sample *sample, bool (*wanted)(const ls_sample *)) {
    return !ls_is_isolated_atom(&sample->frame) && (!wanted || wanted(sample));
}

ls_status ls_choose_probes(const ls_subset *frames, bool (*wanted)(const ls_sample *), size_t most_frames,
                           size_t most_atoms, ls_pool *pool, ls_subset *probes) {
    size_t candidates = 0, atoms = 0;
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        if (!is_candidate(&sample, wanted)) continue;
        candidates++;
        atoms += sample.frame.atom_count;
    }
    const size_t stride = ls_max_size(ls_divide_up(candidates, most_frames), ls_divide_up(atoms, most_atoms));

    size_t *indices, count = 0, frames_with[LS_ELEMENT_COUNT] = {0};
    LS_CHECK(LS_POOL_ALLOC(pool, indices, most_frames + (size_t)FRAMES_OF_AN_ELEMENT * LS_ELEMENT_COUNT));
    for (size_t index = 0, passed = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        if (is_candidate(&sample, wanted) && take_frame(&sample.frame, passed++ % stride == 0, frames_with))
            indices[count++] = ls_subset_index(frames, index);
    }

    *probes = (ls_subset){frames->dataset, indices, count};
    return LS_OK;
}

typedef struct {
    double sum, count;
} running_mean;

static double residual_of(double label, double predicted) {
    return label - (isnan(predicted) ? INFINITY : predicted);
}

static void add_size(running_mean *mean, double residual) {
    if (isnan(residual)) return;
    mean->sum += fabs(residual);
    mean->count++;
}

static double value_of(running_mean mean) {
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

static void add_forces(const ls_sample *sample, const double *predicted, running_mean *errors,
                       running_mean *sizes, double *least_share) {
    running_mean error = {0}, size = {0};
    for (size_t k = 0; k < 3 * sample->frame.atom_count; k++) {
        add_size(&error, residual_of(sample->forces[k], predicted[k]));
        add_size(&size, sample->forces[k]);
    }

    *errors = (running_mean){errors->sum + error.sum, errors->count + error.count};
    *sizes = (running_mean){sizes->sum + size.sum, sizes->count + size.count};
    if (size.sum > 0) *least_share = fmin(*least_share, error.sum / size.sum);
}

ls_status ls_probe_model(const ls_model *model, const ls_subset *probes, size_t threads, double *residuals,
                         ls_mean_errors *errors) {
    ls_status status = LS_OK;
    ls_evaluator *evaluator = NULL;
    LS_TRY(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, false);
    ls_evaluator_set_threads(evaluator, threads);

    running_mean energy = {0}, forces = {0}, force_size = {0};
    double least_share = NAN;
    for (size_t index = 0; index < probes->count; index++) {
        const ls_sample sample = ls_subset_sample(probes, index);
        ls_prediction prediction;
        status = ls_evaluate(evaluator, &sample.frame, &prediction);
        if (status != LS_OK) LS_TRY(ls_sample_blame(&sample, LS_COUNT_LINE, status));

        const double residual = residual_of(sample.energy, prediction.energy);
        if (residuals) residuals[index] = residual;
        add_size(&energy, residual / (double)sample.frame.atom_count);
        add_forces(&sample, prediction.forces, &forces, &force_size, &least_share);
    }
    *errors = (ls_mean_errors){value_of(energy), value_of(forces), value_of(force_size), least_share};
done:
    ls_evaluator_destroy(evaluator);
    return status;
}

ls_status ls_probe_free_atoms(const ls_model *model, ls_per_type *energies) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    *energies = ls_unknown_shifts(spec);

    ls_status status = LS_OK;
    ls_evaluator *evaluator = NULL;
    LS_TRY(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, false);

    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        if (spec->type_of_element[element] == LS_NO_TYPE) continue;
        const uint8_t number = (uint8_t)element;
        const ls_frame atom = {.atom_count = 1, .atomic_numbers = &number, .positions = (double[3]){0}};
        ls_prediction prediction;
        LS_TRY(ls_evaluate(evaluator, &atom, &prediction));
        energies->values[spec->type_of_element[element]] = prediction.energy;
    }
done:
    ls_evaluator_destroy(evaluator);
    return status;
}
