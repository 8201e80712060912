#include "engine/world/collectives/operators.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/dtype.h"
#include "base/memory.h"
#include "base/team.h"
#include "engine/sum/accumulator.h"

static const char *const names[] = {
    [LS_OPERATOR_SUM] = "sum", [LS_OPERATOR_MEAN] = "mean",       [LS_OPERATOR_MIN] = "min",
    [LS_OPERATOR_MAX] = "max", [LS_OPERATOR_PRODUCT] = "product", [LS_OPERATOR_AND] = "band",
    [LS_OPERATOR_OR] = "bor",  [LS_OPERATOR_XOR] = "bxor"};

const char *ls_operator_name(ls_operator op) {
    return names[op];
}

static bool is_real(ls_dtype dtype) {
    return dtype == LS_F32 || dtype == LS_F64;
}

static ls_status check_types(ls_operator op, ls_dtype dtype, ls_dtype result_dtype) {
    if (!is_real(dtype) && dtype != LS_I32 && dtype != LS_I64 && dtype != LS_U8)
        return ls_fail(LS_ERR_ARG, "cannot reduce values of dtype %d", (int)dtype);
    if (op >= LS_OPERATOR_AND && is_real(dtype))
        return ls_fail(LS_ERR_ARG, "the reduction %s needs integers, not %s", names[op],
                       ls_dtype_name(dtype));

    const ls_dtype expected = op == LS_OPERATOR_MEAN && !is_real(dtype) ? LS_F64 : dtype;
    if (result_dtype == expected) return LS_OK;
    return ls_fail(LS_ERR_ARG, "the %s of %s is %s, not %s", names[op], ls_dtype_name(dtype),
                   ls_dtype_name(expected), ls_dtype_name(result_dtype));
}

ls_status ls_operator_find(const char *name, ls_dtype dtype, ls_dtype result_dtype, ls_operator *found) {
    if (name && strcasecmp(name, "avg") == 0) name = "mean";
    for (size_t op = 0; name && op < LS_COUNT(names); op++) {
        *found = (ls_operator)op;
        if (strcasecmp(name, names[op]) == 0) return check_types(*found, dtype, result_dtype);
    }

    return ls_fail(
        LS_ERR_ARG,
        "there is no reduction '%s'; the reductions are sum, mean, avg, min, max, product, band, bor "
        "and bxor",
        name ? name : "(null)");
}

/* One element's terms. */
typedef struct {
    ls_dtype dtype;
    const void *terms;
    size_t first, stride, rows;
} column;

static double real_at(const column *terms, size_t row) {
    return ls_real_get(terms->dtype, terms->terms, terms->first + row * terms->stride);
}

static int64_t integer_at(const column *terms, size_t row) {
    const size_t i = terms->first + row * terms->stride;
    if (terms->dtype == LS_I64) return ((const int64_t *)terms->terms)[i];
    return terms->dtype == LS_I32 ? ((const int32_t *)terms->terms)[i] : ((const uint8_t *)terms->terms)[i];
}

/* Knuth's TwoSum. Returns what the addition lost, or NaN if it overflowed. */
static double add_to(double *sum, double term) {
    const double before = *sum;
    *sum += term;
    const double added = *sum - before;
    return (before - (*sum - added)) + (term - added);
}

/* Most sums are held exactly by two doubles. Returns false if this one is not, or if its result might be
 * rounded twice. */
static bool sum_quickly(const column *terms, size_t divisor, double *result) {
    double sum = -0.0, lost = 0;
    for (size_t row = 0; row < terms->rows; row++)
        if (add_to(&lost, add_to(&sum, real_at(terms, row))) != 0) return false;

    if (lost != 0) {
        *result = sum + lost;
        return terms->dtype == LS_F64 && divisor == 1;
    }

    /* A float32 result is rounded a second time. That does harm only if an inexact quotient lies on a tie
     * between two floats. */
    *result = sum / (double)divisor;
    uint64_t bits;
    memcpy(&bits, result, sizeof bits);
    const bool may_be_float_tie = bits % (1U << (DBL_MANT_DIG - FLT_MANT_DIG - 1)) == 0;
    return terms->dtype == LS_F64 || !may_be_float_tie || fma(*result, (double)divisor, -sum) == 0;
}

