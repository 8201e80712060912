#include "potential/cpu/calls.h"

#include <string.h>

#include "base/dtype.h"
#include "potential/cpu/polynomial.h"
#include "potential/cpu/weight_calls.h"
#include "potential/formulas/basis.h"

static ls_rows rows_of(const ls_call_context *context, const ls_call *call) {
    return (ls_rows){.count = call->space == LS_FIXED ? call->rows : context->rows[call->space],
                     .components = call->components};
}

static ls_factors factors_of(const ls_call_context *context, const ls_call *call, size_t term) {
    return (ls_factors){ls_view_of(context, &call->in[2 * term], 0),
                        ls_view_of(context, &call->in[2 * term + 1], 0)};
}

/* Calls that move numbers */

static void clear(const ls_call_context *context, const ls_call *call) {
    const size_t size = ls_dtype_size(ls_operand_dtype(context, &call->out[0])),
                 rows = rows_of(context, call).count;
    for (size_t key = 0; key < ls_max_size(call->keys, 1); key++) {
        if (ls_key_is_skipped(context, call, key)) continue;
        char *start = ls_operand_start(context, &call->out[0], key);
        for (size_t row = 0; start && row < rows; row++) /* a deferred gradient has no place */
            memset(start + row * call->out[0].row_stride * size, 0, call->width * size);
    }
}

static void add(const ls_call_context *context, const ls_call *call) {
    const ls_kernels *kernels = &context->cpu->kernels;
    const ls_rows rows = rows_of(context, call);
    const ls_view out = ls_view_of(context, &call->out[0], 0), in = ls_view_of(context, &call->in[0], 0);
    if (call->accumulate) {
        kernels->pointwise->add(rows, call->width, out, in);
        return;
    }

    const size_t size = kernels->element_size;
    for (size_t row = 0; row < rows.count; row++) {
        const size_t type = call->key ? ls_type_at(context, call->key, row) : 0;
        const size_t from = in.offset + type * call->in[0].key_stride + row * in.row_stride;
        for (size_t m = 0; m < rows.components; m++)
            // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): this kind of call has both operands
            memcpy((char *)out.data + (out.offset + row * out.row_stride + m * out.component_stride) * size,
                   (const char *)in.data + (from + m * in.component_stride) * size, call->width * size);
    }
}

/* Matrix products */

static void multiply_rows(const ls_call_context *context, const ls_call *call, ls_rows rows, size_t key) {
    const ls_dense_kernels *dense = context->cpu->kernels.dense;
    if (call->kind == LS_CALL_PRODUCT) {
        dense->product(rows, ls_view_of(context, &call->out[0], 0), ls_view_of(context, &call->in[0], 0),
                       ls_operand_start(context, &call->in[1], key), call->matrix, call->accumulate);
        return;
    }

    const ls_factors first = factors_of(context, call, 0), second = factors_of(context, call, 1);
    dense->add_outer(rows, ls_operand_start(context, &call->out[0], key), call->matrix,
                     (ls_view[]){first.a, second.a}, (ls_view[]){first.b, second.b});
}

/* Lists the rows by rising key and then rising row. It suits few distinct keys. */
static void sort_rows(const int32_t *keys, size_t count, int32_t *order) {
    size_t listed = 0;
    for (int32_t key = -1; listed < count;) {
        int32_t next = INT32_MAX;
        for (size_t row = 0; row < count && listed < count; row++) {
            order[listed] = (int32_t)row;
            listed += keys[row] == key;
            next = keys[row] > key && keys[row] < next ? keys[row] : next;
        }
        key = next;
    }
}

static const ls_key_order *order_by(ls_call_context *context, const ls_call *call) {
    ls_key_order *sorted = &context->by_key[call->key];
    if (sorted->is_sorted) return sorted;

    ls_graph_list_keys(context->graph, call->key, context->cpu->weights->type_count, context->first_atom,
                       context->rows[LS_ATOMS], sorted->keys);
    sort_rows(sorted->keys, context->rows[call->space], sorted->order);
    sorted->is_sorted = true;
    return sorted;
}

