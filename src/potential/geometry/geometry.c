#include "potential/geometry/geometry.h"

#include <string.h>

#include "base/dtype.h"

_Static_assert(LS_COUNT(*ls_edge_signs) == LS_MAX_HARMONICS, "each degree needs its signs");

void ls_geometry_lay_out(ls_geometry *geometry, ls_scratch *scratch, bool for_gradient) {
    const ls_graph *graph = geometry->graph;
    /* Harmonics are read one at a time, so they need no padding. */
    const size_t count = ls_harmonic_count(geometry->l_max);
    const size_t rows = ls_geometry_keeps_harmonics(geometry) ? graph->edge_count : 0;
    geometry->harmonics[for_gradient ? LS_TANGENT : LS_VALUE] =
        ls_scratch_take(scratch, rows * count, ls_dtype_size(geometry->dtype));
    if (for_gradient) return;

    LS_TAKE(scratch, geometry->edge_adjoints, graph->edge_count * count);
    LS_TAKE(scratch, geometry->jacobians, geometry->is_lean ? 0 : graph->pair_count * count);
}

/* Calls function(l_max, ...) with a constant for the usual degrees, so that its short loops unroll. */
#define WITH_DEGREE(function, l_max, ...)                                                                    \
    ((l_max) == 1   ? function(1, __VA_ARGS__)                                                               \
     : (l_max) == 2 ? function(2, __VA_ARGS__)                                                               \
                    : function(l_max, __VA_ARGS__))
#define UNROLLED static inline __attribute__((always_inline))

UNROLLED void write_edges(size_t count, const ls_geometry *geometry, const ls_graph_pair *pair, ls_pass pass,
                          const double *values) {
    const ls_dtype dtype = geometry->dtype;
    void *harmonics = geometry->harmonics[pass];
    for (size_t side = 0; side < 2; side++) {
        if (pair->edges[side] == LS_NO_EDGE) continue;
        const size_t row = (size_t)pair->edges[side] * count;
        for (size_t b = 0; b < count; b++)
            ls_real_set(dtype, harmonics, row + b, ls_edge_signs[side][b] * values[b]);
    }
}

UNROLLED void evaluate(size_t l_max, const ls_geometry *geometry, size_t p) {
    const ls_graph_pair *pair = &geometry->graph->pairs[p];
    const size_t count = ls_harmonic_count(l_max);
    for (size_t side = 0; side < 2; side++)
        if (pair->edges[side] != LS_NO_EDGE)
            memset(geometry->edge_adjoints + (size_t)pair->edges[side] * count, 0, count * sizeof(double));
    if (!ls_geometry_keeps_harmonics(geometry)) return;

    double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3], unkept[LS_MAX_HARMONICS][3];
    ls_pair_harmonics(l_max, pair, values, gradients,
                      geometry->is_lean ? unkept : geometry->jacobians + p * count);
    write_edges(count, geometry, pair, LS_VALUE, values);
}

void ls_geometry_evaluate(const ls_geometry *geometry, size_t pair) {
    WITH_DEGREE(evaluate, geometry->l_max, geometry, pair);
}

UNROLLED void of_links(size_t l_max, const ls_geometry *geometry, const ls_link *links, size_t link_count,
                       void *harmonics, double *lengths) {
    const size_t count = ls_harmonic_count(l_max);
    for (size_t n = 0; n < link_count; n++) {
        const size_t pair_side = (uint32_t)links[n].pair_side;
        const ls_graph_pair *pair = &geometry->graph->pairs[pair_side / 2];
        double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3], jacobian[LS_MAX_HARMONICS][3];
        ls_pair_harmonics(l_max, pair, values, gradients, jacobian);

        lengths[n] = pair->length * pair->inverse_cutoff;
        for (size_t b = 0; b < count; b++)
            ls_real_set(geometry->dtype, harmonics, n * count + b,
                        ls_edge_signs[pair_side % 2][b] * values[b]);
    }
}

void ls_geometry_of_links(const ls_geometry *geometry, const ls_link *links, size_t count, void *harmonics,
                          double *lengths) {
    WITH_DEGREE(of_links, geometry->l_max, geometry, links, count, harmonics, lengths);
}

UNROLLED void pair_gradient(size_t l_max, const ls_geometry *geometry, size_t pair, double gradient[3]) {
    const int32_t *edges = geometry->graph->pairs[pair].edges;
    const size_t count = ls_harmonic_count(l_max);
    double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3], formed[LS_MAX_HARMONICS][3];
    double(*jacobian)[3] = geometry->is_lean ? formed : geometry->jacobians + pair * count;
    if (geometry->is_lean) ls_pair_harmonics(l_max, &geometry->graph->pairs[pair], values, gradients, formed);

    double sum[3] = {0};
    for (size_t b = 0; b < count; b++) {
        double adjoint = 0;
        for (size_t side = 0; side < 2; side++)
            if (edges[side] != LS_NO_EDGE)
                adjoint += ls_edge_signs[side][b] * geometry->edge_adjoints[(size_t)edges[side] * count + b];
        for (size_t d = 0; d < 3; d++)
            sum[d] += adjoint * jacobian[b][d];
    }

    for (size_t d = 0; d < 3; d++)
        gradient[d] = sum[d];
}

void ls_geometry_pair_gradient(const ls_geometry *geometry, size_t pair, double gradient[3]) {
    WITH_DEGREE(pair_gradient, geometry->l_max, geometry, pair, gradient);
}

UNROLLED void set_tangent(size_t l_max, const ls_geometry *geometry, size_t pair, const double tangent[3]) {
    const size_t count = ls_harmonic_count(l_max);
    double(*jacobian)[3] = geometry->jacobians + pair * count;
    double tangents[LS_MAX_HARMONICS];
    for (size_t b = 0; b < count; b++)
        tangents[b] = ls_dot3(jacobian[b], tangent);
    write_edges(count, geometry, &geometry->graph->pairs[pair], LS_TANGENT, tangents);
}

void ls_geometry_set_tangent(const ls_geometry *geometry, size_t pair, const double tangent[3]) {
    WITH_DEGREE(set_tangent, geometry->l_max, geometry, pair, tangent);
}
