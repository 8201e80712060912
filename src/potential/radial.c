#include "potential/radial.h"

#include <string.h>

#include "potential/spline_grid.h"

enum { CHUNK = 36 }; /* lengths that go through the network at a time, so that its arrays stay in cache */

/* The group's derived tensors. */
enum { DERIVED_NETWORK, DERIVED_ROOTS, DERIVED_TABLES };

struct ls_radial {
    const ls_radial_family *family;
    const ls_kernels *kernels;
    ls_mlp mlp;
    size_t width;  /* of the outputs, padded */
    double *roots; /* as last prepared */

    size_t level; /* the family's level count if there is no table */
    void *table;

    /* For prepare and pullback, which may run beside those of other groups. */
    ls_radial_work work;
    double *panel;
    void *samples, *interpolated[2];
    void *network_gradient;
};

/* The network itself */

static void lay_out_network(ls_radial_work *work, const ls_layout *layout, const ls_radial_family *family) {
    ls_layout both = *layout; /* R' is a tangent, so the forces need those arrays too */
    for (int half = 0; half < 2; half++) {
        both.for_gradient = half;
        ls_quantity_lay_out(&work->basis, &both, CHUNK, ls_padded(family->bessel.count));
        ls_mlp_lay_out(&work->tape, &both, family->hidden, CHUNK);
    }
    if (!family->bessel.trainable) work->basis.data[LS_ADJOINT] = work->basis.data[LS_SECOND] = NULL;
}

/* For at most CHUNK lengths. */
static void forward_chunk(const ls_radial *radial, const ls_radial_work *work, const double *x, size_t count,
                          ls_quantity out) {
    ls_bessel_evaluate(&radial->family->bessel, radial->roots, radial->kernels->dtype, x, count,
                       &work->basis);
    ls_sweep sweep = {radial->kernels, LS_VALUE, .rows = {.count = count, .components = 1}};
    ls_apply_mlp(sweep, &radial->mlp, &work->tape, &work->basis, &out, false);
    sweep.pass = LS_TANGENT;
    ls_apply_mlp(sweep, &radial->mlp, &work->tape, &work->basis, &out, false);
}

static void run_network(const ls_radial *radial, const ls_radial_work *work, const double *x, size_t count,
                        ls_quantity out) {
    for (size_t first = 0; first < count; first += CHUNK)
        forward_chunk(radial, work, x + first, ls_min_size(CHUNK, count - first),
                      ls_slice(out, first * radial->width, 0));
}

/* The hidden layers are computed again: that costs less than keeping them for every length. */
static void reverse_network(const ls_radial *radial, const ls_radial_work *work, const double *x,
                            size_t count, ls_quantity out, void *network_gradient, double *root_gradient) {
    for (size_t first = 0; first < count; first += CHUNK) {
        const size_t rows = ls_min_size(CHUNK, count - first);
        const ls_quantity chunk = ls_slice(out, first * radial->width, 0);
        forward_chunk(radial, work, x + first, rows, (ls_quantity){0});
        ls_sweep sweep = {radial->kernels, LS_ADJOINT, {.count = rows, .components = 1}, network_gradient};
        ls_apply_mlp(sweep, &radial->mlp, &work->tape, &work->basis, &chunk, false);
        sweep.pass = LS_SECOND;
        ls_apply_mlp(sweep, &radial->mlp, &work->tape, &work->basis, &chunk, false);
        if (radial->family->bessel.trainable)
            ls_bessel_add_gradient(&radial->family->bessel, radial->roots, radial->kernels->dtype, x + first,
                                   rows, &work->basis, root_gradient);
    }
}

/* Once a step */

static ls_quantity only(const ls_radial *radial, ls_pass pass, void *array) {
    ls_quantity quantity = {.row_stride = radial->width};
    quantity.data[pass] = array;
    return quantity;
}

