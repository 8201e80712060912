/* What one entry of a label adds to a term. Kernels compile this text too. */
#ifndef LS_FIT_PENALTY_H
#define LS_FIT_PENALTY_H

#include "base/formula.h"

typedef enum { LS_MSE, LS_RMSE, LS_MAE, LS_MAX_ABS_ERROR, LS_HUBER } ls_measure;

/* Huber's delta where the label force's length reaches `bound`. Below every bound the measure is d^2 / 2. */
typedef struct {
    double bound, delta;
} ls_stratum;

/* A prediction of NaN is infinitely wrong: it must not pass for a missing label. */
LS_FORMULA double ls_error_of(double predicted, double label) {
    return (isnan(predicted) ? (double)INFINITY : predicted) - label;
}

/* Huber's delta for an entry, by the length of its atom's force label, force[axes]. For other fields
 * `axes` is 0. */
LS_FORMULA double ls_huber_delta(LS_GLOBAL const ls_stratum *strata, size_t count,
                                 LS_GLOBAL const double *force, size_t axes) {
    double square = 0, delta = INFINITY;
    for (size_t axis = 0; axis < axes; axis++)
        square += isnan(force[axis]) ? 0 : force[axis] * force[axis];
    for (size_t k = 0; k < count && sqrt(square) >= strata[k].bound; k++)
        delta = strata[k].delta;
    return delta;
}

typedef struct {
    double value, slope; /* by the error */
} ls_penalty;

LS_FORMULA ls_penalty ls_penalty_of(ls_measure measure, double delta, double error) {
    const double sign = (error > 0) - (error < 0);
    ls_penalty penalty = {fabs(error), sign};
    if (measure == LS_MSE || measure == LS_RMSE) {
        penalty.value = error * error;
        penalty.slope = 2 * error;
    } else if (measure == LS_HUBER && fabs(error) <= delta) {
        penalty.value = error * error / 2;
        penalty.slope = error;
    } else if (measure == LS_HUBER) {
        penalty.value = delta * (fabs(error) - delta / 2);
        penalty.slope = delta * sign;
    }
    return penalty;
}

#endif
