#include "potential/geometry.h"

#include <string.h>

#include "base/dtype.h"

void ls_geometry_lay_out(ls_geometry *geometry, const ls_layout *layout) {
    const ls_graph *graph = geometry->graph;
    const size_t count = ls_harmonic_count(geometry->l_max);
    geometry->harmonics.row_stride = count; /* only products read it, and they need no padding */
    geometry->harmonics.data[layout->for_gradient ? LS_TANGENT : LS_VALUE] =
        ls_take_reals(layout, graph->edge_count * count);
    if (layout->for_gradient) {
        geometry->length_tangents = ls_take_reals(layout, graph->pair_count);
    } else {
        LS_TAKE(layout->scratch, geometry->edge_adjoints, graph->edge_count * count);
        LS_TAKE(layout->scratch, geometry->jacobians, graph->pair_count * count);
    }
}

/* An edge's harmonics of degree l over its pair's. The second edge runs against the vector. */
static double edge_factor(const ls_geometry *geometry, const ls_graph_pair *pair, size_t side, size_t l) {
    const int32_t sender = geometry->graph->system.types[pair->atoms[!side]];
    const double scale = geometry->sender_scales ? geometry->sender_scales[sender] : 1;
    return side && l % 2 ? -scale : scale;
}

static void write_edges(const ls_geometry *geometry, const ls_graph_pair *pair, ls_pass pass,
                        const double *values) {
    for (size_t side = 0; side < 2; side++) {
        if (pair->edges[side] == LS_NO_EDGE) continue;
        const size_t row = (size_t)pair->edges[side] * geometry->harmonics.row_stride;
        for (size_t l = 0; l <= geometry->l_max; l++) {
            const double factor = edge_factor(geometry, pair, side, l);
            for (size_t b = l * l; b < ls_harmonic_count(l); b++)
                ls_real_set(geometry->dtype, geometry->harmonics.data[pass], row + b, factor * values[b]);
        }
    }
}

void ls_geometry_evaluate(const ls_geometry *geometry) {
    const ls_graph *graph = geometry->graph;
    const size_t count = ls_harmonic_count(geometry->l_max);
    for (size_t p = 0; p < graph->pair_count; p++) {
        const ls_graph_pair *pair = &graph->pairs[p];
        const double inverse = 1 / pair->length;
        const double u[3] = {pair->vector[0] * inverse, pair->vector[1] * inverse, pair->vector[2] * inverse};
        double values[LS_MAX_HARMONICS], (*jacobian)[3] = geometry->jacobians + p * count;
        ls_harmonics(geometry->l_max, u, values, jacobian);
        /* A polynomial of degree l grows by l Y along u; normalising the vector takes that out. */
        for (size_t l = 1; l <= geometry->l_max; l++)
            for (size_t b = l * l; b < ls_harmonic_count(l); b++)
                for (size_t d = 0; d < 3; d++)
                    jacobian[b][d] = (jacobian[b][d] - (double)l * values[b] * u[d]) * inverse;
        for (size_t d = 0; d < 3; d++)
            jacobian[0][d] = u[d] * pair->inverse_cutoff;
        write_edges(geometry, pair, LS_VALUE, values);
    }
    memset(geometry->edge_adjoints, 0, graph->edge_count * count * sizeof *geometry->edge_adjoints);
}

void ls_geometry_pair_gradient(const ls_geometry *geometry, size_t pair, double gradient[3]) {
    const ls_graph_pair *ends = &geometry->graph->pairs[pair];
    const size_t count = ls_harmonic_count(geometry->l_max);
    double(*jacobian)[3] = geometry->jacobians + pair * count;
    double sum[3] = {0};
    for (size_t side = 0; side < 2; side++) {
        if (ends->edges[side] == LS_NO_EDGE) continue;
        const double *adjoints = geometry->edge_adjoints + (size_t)ends->edges[side] * count;
        for (size_t l = 0; l <= geometry->l_max; l++) {
            const double factor = l ? edge_factor(geometry, ends, side, l) : 1;
            for (size_t b = l * l; b < ls_harmonic_count(l); b++)
                for (size_t d = 0; d < 3; d++)
                    sum[d] += factor * adjoints[b] * jacobian[b][d];
        }
    }
    memcpy(gradient, sum, sizeof sum);
}

void ls_geometry_set_tangent(const ls_geometry *geometry, size_t pair, const double tangent[3]) {
    const size_t count = ls_harmonic_count(geometry->l_max);
    double(*jacobian)[3] = geometry->jacobians + pair * count;
    double tangents[LS_MAX_HARMONICS] = {0};
    for (size_t b = 0; b < count; b++)
        tangents[b] = jacobian[b][0] * tangent[0] + jacobian[b][1] * tangent[1] + jacobian[b][2] * tangent[2];
    ls_real_set(geometry->dtype, geometry->length_tangents, pair, tangents[0]);
    tangents[0] = 0;
    write_edges(geometry, &geometry->graph->pairs[pair], LS_TANGENT, tangents);
}