/* Fits the table of a level, and returns whether it meets the tolerance. */
static bool tabulate(ls_radial *radial, size_t level) {
    const ls_spline_kernels *spline = radial->kernels->spline;
    const ls_spline_grid *grid = &radial->family->grids[level];
    run_network(radial, &radial->work, grid->points, ls_spline_coefficients(grid->intervals),
                only(radial, LS_TANGENT, radial->table));
    spline->fit(grid, radial->width, radial->table, radial->panel);

    double error = 0, size = 0;
    for (size_t first = 0; first < grid->intervals; first += CHUNK) {
        const size_t rows = ls_min_size(CHUNK, grid->intervals - first);
        forward_chunk(radial, &radial->work, radial->family->midpoints[level] + first, rows,
                      only(radial, LS_TANGENT, radial->samples));
        spline->interpolate(grid->intervals, radial->width, radial->table,
                            radial->family->midpoint_stencils[level] + first, rows, radial->interpolated[0],
                            radial->interpolated[1]);
        spline->compare(radial->interpolated[1], radial->samples, rows * radial->width, &error, &size);
    }
    return error <= LS_TABLE_TOLERANCE * size;
}

static void prepare(void *part, const void *const *values) {
    ls_radial *radial = part;
    const ls_bessel *bessel = &radial->family->bessel;
    const void *roots = bessel->trainable ? values[radial->mlp.linear.parameter_count] : bessel->roots.values;
    memcpy(radial->roots, roots, bessel->count * sizeof *radial->roots);
    ls_linear_prepare(&radial->mlp.linear, values);
    radial->level = 0;
    while (radial->level < radial->family->level_count && !tabulate(radial, radial->level))
        radial->level++;
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    ls_radial *radial = part;
    const ls_bessel *bessel = &radial->family->bessel;
    double *root_gradient = bessel->trainable ? gradients[radial->mlp.linear.parameter_count] : NULL;
    for (size_t n = 0; root_gradient && n < bessel->count; n++)
        root_gradient[n] = derived[DERIVED_ROOTS] ? ((const double *)derived[DERIVED_ROOTS])[n] : 0;

    const void *network_gradient = derived[DERIVED_NETWORK];
    if (ls_radial_intervals(radial) && derived[DERIVED_TABLES + radial->level]) {
        const ls_spline_grid *grid = &radial->family->grids[radial->level];
        radial->kernels->spline->unfit(grid, radial->width, derived[DERIVED_TABLES + radial->level],
                                       radial->samples, radial->panel);
        memset(radial->network_gradient, 0, radial->mlp.linear.packing.size * radial->kernels->element_size);
        reverse_network(radial, &radial->work, grid->points, ls_spline_coefficients(grid->intervals),
                        only(radial, LS_ADJOINT, radial->samples), radial->network_gradient, root_gradient);
        network_gradient = radial->network_gradient;
    }
    ls_linear_pullback(&radial->mlp.linear, values, &network_gradient, gradients);
}

/* Setting up */

ls_status ls_radial_family_finish(ls_weights *weights, ls_radial_family *family) {
    family->level_count = weights->kernels.dtype == LS_F32 ? LS_TABLE_LEVELS : 0;
    for (size_t level = 0; level < family->level_count; level++) {
        const size_t intervals = (size_t)LS_COARSEST_TABLE << level;
        LS_CHECK(ls_spline_grid_create(&weights->pool, intervals, &family->grids[level]));
        LS_CHECK(LS_POOL_ALLOC(&weights->pool, family->midpoints[level], intervals));
        LS_CHECK(LS_POOL_ALLOC(&weights->pool, family->midpoint_stencils[level], intervals));
        for (size_t i = 0; i < intervals; i++) {
            family->midpoints[level][i] = ((double)i + 0.5) / (double)intervals;
            family->midpoint_stencils[level][i] = ls_stencil_at(intervals, family->midpoints[level][i]);
        }
    }
    return LS_OK;
}

static void lay_out_tabulation(void *context, ls_scratch *scratch) {
    ls_radial *radial = context;
    const ls_layout layout = {.scratch = scratch, .element_size = radial->kernels->element_size};
    const size_t finest = radial->family->grids[radial->family->level_count - 1].intervals;
    lay_out_network(&radial->work, &layout, radial->family);
    radial->network_gradient = ls_take_reals(&layout, radial->mlp.linear.packing.size);
    radial->interpolated[0] = ls_take_reals(&layout, CHUNK * radial->width);
    radial->interpolated[1] = ls_take_reals(&layout, CHUNK * radial->width);
    radial->samples = ls_take_reals(&layout, ls_spline_coefficients(finest) * radial->width);
    radial->table = ls_take_reals(&layout, ls_spline_rows(finest) * radial->width);
    LS_TAKE(scratch, radial->panel, ls_spline_coefficients(finest) * LS_LANES);
}