static double sum_reals(const column *terms, size_t divisor) {
    double quick;
    if (sum_quickly(terms, divisor, &quick)) return quick;

    ls_accumulator sum = {0};
    double special = 0; /* infinities and NaNs, whose sum is the same in any order */
    for (size_t row = 0; row < terms->rows; row++) {
        const double term = real_at(terms, row);
        if (isfinite(term))
            ls_accumulator_add(&sum, term);
        else
            special += term;
    }
    return special != 0 ? special : ls_accumulator_quotient(&sum, (uint32_t)divisor, terms->dtype);
}

/* As a < b, but -0 counts as below +0, so that the order of the ranks does not matter. */
static bool is_below(double a, double b) {
    return a < b || (a == b && signbit(a));
}

static double reduce_reals(ls_operator op, const column *terms) {
    if (op == LS_OPERATOR_SUM || op == LS_OPERATOR_MEAN)
        return sum_reals(terms, op == LS_OPERATOR_SUM ? 1 : terms->rows);

    double result = real_at(terms, 0);
    for (size_t row = 1; row < terms->rows; row++) {
        const double term = real_at(terms, row);
        if (op == LS_OPERATOR_PRODUCT)
            result *= term;
        else if (isnan(term) || (op == LS_OPERATOR_MIN ? is_below(term, result) : is_below(result, term)))
            result = term;
    }
    return result;
}

/* Each integer is added as two halves, since a double holds each half exactly. */
static double average_integers(const column *terms) {
    ls_accumulator sum = {0};
    for (size_t row = 0; row < terms->rows; row++) {
        const int64_t term = integer_at(terms, row), low = (uint32_t)term;
        ls_accumulator_add(&sum, (double)low);
        ls_accumulator_add(&sum, (double)(term - low));
    }
    return ls_accumulator_quotient(&sum, (uint32_t)terms->rows, LS_F64);
}

/* A product that overflows is held just beyond the range of every type, since a zero may still follow. */
static __int128 combine(ls_operator op, __int128 so_far, int64_t term) {
    const __int128 beyond = (__int128)INT64_MAX + 2;
    switch (op) {
    case LS_OPERATOR_MIN: return term < so_far ? term : so_far;
    case LS_OPERATOR_MAX: return term > so_far ? term : so_far;
    case LS_OPERATOR_PRODUCT:
        return so_far * term > beyond || so_far * term < -beyond ? beyond : so_far * term;
    case LS_OPERATOR_AND: return so_far & term;
    case LS_OPERATOR_OR: return so_far | term;
    case LS_OPERATOR_XOR: return so_far ^ term;
    default: return so_far + term;
    }
}

/* Returns whether the result fits its type. */
static bool reduce_integers(ls_operator op, const column *terms, void *result) {
    __int128 value = integer_at(terms, 0);
    for (size_t row = 1; row < terms->rows; row++)
        value = combine(op, value, integer_at(terms, row));

    if (terms->dtype == LS_I64) return (((int64_t *)result)[terms->first] = (int64_t)value) == value;
    if (terms->dtype == LS_I32) return (((int32_t *)result)[terms->first] = (int32_t)value) == value;
    return (((uint8_t *)result)[terms->first] = (uint8_t)value) == value;
}

ls_status ls_operator_apply(ls_operator op, ls_dtype dtype, const void *terms, size_t rows, size_t count,
                            void *result) {
    const fenv_t modes = ls_float_modes_enter();
    bool fits = true;
    for (column next = {dtype, terms, 0, count, rows}; fits && next.first < count; next.first++) {
        if (is_real(dtype)) {
            const double value = reduce_reals(op, &next);
            ls_real_set(dtype, result, next.first, isnan(value) ? NAN : value); /* one NaN on every CPU */
        } else if (op == LS_OPERATOR_MEAN)
            ((double *)result)[next.first] = average_integers(&next);
        else
            fits = reduce_integers(op, &next, result);
    }

    ls_float_modes_leave(&modes);
    return fits
               ? LS_OK
               : ls_fail(LS_ERR_NUMERIC, "a %s over the ranks overflows %s", names[op], ls_dtype_name(dtype));
}
