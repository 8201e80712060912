#include "potential/radial/radial.h"

#include <string.h>

#include "base/elementary.h"
#include "potential/radial/spline_grid.h"

enum { PROBES = 6 }; /* intervals in which a table meets the network */

static const size_t level_intervals[LS_TABLE_LEVELS] = {LS_COARSEST_TABLE, 96, 128, 192, 256, 384, 512,
                                                        LS_FINEST_TABLE};

/* For prepare and pullback, which may run beside those of other groups. */
typedef struct ls_tabulation {
    ls_radial_tape grid;                /* kept from prepare for the pullback */
    ls_quantity bases[LS_TABLE_LEVELS]; /* which fixed roots never change */
    bool has_basis[LS_TABLE_LEVELS];
    ls_radial_tape probes;
    void *samples, *interpolated[2], *network_gradient;
    double *panel, *jumps;
} tabulation;

/* The network itself */

static ls_quantity lay_out_basis(ls_scratch *scratch, const ls_radial *radial, size_t rows) {
    const ls_bessel *bessel = &radial->family->bessel;
    ls_quantity basis = {.row_stride = ls_padded(bessel->count)};
    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        if (ls_is_forward(pass) || bessel->trainable)
            basis.data[pass] =
                ls_scratch_take(scratch, rows * basis.row_stride, radial->kernels->element_size);
    return basis;
}

static void lay_out_hidden(ls_mlp_tape *tape, ls_scratch *scratch, const ls_radial *radial, size_t rows) {
    for (int half = 0; half < 2; half++) { /* R' is a tangent, so the forces need those arrays too */
        const ls_layout layout = {scratch, radial->kernels->element_size, .for_gradient = half};
        ls_mlp_lay_out(tape, &layout, radial->family->hidden, rows);
    }
}

void ls_radial_tape_lay_out(ls_radial_tape *tape, ls_scratch *scratch, const ls_radial *radial, size_t rows) {
    tape->basis = lay_out_basis(scratch, radial, rows);
    lay_out_hidden(&tape->hidden, scratch, radial, rows);
}

static void run_layers(const ls_radial *radial, const ls_radial_tape *tape, size_t count, ls_quantity out) {
    ls_sweep sweep = {radial->kernels, LS_VALUE, .rows = {.count = count, .components = 1}};
    ls_apply_mlp(sweep, &radial->mlp, &tape->hidden, tape->basis, out);
    sweep.pass = LS_TANGENT;
    ls_apply_mlp(sweep, &radial->mlp, &tape->hidden, tape->basis, out);
}

static void set_basis(const ls_radial *radial, const ls_radial_tape *tape, const double *x, size_t count) {
    ls_bessel_evaluate(&radial->family->bessel, radial->roots, radial->kernels->dtype, x, count,
                       &tape->basis);
}

void ls_radial_forward(const ls_radial *radial, const ls_radial_tape *tape, const double *x, size_t count,
                       ls_quantity out) {
    set_basis(radial, tape, x, count);
    run_layers(radial, tape, count, out);
}

void ls_radial_reverse(const ls_radial *radial, const ls_radial_tape *tape, const double *x, size_t count,
                       ls_quantity out, void *network_gradient, double *root_gradient) {
    ls_sweep sweep = {radial->kernels, LS_ADJOINT, {.count = count, .components = 1}, network_gradient};
    ls_apply_mlp(sweep, &radial->mlp, &tape->hidden, tape->basis, out);
    sweep.pass = LS_SECOND;
    ls_apply_mlp(sweep, &radial->mlp, &tape->hidden, tape->basis, out);
    if (radial->family->bessel.trainable)
        ls_bessel_add_gradient(&radial->family->bessel, radial->roots, radial->kernels->dtype, x, count,
                               &tape->basis, root_gradient);
}

/* Once a step */

static ls_quantity only(const ls_radial *radial, ls_pass pass, void *array) {
    ls_quantity quantity = {.row_stride = radial->width};
    quantity.data[pass] = array;
    return quantity;
}

/* An interval's error goes as the jumps at its ends, and is largest in its middle. The first two and the last
 * two are fitted there, and have none. */
static void find_roughest(const ls_radial *radial, const ls_spline_grid *grid, double x[PROBES]) {
    double *roughness = radial->tabulation->jumps;
    radial->kernels->spline->measure_jumps(grid->intervals, radial->width, radial->table, roughness);
    for (size_t i = grid->intervals - 3; i >= 2; i--)
        roughness[i] = (roughness[i - 1] + roughness[i]) / grid->stretches[i + 2];
    for (size_t probe = 0; probe < PROBES; probe++) {
        size_t roughest = 2;
        for (size_t i = 3; i + 2 < grid->intervals; i++)
            if (roughness[i] > roughness[roughest]) roughest = i;
        x[probe] = ls_spline_length(grid->intervals, (double)roughest + 0.5);
        roughness[roughest] = -1;
    }
}

