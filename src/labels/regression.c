#include "labels/regression.h"

#include <math.h>
#include <string.h>

ls_status ls_regression_start(ls_regression *fit, size_t size, ls_pool *pool) {
    *fit = (ls_regression){.size = size};
    LS_CHECK(LS_POOL_ALLOC(pool, fit->gram, (size + 3) * size));
    fit->moments = fit->gram + size * size;
    fit->coefficients = fit->moments + size;
    fit->scratch = fit->coefficients + size;
    return LS_OK;
}

static void add_multiple(double *restrict sums, const double *restrict values, double factor, size_t count) {
    for (size_t k = 0; k < count; k++)
        sums[k] += factor * values[k];
}

/* Four sums, so that each addition need not wait for the last. */
double ls_dot(const double *a, const double *b, size_t count) {
    double sums[4] = {0};
    size_t k = 0;
    for (; k + 4 <= count; k += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[k + lane] * b[k + lane];
    for (; k < count; k++)
        sums[0] += a[k] * b[k];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void ls_regression_add(ls_regression *fit, const double *row, double target, double weight) {
    for (size_t i = 0; i < fit->size && !fit->is_factored; i++)
        if (row[i] != 0) add_multiple(fit->gram + i * fit->size, row, weight * row[i], i + 1);
    add_multiple(fit->moments, row, weight * target, fit->size);
    fit->squares += weight * target * target;
    fit->rows++;
}

void ls_substitute(const double *factor, size_t size, const double *b, double *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        x[i] = (b[i] - ls_dot(factor + i * size, x, i)) / factor[i * size + i];
}

double ls_cholesky(double *matrix, size_t size, double lift) {
    double decided = 0;
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + i * size;
        ls_substitute(matrix, size, row, row, i);
        const double own = fmax(row[i] + lift - ls_dot(row, row, i), lift);
        row[i] = sqrt(own);
        decided += 1 - lift / own;
    }
    return decided;
}

void ls_regression_forget_targets(ls_regression *fit) {
    memset(fit->moments, 0, fit->size * sizeof *fit->moments);
    fit->squares = 0;
    fit->rows = 0;
}

static void factorise(ls_regression *fit, double ridge) {
    double trace = 0;
    for (size_t i = 0; i < fit->size; i++)
        trace += fit->gram[i * fit->size + i];
    fit->decided = ls_cholesky(fit->gram, fit->size, trace > 0 ? ridge * trace / (double)fit->size : 1);
    fit->is_factored = true;
}

/* Solves L L' x = moments. After the forward substitution, |x|^2 is the part of the targets' squares that
 * the fit explains. */
void ls_regression_solve(ls_regression *fit, double ridge) {
    if (!fit->is_factored) factorise(fit, ridge);
    const size_t size = fit->size;
    const double spare = 1 - fit->decided / (double)fit->rows;
    double *x = fit->coefficients;
    ls_substitute(fit->gram, size, fit->moments, x, size);

    /* Generalised cross-validation: a fit with few rows to spare flatters itself. */
    const double missed = fmax(1 - ls_dot(x, x, size) / fit->squares, 0);
    fit->unexplained = fit->squares > 0 && spare > 0 ? fmin(missed / (spare * spare), 1) : 1;

    for (size_t i = size; i-- > 0;) {
        x[i] /= fit->gram[i * size + i];
        add_multiple(x, fit->gram + i * size, -x[i], i);
    }
}

double ls_regression_predict(const ls_regression *fit, const double *row) {
    return ls_dot(fit->coefficients, row, fit->size);
}

/* By Cauchy and Schwarz, residuals r move the prediction by at most |r| |L^-1 row|. */
void ls_regression_doubt_vector(const ls_regression *fit, const double *row, double *vector) {
    const double residual = sqrt(fmax(fit->unexplained, LS_LEAST_UNEXPLAINED) * fit->squares);
    ls_substitute(fit->gram, fit->size, row, vector, fit->size);
    for (size_t k = 0; k < fit->size; k++)
        vector[k] *= residual;
}

double ls_regression_doubt(const ls_regression *fit, const double *row) {
    ls_regression_doubt_vector(fit, row, fit->scratch);
    return sqrt(ls_dot(fit->scratch, fit->scratch, fit->size));
}

static int by_value(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double ls_quantile(double *values, size_t count, double share) {
    if (count == 0) return NAN;
    qsort(values, count, sizeof *values, by_value);
    const double place = share * (double)(count - 1);
    const size_t below = (size_t)place, above = ls_min_size(below + 1, count - 1);
    return values[below] + (place - (double)below) * (values[above] - values[below]);
}

ls_estimate ls_estimate_median(double *values, size_t count) {
    enum { FEWEST = 6 };
    if (count < FEWEST) return (ls_estimate){NAN, NAN, NAN};
    const double median = ls_quantile(values, count, 0.5), n = (double)count;

    /* For normal values the quartiles are 1.35 deviations apart, and a median has 1.25 times the error of a
     * mean. The margin is wider where few values measure the deviation. */
    const double deviation = (ls_quantile(values, count, 0.75) - ls_quantile(values, count, 0.25)) / 1.35;
    const double margin = (LS_ERRORS_IN_MARGIN + 30 / n) * 1.25 * deviation / sqrt(n);
    return (ls_estimate){median, median - margin, median + margin};
}
