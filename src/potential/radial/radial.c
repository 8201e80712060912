#include "potential/radial/radial.h"

#include <string.h>

/* For prepare and pullback, which may run beside those of other groups. */
typedef struct ls_tabulation {
    ls_radial_tape grid;                /* kept from prepare for the pullback */
    ls_quantity bases[LS_TABLE_LEVELS]; /* which fixed roots never change */
    bool has_basis[LS_TABLE_LEVELS];
    ls_radial_tape probes;
    void *samples, *network_gradient;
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
    ls_quantity quantity = {.row_stride = radial->table.width};
    quantity.data[pass] = array;
    return quantity;
}

static void find_slopes(void *context, bool on_grid, const double *x, size_t count, void *slopes) {
    const ls_radial *radial = context;
    const size_t level = radial->table.level;
    tabulation *work = radial->tabulation;
    if (!on_grid) {
        ls_radial_forward(radial, &work->probes, x, count, only(radial, LS_TANGENT, slopes));
        return;
    }
    work->grid.basis = work->bases[level];
    if (!work->has_basis[level]) set_basis(radial, &work->grid, x, count);
    work->has_basis[level] = !radial->family->bessel.trainable;
    run_layers(radial, &work->grid, count, only(radial, LS_TANGENT, slopes));
}

static void prepare(void *part, const void *const *values) {
    ls_radial *radial = part;
    const ls_bessel *bessel = &radial->family->bessel;
    const void *roots = bessel->trainable ? values[radial->mlp.linear.parameter_count] : bessel->roots.values;
    memcpy(radial->roots, roots, bessel->count * sizeof *radial->roots);
    ls_linear_prepare(&radial->mlp.linear, values);
    ls_table_fit(&radial->table, find_slopes, radial);
}

static void carry(void *part, ls_carrier *carrier) {
    ls_radial *radial = part;
    ls_carry(carrier, &radial->table.level, sizeof radial->table.level);
    if (ls_radial_intervals(radial)) {
        ls_carry(carrier, radial->table.rows, ls_table_bytes(&radial->table, ls_radial_intervals(radial)));
        return;
    }
    ls_carry(carrier, radial->roots, radial->family->bessel.count * sizeof *radial->roots);
    ls_packed_carry(radial->kernels, &radial->mlp.linear.packing, &radial->mlp.linear.packed, carrier);
}

/* A model that never tabulates has only packing to do. */
static size_t most_carried(const ls_radial *radial) {
    if (radial->family->grids.count == 0) return 0;
    return sizeof radial->table.level +
           ls_max_size(ls_table_bytes(&radial->table, LS_FINEST_TABLE),
                       radial->family->bessel.count * sizeof *radial->roots +
                           ls_packed_bytes(radial->kernels, &radial->mlp.linear.packing));
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    ls_radial *radial = part;
    const ls_bessel *bessel = &radial->family->bessel;
    double *root_gradient = bessel->trainable ? gradients[radial->mlp.linear.parameter_count] : NULL;
    for (size_t n = 0; root_gradient && n < bessel->count; n++)
        root_gradient[n] = derived[LS_RADIAL_ROOTS] ? ((const double *)derived[LS_RADIAL_ROOTS])[n] : 0;

    const void *network_gradient = derived[LS_RADIAL_NETWORK];
    if (ls_radial_intervals(radial) && derived[LS_RADIAL_TABLES + radial->table.level]) {
        const ls_spline_grid *grid = &radial->family->grids.at[radial->table.level];
        const tabulation *work = radial->tabulation;
        radial->kernels->spline->unfit(grid, radial->table.width,
                                       derived[LS_RADIAL_TABLES + radial->table.level], work->samples,
                                       radial->table.panel);
        memset(work->network_gradient, 0, radial->mlp.linear.packing.size * radial->kernels->element_size);
        ls_radial_reverse(radial, &work->grid, grid->points, ls_spline_coefficients(grid->intervals),
                          only(radial, LS_ADJOINT, work->samples), work->network_gradient, root_gradient);
        network_gradient = work->network_gradient;
    }
    ls_linear_pullback(&radial->mlp.linear, values, &network_gradient, gradients);
}

/* Setting up */

static void lay_out_tabulation(void *context, ls_scratch *scratch) {
    ls_radial *radial = context;
    tabulation *work = radial->tabulation;
    const ls_layout layout = {.scratch = scratch, .element_size = radial->kernels->element_size};
    const size_t most_points = ls_spline_coefficients(LS_FINEST_TABLE);
    lay_out_hidden(&work->grid.hidden, scratch, radial, most_points);
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++)
        work->bases[level] =
            lay_out_basis(scratch, radial, ls_spline_coefficients(radial->family->grids.at[level].intervals));
    ls_radial_tape_lay_out(&work->probes, scratch, radial, LS_TABLE_PROBES);
    work->network_gradient = ls_take_reals(&layout, radial->mlp.linear.packing.size);
    work->samples = ls_take_reals(&layout, most_points * radial->table.width);
    ls_table_lay_out(&radial->table, scratch);
}

static ls_status declare_group(ls_weights *weights, const char *module, ls_radial *radial) {
    const ls_radial_family *family = radial->family;
    ls_linear *linear = &radial->mlp.linear;
    ls_pool *pool = &weights->pool;
    linear->parameters[linear->parameter_count] = family->bessel.roots;
    LS_CHECK(ls_weights_add_group(weights,
                                  (ls_group_owner){radial, prepare, pullback, carry, most_carried(radial)},
                                  linear->parameters, linear->parameter_count + family->bessel.trainable));

    size_t index;
    LS_CHECK(ls_packed_create(weights, &linear->packing, ls_pool_format(pool, "%s/packed", module),
                              &linear->packed));
    LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(pool, "%s/roots", module), LS_F64,
                                    family->bessel.count, &index));
    for (size_t level = 0; level < family->grids.count; level++) {
        const size_t intervals = family->grids.at[level].intervals;
        LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(pool, "%s/table%zu", module, intervals),
                                        weights->kernels.dtype,
                                        ls_spline_coefficients(intervals) * radial->table.width, &index));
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
    radial->table =
        (ls_table){&family->grids, radial->kernels, ls_spans_width(used), .level = family->grids.count};
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, radial->roots, family->bessel.count));
    const ls_mlp_end in = {.channels = family->bessel.count}, end = {.channels = outputs, .used = used};
    LS_CHECK(ls_mlp_declare(weights, module, in, family->hidden, end, &radial->mlp));
    LS_CHECK(declare_group(weights, module, radial));
    if (!family->grids.count) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, radial->tabulation, 1));
    return ls_lay_out_in(&weights->pool, lay_out_tabulation, radial);
}