/* Fits the table of the present level, and returns its error over what the tolerance allows. */
static double tabulate(const ls_radial *radial) {
    const ls_spline_kernels *spline = radial->kernels->spline;
    const ls_spline_grid *grid = &radial->family->grids[radial->level];
    const size_t points = ls_spline_coefficients(grid->intervals);
    tabulation *work = radial->tabulation;
    work->grid.basis = work->bases[radial->level];
    if (!work->has_basis[radial->level]) set_basis(radial, &work->grid, grid->points, points);
    work->has_basis[radial->level] = !radial->family->bessel.trainable;
    run_layers(radial, &work->grid, points, only(radial, LS_TANGENT, radial->table));
    const double allowed = LS_TABLE_TOLERANCE * spline->distance(radial->table, NULL, points * radial->width);
    spline->fit(grid, radial->width, radial->table, work->panel);

    double x[PROBES];
    ls_stencil stencils[PROBES];
    find_roughest(radial, grid, x);
    ls_spline_locate(grid->intervals, x, PROBES, stencils);
    ls_radial_forward(radial, &work->probes, x, PROBES, only(radial, LS_TANGENT, work->samples));
    spline->interpolate(grid->intervals, radial->width, radial->table, stencils, (ls_rows){.count = PROBES},
                        work->interpolated[0], work->interpolated[1]);
    const double error = spline->distance(work->interpolated[1], work->samples, PROBES * radial->width);
    return error > 0 ? error / allowed : 0;
}

/* The error falls as the sixth power of the intervals, so levels that are sure to fail can be passed over. */
static size_t finer_level(size_t level, double excess) {
    size_t next = level + 1;
    while (next + 1 < LS_TABLE_LEVELS &&
           ls_pow((double)level_intervals[next] / (double)level_intervals[level], 6) < excess)
        next++;
    return next;
}

static void prepare(void *part, const void *const *values) {
    ls_radial *radial = part;
    const ls_bessel *bessel = &radial->family->bessel;
    const void *roots = bessel->trainable ? values[radial->mlp.linear.parameter_count] : bessel->roots.values;
    memcpy(radial->roots, roots, bessel->count * sizeof *radial->roots);
    ls_linear_prepare(&radial->mlp.linear, values);
    for (radial->level = 0; radial->level < radial->family->level_count;) {
        const double excess = tabulate(radial);
        if (excess <= 1) return;
        radial->level = finer_level(radial->level, excess);
    }
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    ls_radial *radial = part;
    const ls_bessel *bessel = &radial->family->bessel;
    double *root_gradient = bessel->trainable ? gradients[radial->mlp.linear.parameter_count] : NULL;
    for (size_t n = 0; root_gradient && n < bessel->count; n++)
        root_gradient[n] = derived[LS_RADIAL_ROOTS] ? ((const double *)derived[LS_RADIAL_ROOTS])[n] : 0;

    const void *network_gradient = derived[LS_RADIAL_NETWORK];
    if (ls_radial_intervals(radial) && derived[LS_RADIAL_TABLES + radial->level]) {
        const ls_spline_grid *grid = &radial->family->grids[radial->level];
        const tabulation *work = radial->tabulation;
        radial->kernels->spline->unfit(grid, radial->width, derived[LS_RADIAL_TABLES + radial->level],
                                       work->samples, work->panel);
        memset(work->network_gradient, 0, radial->mlp.linear.packing.size * radial->kernels->element_size);
        ls_radial_reverse(radial, &work->grid, grid->points, ls_spline_coefficients(grid->intervals),
                          only(radial, LS_ADJOINT, work->samples), work->network_gradient, root_gradient);
        network_gradient = work->network_gradient;
    }
    ls_linear_pullback(&radial->mlp.linear, values, &network_gradient, gradients);
}

size_t ls_radial_intervals(const ls_radial *radial) {
    return radial->level < radial->family->level_count ? level_intervals[radial->level] : 0;
}

/* Setting up */

ls_status ls_radial_family_finish(ls_weights *weights, ls_radial_family *family) {
    family->level_count = weights->kernels.dtype == LS_F32 ? LS_TABLE_LEVELS : 0;
    for (size_t level = 0; level < family->level_count; level++)
        LS_CHECK(ls_spline_grid_create(&weights->pool, level_intervals[level], &family->grids[level]));
    return LS_OK;
}

static void lay_out_tabulation(void *context, ls_scratch *scratch) {
    ls_radial *radial = context;
    tabulation *work = radial->tabulation;
    const ls_layout layout = {.scratch = scratch, .element_size = radial->kernels->element_size};
    const size_t most_points = ls_spline_coefficients(LS_FINEST_TABLE);
    lay_out_hidden(&work->grid.hidden, scratch, radial, most_points);
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++)
        work->bases[level] = lay_out_basis(scratch, radial, ls_spline_coefficients(level_intervals[level]));
    ls_radial_tape_lay_out(&work->probes, scratch, radial, PROBES);
    work->network_gradient = ls_take_reals(&layout, radial->mlp.linear.packing.size);
    work->interpolated[0] = ls_take_reals(&layout, PROBES * radial->width);
    work->interpolated[1] = ls_take_reals(&layout, PROBES * radial->width);
    work->samples = ls_take_reals(&layout, most_points * radial->width);
    radial->table = ls_take_reals(&layout, ls_spline_rows(LS_FINEST_TABLE) * radial->width);
    LS_TAKE(scratch, work->panel, most_points * LS_LANES);
    LS_TAKE(scratch, work->jumps, LS_FINEST_TABLE);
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
        const size_t intervals = level_intervals[level];
        LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(pool, "%s/table%zu", module, intervals),
                                        weights->kernels.dtype,
                                        ls_spline_coefficients(intervals) * radial->width, &index));
        if (level > 0) ls_weights_overlay_derived(weights);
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
    const ls_mlp_end in = {.channels = family->bessel.count}, end = {.channels = outputs, .used = used};
    LS_CHECK(ls_mlp_declare(weights, module, in, family->hidden, end, &radial->mlp));
    LS_CHECK(declare_group(weights, module, radial));
    if (!family->level_count) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, radial->tabulation, 1));
    return ls_lay_out_in(&weights->pool, lay_out_tabulation, radial);
}