static ls_status declare_group(ls_weights *weights, const char *module, ls_radial *radial) {
    const ls_radial_family *family = radial->family;
    ls_linear *linear = &radial->mlp.linear;
    ls_pool *pool = &weights->pool;
    linear->parameters[linear->parameter_count] = family->bessel.roots;
    LS_CHECK(ls_weights_add_group(weights, (ls_group_owner){radial, prepare, pullback}, linear->parameters,
                                  linear->parameter_count + family->bessel.trainable));

    size_t index;
    LS_CHECK(ls_packed_create(weights, &linear->packing, ls_pool_format(pool, "%s/packed", module),
                              &linear->packed));
    LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(pool, "%s/roots", module), LS_F64,
                                    family->bessel.count, &index));
    for (size_t level = 0; level < family->level_count; level++) {
        const size_t intervals = family->grids[level].intervals;
        LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(pool, "%s/table%zu", module, intervals),
                                        weights->kernels.dtype, ls_spline_rows(intervals) * radial->width,
                                        &index));
    }
    return LS_OK;
}

ls_status ls_radial_create(ls_weights *weights, const ls_radial_family *family, const char *module,
                           size_t outputs, const ls_spans *used, ls_radial **out) {
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, *out, 1));
    ls_radial *radial = *out;
    radial->family = family;
    radial->kernels = &weights->kernels;
    radial->width = ls_spans_width(used);
    radial->level = family->level_count;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, radial->roots, family->bessel.count));
    const ls_mlp_end in = {.channels = family->bessel.count};
    LS_CHECK(
        ls_mlp_declare(weights, module, in, family->hidden, (ls_mlp_end){outputs, {used}}, &radial->mlp));
    LS_CHECK(declare_group(weights, module, radial));
    return family->level_count ? ls_lay_out_in(&weights->pool, lay_out_tabulation, radial) : LS_OK;
}

/* Once a frame */

size_t ls_radial_intervals(const ls_radial *radial) {
    return radial->level < radial->family->level_count ? radial->family->grids[radial->level].intervals : 0;
}

void ls_radial_lay_out(ls_radial_work *work, const ls_layout *layout, const ls_radial_family *family,
                       const double *lengths, size_t count) {
    if (layout->for_gradient) return;
    work->lengths = lengths;
    work->count = count;
    work->stencil_intervals = 0;
    LS_TAKE(layout->scratch, work->stencils, family->level_count ? count : 0);
    lay_out_network(work, layout, family);
}

static const ls_stencil *stencils_for(ls_radial_work *work, size_t intervals) {
    for (size_t i = 0; intervals != work->stencil_intervals && i < work->count; i++)
        work->stencils[i] = ls_stencil_at(intervals, work->lengths[i]);
    work->stencil_intervals = intervals;
    return work->stencils;
}

void ls_radial_evaluate(const ls_radial *radial, ls_radial_work *work, const ls_quantity *out) {
    const size_t intervals = ls_radial_intervals(radial);
    if (intervals)
        radial->kernels->spline->interpolate(intervals, radial->width, radial->table,
                                             stencils_for(work, intervals), work->count, out->data[LS_VALUE],
                                             out->data[LS_TANGENT]);
    else
        run_network(radial, work, work->lengths, work->count, *out);
}

void ls_radial_add_gradient(const ls_radial *radial, ls_radial_work *work, const ls_quantity *out,
                            ls_gradients *gradients) {
    const size_t intervals = ls_radial_intervals(radial), first = radial->mlp.linear.packed.derived;
    if (intervals) {
        void *table = ls_gradient_of(gradients, first + DERIVED_TABLES + radial->level);
        radial->kernels->spline->scatter(intervals, radial->width, table, stencils_for(work, intervals),
                                         work->count, out->data[LS_SECOND], out->data[LS_ADJOINT]);
        return;
    }
    double *roots =
        radial->family->bessel.trainable ? ls_gradient_of(gradients, first + DERIVED_ROOTS) : NULL;
    reverse_network(radial, work, work->lengths, work->count, *out,
                    ls_gradient_of(gradients, first + DERIVED_NETWORK), roots);
}
