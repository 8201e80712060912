#include "fit/offsets.h"

#include <math.h>

#include "fit/shifts.h"

enum { MOST_FRAMES = 128, MOST_ATOMS = 8000 };

static bool has_energy(const ls_sample *sample) {
    return isfinite(sample->energy);
}

/* Gives an offset of 0 to the unknown types that no frame has. Returns whether any frame is left to fit. */
static bool zero_absent_types(const ls_model_spec *spec, const ls_subset *probes, const double *residuals,
                              ls_per_type *offsets) {
    bool is_present[LS_MAX_TYPES] = {0}, has_any = false;
    for (size_t index = 0; index < probes->count; index++) {
        const ls_frame frame = ls_subset_sample(probes, index).frame;
        for (size_t atom = 0; isfinite(residuals[index]) && atom < frame.atom_count; atom++)
            has_any = is_present[spec->type_of_element[frame.atomic_numbers[atom]]] = true;
    }

    for (size_t type = 0; type < offsets->count; type++)
        if (!is_present[type] && isnan(offsets->values[type])) offsets->values[type] = 0;
    return has_any;
}

/* Takes the guess off the residuals, or zeroes it if that would not make them smaller. */
static void try_guess(const ls_model_spec *spec, const ls_subset *probes, double *residuals,
                      ls_per_type *guessed) {
    double gain = 0;
    for (size_t index = 0; index < probes->count; index++) {
        if (!isfinite(residuals[index])) continue;
        const ls_frame frame = ls_subset_sample(probes, index).frame;
        const double rest = residuals[index] - ls_sum_of_shifts(spec, guessed, &frame);
        gain += (fabs(residuals[index]) - fabs(rest)) / (double)frame.atom_count;
    }
    if (gain <= 0) *guessed = (ls_per_type){.count = guessed->count};

    for (size_t index = 0; index < probes->count; index++) {
        const ls_frame frame = ls_subset_sample(probes, index).frame;
        residuals[index] -= ls_sum_of_shifts(spec, guessed, &frame);
    }
}

static void measure(const ls_model_spec *spec, const ls_subset *probes, const double *residuals,
                    ls_offsets *offsets) {
    double explained = 0, left = 0, count = 0;
    for (size_t index = 0; index < probes->count; index++) {
        if (!isfinite(residuals[index])) continue;
        const ls_frame frame = ls_subset_sample(probes, index).frame;
        const double offset = ls_sum_of_shifts(spec, &offsets->of_types, &frame) / (double)frame.atom_count;
        const double rest = residuals[index] / (double)frame.atom_count - offset;
        explained += offset * offset;
        left += rest * rest;
        count++;
    }

    offsets->size = sqrt(explained / count);
    offsets->rest = sqrt(left / count);
}

ls_status ls_find_offsets(const ls_model *model, const ls_subset *frames, size_t threads,
                          ls_offsets *offsets) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    ls_status status = LS_OK;
    ls_pool pool = {0};
    ls_subset probes;
    double *residuals;
    LS_TRY(ls_choose_probes(frames, has_energy, MOST_FRAMES, MOST_ATOMS, &pool, &probes));
    LS_TRY(LS_POOL_ALLOC(&pool, residuals, probes.count));
    LS_TRY(ls_probe_model(model, &probes, threads, residuals, &offsets->errors));
    try_guess(spec, &probes, residuals, &offsets->guessed);

    offsets->size = offsets->rest = 0;
    if (!zero_absent_types(spec, &probes, residuals, &offsets->of_types)) goto done;
    LS_TRY(ls_fit_shifts(spec, &probes, residuals, &offsets->of_types, &(size_t){0}));
    measure(spec, &probes, residuals, offsets);
done:
    ls_pool_release(&pool);
    return status;
}
