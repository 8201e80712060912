#include "engine/metrics/statistics.h"

#include <math.h>
#include <stdbool.h>

#include "base/memory.h"
#include "base/team.h"

enum { CARRY_EVERY = 1 << 28 }; /* values; each is at most two terms of an accumulator */

static const ls_bin_extremes no_extremes = {INT64_MIN, INT64_MIN};

static int64_t key_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ls_flip_negatives(bits);
}

static double value_of(int64_t key) {
    const int64_t bits = ls_flip_negatives(key);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void widen(ls_bin_extremes *extremes, ls_bin_extremes other) {
    if (other.highest > extremes->highest) extremes->highest = other.highest;
    if (other.lowest > extremes->lowest) extremes->lowest = other.lowest;
}

ls_status ls_statistics_create(size_t bins, ls_statistics **out) {
    *out = NULL;
    ls_status status = LS_OK;
    ls_statistics *statistics = NULL;
    LS_TRY(LS_ALLOC(statistics, 1));
    LS_TRY(LS_ALLOC(statistics->sums, bins));
    LS_TRY(LS_ALLOC(statistics->extremes, bins));
    statistics->bins = bins;
    ls_statistics_clear(statistics);

    *out = statistics;
    statistics = NULL;
done:
    ls_statistics_destroy(statistics);
    return status;
}

void ls_statistics_destroy(ls_statistics *statistics) {
    if (!statistics) return;
    free(statistics->sums);
    free(statistics->extremes);
    free(statistics);
}

void ls_statistics_clear(ls_statistics *statistics) {
    for (size_t bin = 0; bin < statistics->bins; bin++) {
        if (statistics->sums[bin].count) statistics->sums[bin] = (ls_bin_sums){0};
        statistics->extremes[bin] = no_extremes;
    }
}

static void carry_bin(ls_bin_sums *sums) {
    ls_accumulator_carry(&sums->size[0]);
    ls_accumulator_carry(&sums->size[1]);
    ls_accumulator_carry(&sums->squares);
}

void ls_statistics_carry(ls_statistics *statistics) {
    for (size_t bin = 0; bin < statistics->bins; bin++)
        if (statistics->sums[bin].count) carry_bin(&statistics->sums[bin]);
}

static void add_value(ls_bin_sums *sums, ls_bin_extremes *extremes, double value) {
    if (++sums->count % CARRY_EVERY == 0) carry_bin(sums);
    if (isnan(value)) {
        sums->nans++;
        return;
    }

    widen(extremes, (ls_bin_extremes){key_of(value), key_of(-value)});
    const bool negative = signbit(value) != 0;
    if (isinf(value)) {
        sums->infinities[negative]++;
        return;
    }

    ls_accumulator_add(&sums->size[negative], fabs(value));
    if (fabs(value) < LS_HUGE_VALUE)
        ls_accumulator_add_product(&sums->squares, value, value);
    else
        sums->huge++;
}

ls_status ls_statistics_add(ls_statistics *statistics, size_t bin, const double *values, size_t count,
                            ls_nan_rule rule) {
    if (bin >= statistics->bins)
        return ls_fail(LS_ERR_ARG, "there is no bin %zu among %zu of statistics", bin, statistics->bins);
    for (size_t i = 0; i < count; i++)
        if (rule != LS_SKIP_NAN || !isnan(values[i]))
            add_value(&statistics->sums[bin], &statistics->extremes[bin], values[i]);
    return LS_OK;
}

ls_status ls_statistics_add_rows(ls_statistics *statistics, size_t first_bin, const int32_t *labels,
                                 const double *values, size_t rows, size_t width, ls_nan_rule rule) {
    for (size_t row = 0; row < rows; row++) {
        if (labels[row] < 0)
            return ls_fail(LS_ERR_ARG, "row %zu has the negative label %d", row, labels[row]);
        LS_CHECK(ls_statistics_add(statistics, first_bin + (size_t)labels[row], values + row * width, width,
                                   rule));
    }
    return LS_OK;
}

static void merge_bin(ls_bin_sums *sums, ls_bin_extremes *extremes, const ls_statistics *other, size_t bin) {
    const ls_bin_sums *more = &other->sums[bin];
    if (more->count == 0) return;

    sums->count += more->count;
    sums->nans += more->nans;
    sums->huge += more->huge;
    for (int sign = 0; sign < 2; sign++) {
        sums->infinities[sign] += more->infinities[sign];
        ls_accumulator_merge(&sums->size[sign], &more->size[sign], 1);
    }
    ls_accumulator_merge(&sums->squares, &more->squares, 1);
    widen(extremes, other->extremes[bin]);
}

ls_status ls_statistics_merge(ls_statistics *statistics, const ls_statistics *other) {
    if (other->bins != statistics->bins)
        return ls_fail(LS_ERR_ARG, "cannot merge statistics of %zu bins into %zu", other->bins,
                       statistics->bins);
    for (size_t bin = 0; bin < statistics->bins; bin++)
        merge_bin(&statistics->sums[bin], &statistics->extremes[bin], other, bin);
    return LS_OK;
}

/* The positive values' sum, plus `sign` times the negative ones' magnitudes. */
static ls_accumulator combined(const ls_bin_sums *sums, int sign) {
    ls_accumulator total = sums->size[0];
    ls_accumulator_merge(&total, &sums->size[1], sign);
    return total;
}

static double total(const ls_bin_sums *sums, int sign) {
    const ls_accumulator finite = combined(sums, sign);
    if (!sums->infinities[0] && !sums->infinities[1]) return ls_accumulator_value(&finite);
    return (sums->infinities[0] ? INFINITY : 0.0) + (sums->infinities[1] ? sign * (double)INFINITY : 0.0);
}

static double total_squares(const ls_bin_sums *sums) {
    const bool overflows = sums->huge || sums->infinities[0] || sums->infinities[1];
    return overflows ? INFINITY : ls_accumulator_value(&sums->squares);
}

/* The sum of (x - mean)^2. For any m it is Q - m S - m R - R^2 / n, with S and Q the sums of x and x^2 and
 * R = S - n m. The terms that cancel are added exactly, so a large offset costs no digits. */
static double total_deviation(const ls_bin_sums *sums) {
    if (!(total_squares(sums) < 0x1p1022)) return NAN;

    const double n = (double)sums->count, m = total(sums, -1) / n;
    ls_accumulator deviation = sums->squares, s = combined(sums, -1), r = s;
    ls_accumulator_add_product(&r, -n, m);
    const double residual = ls_accumulator_value(&r);

    /* What is left is Q - m (S + R). Three doubles hold enough of S + R. */
    ls_accumulator_merge(&s, &r, 1);
    for (int part = 0; part < 3; part++) {
        const double leading = ls_accumulator_value(&s);
        ls_accumulator_add_product(&deviation, -m, leading);
        ls_accumulator_add(&s, -leading);
    }
    return fmax(0, ls_accumulator_value(&deviation) - residual * residual / n);
}

static double statistic_of(const ls_bin_sums *sums, ls_bin_extremes extremes, ls_statistic which) {
    const double n = (double)sums->count;
    if (which == LS_STAT_COUNT) return n;
    if (sums->nans || (sums->count == 0 && which != LS_STAT_SUM)) return NAN;
    switch (which) {
    case LS_STAT_SUM: return total(sums, -1);
    case LS_STAT_MEAN: return total(sums, -1) / n;
    case LS_STAT_MEAN_ABS: return total(sums, 1) / n;
    case LS_STAT_MEAN_SQUARE: return total_squares(sums) / n;
    case LS_STAT_RMS: return sqrt(total_squares(sums) / n);
    case LS_STAT_STD: return sums->count > 1 ? sqrt(total_deviation(sums) / (n - 1)) : NAN;
    case LS_STAT_POPULATION_STD: return sqrt(total_deviation(sums) / n);
    case LS_STAT_MIN: return -value_of(extremes.lowest);
    case LS_STAT_MAX: return value_of(extremes.highest);
    case LS_STAT_MAX_ABS: return fmax(fabs(value_of(extremes.lowest)), fabs(value_of(extremes.highest)));
    default: return NAN;
    }
}

double ls_statistics_get(const ls_statistics *statistics, size_t first_bin, size_t bins, ls_statistic which) {
    if (first_bin > statistics->bins || bins > statistics->bins - first_bin) return NAN;

    ls_bin_sums sums = {0};
    ls_bin_extremes extremes = no_extremes;
    for (size_t bin = first_bin; bin < first_bin + bins; bin++)
        merge_bin(&sums, &extremes, statistics, bin);

    const fenv_t modes = ls_float_modes_enter();
    const double value = statistic_of(&sums, extremes, which);
    ls_float_modes_leave(&modes);
    return value;
}

size_t ls_statistics_state_words(const ls_statistics *statistics) {
    return statistics->bins * LS_BIN_WORDS;
}

void ls_statistics_get_state(const ls_statistics *statistics, int64_t *words) {
    for (size_t bin = 0; bin < statistics->bins; bin++) {
        ls_bin_sums sums = statistics->sums[bin];
        carry_bin(&sums);
        memcpy(words, &sums, sizeof sums);
        memcpy(words + LS_BIN_SUM_WORDS, &statistics->extremes[bin], sizeof(ls_bin_extremes));
        words += LS_BIN_WORDS;
    }
}

static void set_bins(ls_statistics *statistics, const int64_t *words, size_t bins) {
    for (size_t bin = 0; bin < bins; bin++, words += LS_BIN_WORDS) {
        memcpy(&statistics->sums[bin], words, sizeof(ls_bin_sums));
        memcpy(&statistics->extremes[bin], words + LS_BIN_SUM_WORDS, sizeof(ls_bin_extremes));
    }
}

ls_status ls_statistics_set_state(ls_statistics *statistics, const int64_t *words, size_t count) {
    if (count != ls_statistics_state_words(statistics))
        return ls_fail(LS_ERR_ARG, "the state of %zu bins of statistics has %zu words, not %zu",
                       statistics->bins, ls_statistics_state_words(statistics), count);
    set_bins(statistics, words, statistics->bins);
    return LS_OK;
}

/* Whether every limb is in its range. No sum of as many doubles as can be counted takes more than 16 bits
 * of the top one. */
static bool is_carried(const ls_accumulator *sum) {
    for (size_t i = 0; i < LS_ACCUMULATOR_LIMBS; i++)
        if (sum->limbs[i] < 0 || sum->limbs[i] > (i + 1 < LS_ACCUMULATOR_LIMBS ? UINT32_MAX : UINT16_MAX))
            return false;
    return true;
}

static bool is_possible(const ls_bin_sums *sums) {
    if (sums->count == 0) return memcmp(sums, &(ls_bin_sums){0}, sizeof *sums) == 0;
    const int64_t counts[] = {sums->count, sums->nans, sums->infinities[0], sums->infinities[1], sums->huge};
    for (size_t i = 0; i < LS_COUNT(counts); i++)
        if (counts[i] < 0 || counts[i] > (int64_t)1 << 52) return false;
    return is_carried(&sums->size[0]) && is_carried(&sums->size[1]) && is_carried(&sums->squares);
}

bool ls_statistics_take_bins(ls_statistics *statistics, const int64_t *words, size_t count) {
    if (count % LS_BIN_WORDS != 0 || count > ls_statistics_state_words(statistics)) return false;
    for (size_t at = 0; at < count; at += LS_BIN_WORDS) {
        ls_bin_sums sums;
        memcpy(&sums, words + at, sizeof sums);
        if (!is_possible(&sums)) return false;
    }

    ls_statistics_clear(statistics);
    set_bins(statistics, words, count / LS_BIN_WORDS);
    return true;
}
