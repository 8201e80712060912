#include "report/gather/uncertainty.h"

#include <math.h>

#include "report/gather/cloud.h"

enum { EXPECTED, MADE, SIDES };

typedef struct {
    double error[SIDES], rank[SIDES];
} point;

typedef struct {
    point *of;
    size_t count;
} points;

/* Skips errors that have no place on a log scale. Those without a label are NaN, and a lone atom has
 * neither a spread nor a force. */
static void add_point(points *all, double expected, double made) {
    if (expected > 0 && made > 0 && isfinite(expected + made))
        all->of[all->count++] = (point){.error = {expected, made}};
}

static void add_frame(const ls_predicted_frame *frame, ls_expectation_kind kind, points *all) {
    const ls_sample *sample = &frame->sample;
    const size_t atoms = sample->frame.atom_count;
    if (kind == LS_OF_ENERGIES) {
        add_point(all, frame->energy_std / (double)atoms,
                  fabs(frame->energy - sample->energy) / (double)atoms);
        return;
    }

    double largest[SIDES] = {0};
    for (size_t atom = 0; atom < atoms; atom++) {
        const double *force = frame->forces + 3 * atom, *label = sample->forces + 3 * atom;
        const double made = hypot(hypot(force[0] - label[0], force[1] - label[1]), force[2] - label[2]);
        if (isnan(made)) continue;
        if (kind == LS_OF_ATOMS) add_point(all, frame->forces_std[atom], made);
        largest[EXPECTED] = fmax(largest[EXPECTED], frame->forces_std[atom]);
        largest[MADE] = fmax(largest[MADE], made);
    }
    if (kind == LS_OF_WORST_ATOMS) add_point(all, largest[EXPECTED], largest[MADE]);
}

static int by_error(const void *left, const void *right, void *side) {
    const double a = ((const point *)left)->error[*(size_t *)side],
                 b = ((const point *)right)->error[*(size_t *)side];
    return (a > b) - (a < b);
}

/* Sorts the points by one side, and gives them ranks that are counted from the middle. Equal ones share a
 * rank. */
static void rank_by(points all, size_t side) {
    qsort_r(all.of, all.count, sizeof *all.of, by_error, &side);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.of[end].error[side] == all.of[first].error[side])
            end++;
        for (size_t k = first; k < end; k++)
            all.of[k].rank[side] = ((double)(first + end) - (double)all.count) / 2;
    }
}

/* Spearman's rank correlation. It leaves the points in the order of their expected errors. */
static double rank_correlation(points all) {
    rank_by(all, MADE);
    rank_by(all, EXPECTED);

    double product = 0, squares[SIDES] = {0};
    for (const point *p = all.of; p < all.of + all.count; p++) {
        product += p->rank[EXPECTED] * p->rank[MADE];
        for (size_t side = 0; side < SIDES; side++)
            squares[side] += p->rank[side] * p->rank[side];
    }
    return product / sqrt(squares[EXPECTED] * squares[MADE]);
}

/* The typical error, which as in the calibration is the RMS for energies and the mean for forces. */
static double typical(const point *first, size_t count, size_t side, ls_expectation_kind kind) {
    double sum = 0;
    for (const point *p = first; p < first + count; p++)
        sum += kind == LS_OF_ENERGIES ? p->error[side] * p->error[side] : p->error[side];
    return kind == LS_OF_ENERGIES ? sqrt(sum / (double)count) : sum / (double)count;
}

static ls_status plot(points all, ls_pool *pool, ls_cloud *cloud) {
    double *logs;
    LS_CHECK(LS_ALLOC(logs, SIDES * all.count));
    for (size_t k = 0; k < SIDES * all.count; k++)
        logs[k] = log10(all.of[k % all.count].error[k / all.count]);
    const ls_status status = ls_make_clouds(pool, logs, logs + all.count, all.count, cloud, &(ls_cloud){0});
    free(logs);
    return status;
}

static ls_status summarise(points all, ls_expectation_kind kind, ls_pool *pool, ls_expectation *out) {
    enum { LEAST_IN_BIN = 10 };
    out->correlation = rank_correlation(all);
    out->expected = typical(all.of, all.count, EXPECTED, kind);
    out->made = typical(all.of, all.count, MADE, kind);

    out->bin_count = ls_min_size(all.count / LEAST_IN_BIN, LS_EXPECTATION_BINS);
    for (size_t bin = 0; bin < out->bin_count; bin++) {
        const size_t first = all.count * bin / out->bin_count, end = all.count * (bin + 1) / out->bin_count;
        out->bins[bin].expected = typical(all.of + first, end - first, EXPECTED, kind);
        out->bins[bin].made = typical(all.of + first, end - first, MADE, kind);
    }
    return plot(all, pool, &out->cloud);
}

ls_status ls_find_expectations(const ls_predicted_set *predicted, ls_pool *pool, ls_set_findings *set) {
    if (predicted->count == 0 || !predicted->frames->forces_std) return LS_OK;
    size_t most = predicted->count;
    for (size_t k = 0; k < predicted->count; k++)
        most += predicted->frames[k].sample.frame.atom_count;

    points all;
    ls_status status = LS_ALLOC(all.of, most);
    for (ls_expectation_kind kind = 0; kind < LS_EXPECTATION_KINDS && status == LS_OK; kind++) {
        all.count = 0;
        for (size_t k = 0; k < predicted->count; k++)
            add_frame(&predicted->frames[k], kind, &all);
        if (all.count) status = summarise(all, kind, pool, &set->expectations[kind]);
    }
    free(all.of);
    return status;
}
