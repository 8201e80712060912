/* Forces say little of the pressure, so only the shear is compared. If a frame has a partner, the
 * difference of their shears is used, so that what the fit misses of a whole phase or slab cancels. */
#include "labels/stress_slope.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"

/* A prediction counts if it is above this share of its doubt. */
static const double least_signal = 0.25;

const char *ls_other_order(size_t k) {
    return k + 1 < LS_STRESS_ORDER_COUNT ? ls_stress_orders[k + 1].name : "xx,yy,zz,xz,xy,yz";
}

typedef struct {
    const ls_excerpt *excerpt;
    const ls_force_model *model;
    double *row;    /* [terms] */
    double *values; /* [frames] */
} comparison;

/* One frame's stress less its partner's, if it has one. */
typedef struct {
    double label[3][3], predicted[3][3]; /* the second has no trace */
    double volume;
} shear;

static double contract(const double a[3][3], const double b[3][3]) {
    return ls_dot3(a[0], b[0]) + ls_dot3(a[1], b[1]) + ls_dot3(a[2], b[2]);
}

static void remove_trace(double tensor[3][3]) {
    const double mean = (tensor[0][0] + tensor[1][1] + tensor[2][2]) / 3;
    for (size_t a = 0; a < 3; a++)
        tensor[a][a] -= mean;
}

/* Adds the terms of factor * (stress : tensor) of frame k to the row. */
static void add_stress_terms(const comparison *c, size_t k, const double tensor[3][3], double factor) {
    const size_t size = c->model->basis.size;
    const double *strain = c->model->terms[k] + size,
                 volume = ls_frame_volume(&c->excerpt->frames[k].sample.frame);
    for (size_t v = 0; v < LS_VOIGT; v++) {
        const double weight =
            (v < 3 ? 1 : 2) * factor * tensor[ls_voigt_axes[v][0]][ls_voigt_axes[v][1]] / volume;
        for (size_t term = 0; term < size; term++)
            c->row[term] += weight * strain[v * size + term];
    }
}

static void add_stress(const comparison *c, size_t k, double sign, shear *s) {
    const ls_sample *sample = &c->excerpt->frames[k].sample;
    const ls_regression *fit = &c->model->fit;
    for (size_t v = 0; v < LS_VOIGT; v++) {
        const int a = ls_voigt_axes[v][0], b = ls_voigt_axes[v][1];
        const double predicted = ls_regression_predict(fit, c->model->terms[k] + (1 + v) * fit->size);
        s->predicted[b][a] = s->predicted[a][b] += sign * predicted / ls_frame_volume(&sample->frame);
        s->label[b][a] = s->label[a][b] += sign * sample->stress[a][b];
    }
}

/* A stress of exactly zero stands for none. */
static bool has_stress(const comparison *c, size_t k) {
    const ls_sample *sample = &c->excerpt->frames[k].sample;
    return c->model->terms[k] && sample->has[LS_STRESS] && contract(sample->stress, sample->stress) > 0;
}

/* Sets the shear of frame k. Returns whether its prediction is large enough to count, beside its doubt. */
static bool measure_shear(const comparison *c, size_t k, shear *s) {
    if (!has_stress(c, k)) return false;
    const bool is_paired = c->excerpt->frames[k].follows && has_stress(c, k - 1);
    *s = (shear){.volume = ls_frame_volume(&c->excerpt->frames[k].sample.frame)};
    add_stress(c, k, 1, s);
    if (is_paired) add_stress(c, k - 1, -1, s);
    remove_trace(s->predicted);

    memset(c->row, 0, c->model->basis.size * sizeof *c->row);
    add_stress_terms(c, k, s->predicted, 1);
    if (is_paired) add_stress_terms(c, k - 1, s->predicted, -1);
    return contract(s->predicted, s->predicted) > least_signal * ls_regression_doubt(&c->model->fit, c->row);
}

/* Whether shear k points another way than all earlier ones. Along a relaxation the shear keeps one
 * direction, and one error of the fit would otherwise count many times over. */
static bool is_news(const shear *shears, size_t k) {
    const double most_alike = 0.9, own = contract(shears[k].predicted, shears[k].predicted);
    for (const shear *earlier = shears; earlier < shears + k; earlier++) {
        const double shared = contract(earlier->predicted, shears[k].predicted);
        if (shared * shared > most_alike * own * contract(earlier->predicted, earlier->predicted))
            return false;
    }
    return true;
}

/* The label, if its numbers are in `order`, which may be NULL. */
static shear reordered(shear s, const char *order) {
    if (order) ls_stress_reorder(order, s.label);
    remove_trace(s.label);
    return s;
}

/* The cosine between the predicted shear and the label, taken in that order. */
static double likeness(const shear *given, const char *order) {
    const shear s = reordered(*given, order);
    const double sizes = contract(s.label, s.label) * contract(s.predicted, s.predicted);
    return sizes > 0 ? contract(s.label, s.predicted) / sqrt(sizes) : 0;
}

/* An order wins if it fits well, whatever the sign and unit, and leaves decisively less unexplained. */
static const char *best_order(const comparison *c, const shear *shears, size_t count) {
    const char *best = NULL;
    double best_likeness = 0.8;
    for (size_t o = 0; o < LS_OTHER_ORDERS; o++) {
        const char *order = ls_other_order(o);
        for (size_t k = 0; k < count; k++)
            c->values[k] = likeness(&shears[k], order);
        const double fit = ls_quantile(c->values, count, 0.5), sign = copysign(1, fit);

        for (size_t k = 0; k < count; k++) {
            const double own = 1 - sign * likeness(&shears[k], NULL),
                         other = 1 - sign * likeness(&shears[k], order);
            c->values[k] = own + other > 0 ? (own - other) / (own + other) : 0;
        }
        const ls_estimate gain = ls_estimate_median(c->values, count);
        if (!(fabs(fit) > best_likeness && gain.low > 0.2)) continue;
        best = order;
        best_likeness = fabs(fit);
    }
    return best;
}

static ls_estimate stress_slope(const comparison *c, const shear *shears, size_t count, const char *order,
                                bool is_virial) {
    for (size_t k = 0; k < count; k++) {
        const shear s = reordered(shears[k], order);
        c->values[k] =
            contract(s.label, s.predicted) / contract(s.predicted, s.predicted) / (is_virial ? -s.volume : 1);
    }
    return ls_estimate_median(c->values, count);
}

ls_status ls_measure_stress(const ls_excerpt *excerpt, const ls_force_model *model, ls_pool *pool,
                            ls_stress_fit *fit) {
    comparison c = {.excerpt = excerpt, .model = model};
    shear *shears;
    LS_CHECK(LS_POOL_ALLOC(pool, c.row, model->basis.size));
    LS_CHECK(LS_POOL_ALLOC(pool, c.values, excerpt->count));
    LS_CHECK(LS_POOL_ALLOC(pool, shears, excerpt->count));

    size_t count = 0;
    for (size_t k = 0; k < excerpt->count && ls_follows_labels(model); k++)
        count += measure_shear(&c, k, &shears[count]) && is_news(shears, count);
    fit->order = best_order(&c, shears, count);
    fit->slope = stress_slope(&c, shears, count, fit->order, false);
    fit->as_virial = stress_slope(&c, shears, count, fit->order, true);
    return LS_OK;
}