static void multiply_matrix(ls_call_context *context, const ls_call *call) {
    ls_rows rows = rows_of(context, call);
    if (call->key == LS_NO_KEY || call->space == LS_POINTS) {
        multiply_rows(context, call, rows,
                      ls_key_of(call->key, context->receiver_type, context->sender_type,
                                context->cpu->weights->type_count));
        return;
    }

    const ls_key_order *sorted = order_by(context, call);
    const size_t end = rows.count;
    for (rows.list = sorted->order; rows.first < end; rows.first += rows.count) {
        const int32_t key = sorted->keys[rows.list[rows.first]];
        for (rows.count = 1;
             rows.first + rows.count < end && sorted->keys[rows.list[rows.first + rows.count]] == key;)
            rows.count++;
        multiply_rows(context, call, rows, (size_t)key);
    }
}

/* Work on each channel */

static void activate(const ls_call_context *context, const ls_call *call) {
    context->cpu->kernels.pointwise->activate(
        rows_of(context, call), call->width, call->activation.f, call->activation.gain,
        ls_view_of(context, &call->in[0], 0), ls_view_of(context, &call->out[0], 0),
        ls_view_of(context, &call->out[1], 0), ls_view_of(context, &call->out[2], 0));
}

static void bend(const ls_call_context *context, const ls_call *call) {
    context->cpu->kernels.pointwise->bend(rows_of(context, call), call->width,
                                          ls_view_of(context, &call->out[0], 0), factors_of(context, call, 0),
                                          factors_of(context, call, 1), ls_view_of(context, &call->in[4], 0));
}

static inline void multiply_channels(const ls_kernels *kernels, const ls_call *call, ls_rows rows,
                                     ls_view out, const ls_factors terms[2]) {
    switch (call->kind) {
    case LS_CALL_MULTIPLY:
        kernels->pointwise->multiply(rows, call->width, out, terms, call->accumulate);
        break;
    case LS_CALL_WEIGH: kernels->pointwise->weigh(rows, call->width, out, terms, call->accumulate); break;
    case LS_CALL_DOTS:
        kernels->pointwise->add_dots(rows, call->width, terms[0], (double *)out.data + out.offset,
                                     out.row_stride);
        break;
    case LS_CALL_COMBINE: kernels->sparse->combine(rows, call->width, call->map, out, terms[0].a); break;
    case LS_CALL_SPARSE_APPLY: kernels->sparse->apply(rows, call->width, call->map, out, terms); break;
    default: kernels->sparse->sum(rows, call->width, call->map, out, terms);
    }
}

/* If some operands go by atom, the edges are taken one receiver at a time, and that atom's row stands in
 * for each of its edges. */
static void sum_products(const ls_call_context *context, const ls_call *call) {
    ls_view out = ls_view_of(context, &call->out[0], 0);
    ls_factors terms[2] = {factors_of(context, call, 0), factors_of(context, call, 1)};
    ls_view *const views[] = {&terms[0].a, &terms[0].b, &terms[1].a, &terms[1].b, &out};
    size_t steps[LS_COUNT(views)] = {0};
    bool by_atom = false;
    for (size_t k = 0; k < LS_COUNT(views); k++) {
        if (!(views[k] == &out ? call->out[0] : call->in[k]).by_atom) continue;
        steps[k] = views[k]->row_stride;
        views[k]->row_stride = 0;
        by_atom = true;
    }

    ls_rows rows = rows_of(context, call);
    if (!by_atom) {
        multiply_channels(&context->cpu->kernels, call, rows, out, terms);
        return;
    }

    const int32_t *starts = context->graph->by_receiver.starts + context->first_atom;
    for (size_t atom = 0; atom < context->rows[LS_ATOMS]; atom++, rows.first += rows.count) {
        rows.count = (size_t)(starts[atom + 1] - starts[atom]);
        multiply_channels(&context->cpu->kernels, call, rows, out, terms);
        for (size_t k = 0; k < LS_COUNT(views); k++)
            views[k]->offset += steps[k];
    }
}

/* Functions of the length */

