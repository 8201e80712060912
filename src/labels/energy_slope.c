/* Forces say nothing of the elements' own energies, so only differences between like frames are compared.
 * They also say little of the pressure, or of the gap between two phases, and one such error spoils many
 * differences alike. So the differences are combined into others whose errors are independent and of size
 * 1. This is generalised least squares. */
#include "labels/energy_slope.h"

#include <math.h>

typedef struct {
    size_t count;
    size_t *frames; /* each difference is that of this frame less the one before */
    double *predicted, *labelled;
    double *doubts; /* [count, terms]: vectors, whose products say how two predictions err together */
} differences;

static bool has_energy(const ls_excerpt *excerpt, const ls_force_model *model, size_t k) {
    return model->terms[k] && excerpt->frames[k].sample.has[LS_ENERGY];
}

static double step_of(const ls_excerpt *excerpt, size_t k) {
    return excerpt->frames[k].sample.energy - excerpt->frames[k - 1].sample.energy;
}

/* Chooses the differences to compare. A wild energy would spread into every combination, so it is left
 * out. If many energies are equal, they have too few digits for the steps between them, and none is
 * chosen. */
static void choose_differences(const ls_excerpt *excerpt, const ls_force_model *model, differences *d) {
    size_t count = 0;
    for (size_t k = 0; k < excerpt->count; k++) {
        if (!excerpt->frames[k].follows || !has_energy(excerpt, model, k) ||
            !has_energy(excerpt, model, k - 1))
            continue;
        d->frames[count] = k;
        d->labelled[count++] = fabs(step_of(excerpt, k));
    }

    if (ls_quantile(d->labelled, count, 0.1) == 0) return;
    const double wild = 30 * ls_quantile(d->labelled, count, 0.7);
    for (size_t i = 0; i < count; i++)
        if (fabs(step_of(excerpt, d->frames[i])) < wild) d->frames[d->count++] = d->frames[i];
}

static void predict_differences(const ls_excerpt *excerpt, const ls_force_model *model, differences *d) {
    const size_t size = model->basis.size;
    for (size_t i = 0; i < d->count; i++) {
        const size_t k = d->frames[i];
        double *row = d->doubts + i * size;
        for (size_t term = 0; term < size; term++)
            row[term] = model->terms[k][term] - model->terms[k - 1][term];
        d->labelled[i] = step_of(excerpt, k);
        d->predicted[i] = ls_regression_predict(&model->fit, row);
        ls_regression_doubt_vector(&model->fit, row, row);
    }
}

/* With L L' the covariance of the differences' errors, multiplies both the predicted and the labelled ones
 * by L^-1. Two differences that share a frame also share what the fit misses of it. */
static ls_status decorrelate(const ls_force_model *model, ls_pool *pool, differences *d) {
    const size_t count = d->count, size = model->basis.size;
    double *covariance;
    LS_CHECK(LS_POOL_ALLOC(pool, covariance, count * count));
    for (size_t i = 0; i < count; i++) {
        double *row = covariance + i * count;
        for (size_t j = 0; j <= i; j++)
            row[j] = LS_SHARE_OF_DOUBT * LS_SHARE_OF_DOUBT *
                     ls_dot(d->doubts + i * size, d->doubts + j * size, size);

        const size_t k = d->frames[i];
        row[i] += model->missed[k] + model->missed[k - 1];
        if (i > 0 && d->frames[i - 1] == k - 1) row[i - 1] -= model->missed[k - 1];
    }

    ls_cholesky(covariance, count, 0);
    ls_substitute(covariance, count, d->predicted, d->predicted, count);
    ls_substitute(covariance, count, d->labelled, d->labelled, count);
    return LS_OK;
}

ls_status ls_measure_energy_slope(const ls_excerpt *excerpt, const ls_force_model *model, ls_pool *pool,
                                  ls_estimate *slope) {
    differences d = {0};
    LS_CHECK(LS_POOL_ALLOC(pool, d.frames, excerpt->count));
    LS_CHECK(LS_POOL_ALLOC(pool, d.predicted, excerpt->count));
    LS_CHECK(LS_POOL_ALLOC(pool, d.labelled, excerpt->count));
    LS_CHECK(LS_POOL_ALLOC(pool, d.doubts, excerpt->count * model->basis.size));
    if (ls_follows_labels(model)) choose_differences(excerpt, model, &d);
    predict_differences(excerpt, model, &d);
    LS_CHECK(decorrelate(model, pool, &d));

    /* A prediction that is no larger than its error would draw the slope towards 0. */
    const double least_signal = 1.2;
    size_t count = 0;
    for (size_t i = 0; i < d.count; i++)
        if (fabs(d.predicted[i]) > least_signal && isfinite(d.labelled[i] / d.predicted[i]))
            d.labelled[count++] = d.labelled[i] / d.predicted[i];
    *slope = ls_estimate_median(d.labelled, count);
    return LS_OK;
}
