/* Linear least squares, and medians with error bars. Only IEEE's basic operations are used, in one order, so
 * every machine gets the same bits. */
#ifndef LS_LABELS_REGRESSION_H
#define LS_LABELS_REGRESSION_H

#include <stdbool.h>

#include "base/memory.h"

double ls_dot(const double *a, const double *b, size_t count);

/* Replaces the lower triangle of matrix[size, size] by L, where L L' = matrix + lift I. Returns about how
 * many of the matrix's directions are above the lift. */
double ls_cholesky(double *matrix, size_t size, double lift);

/* x = L^-1 b, for the first `count` unknowns. x may be b. */
void ls_substitute(const double *factor, size_t size, const double *b, double *x, size_t count);

/* A perfect fit is no proof that the model is right elsewhere. */
#define LS_LEAST_UNEXPLAINED 1e-3

/* The normal equations of target = coefficients . row. */
typedef struct {
    size_t size, rows;
    double *gram;         /* [size, size], the lower triangle; once solved, its Cholesky factor */
    double *moments;      /* [size] */
    double *coefficients; /* [size] */
    double *scratch;      /* [size] */
    double squares;       /* of the targets */
    double unexplained;   /* the share of those that the fit would miss on other rows */
    double decided;       /* about how many coefficients the rows decide, and not the ridge */
    bool is_factored;
} ls_regression;

/* Its arrays live in `pool`. */
ls_status ls_regression_start(ls_regression *fit, size_t size, ls_pool *pool);

void ls_regression_add(ls_regression *fit, const double *row, double target, double weight);

/* `ridge` is relative to the mean of the diagonal. */
void ls_regression_solve(ls_regression *fit, double ridge);

/* After that, the same rows may be added and solved again with other targets, which costs far less. */
void ls_regression_forget_targets(ls_regression *fit);

double ls_regression_predict(const ls_regression *fit, const double *row);

/* The doubt of that prediction: how far off it would be if all that the fit misses pushed it one way. A
 * model that is too simple errs alike on every row, so unlike a standard error this does not shrink with
 * the number of rows. */
double ls_regression_doubt(const ls_regression *fit, const double *row);

/* Sets vector[size], which may be the row, to one whose length is that doubt. */
void ls_regression_doubt_vector(const ls_regression *fit, const double *row, double *vector);

/* Sorts the values. NaN if there are none. */
double ls_quantile(double *values, size_t count, double share);

/* A median, and bounds that the true one is beyond only by a rare chance. All are NaN if too few values were
 * given, so that every comparison with them is false. */
typedef struct {
    double value, low, high;
} ls_estimate;

enum { LS_ERRORS_IN_MARGIN = 4 }; /* standard errors, at least, from the median to either bound */

/* Overwrites the values. */
ls_estimate ls_estimate_median(double *values, size_t count);

#endif