static double length_of(const ls_call_context *context, const ls_call *call, size_t row) {
    return call->space == LS_POINTS ? context->lengths[row]
                                    : ls_edge_length(context->graph, context->first_edge + row);
}

static ls_bessel_walk walk_at(const ls_call_context *context, const ls_call *call, size_t row) {
    const double *radii = ls_operand_start(context, &call->in[LS_RADII], 0);
    const double sum_of_radii = radii ? radii[ls_type_at(context, LS_BY_RECEIVER, row)] +
                                            radii[ls_type_at(context, LS_BY_SENDER, row)]
                                      : 0;
    return ls_bessel_start(call->basis, length_of(context, call, row), sum_of_radii);
}

static void evaluate_basis(const ls_call_context *context, const ls_call *call) {
    const ls_basis *basis = call->basis;
    const ls_dtype dtype = context->cpu->kernels.dtype;
    const double *roots = ls_operand_start(context, &call->in[0], 0);
    void *values = ls_operand_start(context, &call->out[0], 0),
         *slopes = ls_operand_start(context, &call->out[1], 0);
    const size_t rows = context->rows[call->space];
    memset(values, 0, rows * call->width * context->cpu->kernels.element_size);
    memset(slopes, 0, rows * call->width * context->cpu->kernels.element_size);

    for (size_t row = 0; row < rows; row++) {
        const double x = length_of(context, call, row);
        ls_bessel_walk walk = roots ? walk_at(context, call, row) : (ls_bessel_walk){0};
        ls_sloped f = roots || basis->bump_span ? (ls_sloped){0} : ls_enveloped_power(basis, x);
        for (size_t n = 0; n < basis->count; n++) {
            if (roots) f = ls_bessel_next(&walk, roots[n]);
            if (basis->bump_span) f = ls_bump((double)basis->count, (double)basis->bump_span, (double)n, x);
            ls_real_set(dtype, values, row * call->width + n, f.value);
            ls_real_set(dtype, slopes, row * call->width + n, f.slope);
        }
    }
}

static void add_root_gradient(const ls_call_context *context, const ls_call *call) {
    const ls_basis *basis = call->basis;
    const ls_dtype dtype = context->cpu->kernels.dtype;
    const double *roots = ls_operand_start(context, &call->in[0], 0);
    const void *by_value = ls_operand_start(context, &call->in[1], 0);
    const void *by_slope = ls_operand_start(context, &call->in[2], 0);
    double *gradient = ls_operand_start(context, &call->out[0], 0);

    for (size_t row = 0; row < context->rows[call->space]; row++) {
        const ls_bessel_walk walk = walk_at(context, call, row);
        for (size_t n = 0, at = row * call->width; n < basis->count; n++, at++)
            gradient[n] += ls_bessel_by_root(&walk, roots[n], ls_real_get(dtype, by_value, at),
                                             ls_real_get(dtype, by_slope, at));
    }
}

void ls_run_call(ls_call_context *context, const ls_call *call) {
    switch (call->kind) {
    case LS_CALL_CLEAR: clear(context, call); break;
    case LS_CALL_ADD: add(context, call); break;
    case LS_CALL_PRODUCT:
    case LS_CALL_OUTER: multiply_matrix(context, call); break;
    case LS_CALL_ACTIVATE: activate(context, call); break;
    case LS_CALL_BEND: bend(context, call); break;
    case LS_CALL_MULTIPLY:
    case LS_CALL_WEIGH:
    case LS_CALL_DOTS:
    case LS_CALL_COMBINE:
    case LS_CALL_SPARSE_APPLY:
    case LS_CALL_SPARSE_SUM: sum_products(context, call); break;
    case LS_CALL_CUBIC:
    case LS_CALL_CUBIC_TERMS: ls_run_cubic(context, call); break;
    case LS_CALL_MIX:
    case LS_CALL_UNMIX: ls_run_mix(context, call); break;
    case LS_CALL_BASIS: evaluate_basis(context, call); break;
    case LS_CALL_ROOTS: add_root_gradient(context, call); break;
    default: ls_run_weight_call(context, call);
    }
}
