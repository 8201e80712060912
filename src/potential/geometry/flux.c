#include "potential/geometry/flux.h"

#include <string.h>

#include "base/team.h"

void ls_flux_lay_out(ls_flux *self, ls_geometry *geometry, ls_scratch *scratch) {
    const ls_graph *graph = geometry->graph;
    self->geometry = geometry;
    ls_geometry_lay_out(geometry, scratch, true);
    LS_TAKE(scratch, geometry->edge_powers, graph->edge_count);
    LS_TAKE(scratch, self->pair_powers, graph->pair_count);
    LS_TAKE(scratch, self->by_atom, graph->system.atom_count);
}

static const double *velocity_of(const ls_graph *graph, int32_t atom) {
    return graph->system.velocities + 3 * (size_t)atom;
}

static size_t end_of_block(const ls_graph *graph, size_t block) {
    return ls_min_size((block + 1) * LS_PAIR_BLOCK, graph->pair_count);
}

static void set_tangents(void *context, size_t block, size_t seat) {
    (void)seat;
    const ls_geometry *geometry = ((const ls_flux *)context)->geometry;
    const ls_graph *graph = geometry->graph;

    for (size_t p = block * LS_PAIR_BLOCK; p < end_of_block(graph, block); p++) {
        const ls_graph_pair *pair = &graph->pairs[p];
        const double *from = velocity_of(graph, pair->atoms[0]), *to = velocity_of(graph, pair->atoms[1]);
        ls_geometry_set_tangent(geometry, p, (double[3]){to[0] - from[0], to[1] - from[1], to[2] - from[2]});

        for (size_t side = 0; side < 2; side++)
            if (pair->edges[side] != LS_NO_EDGE) geometry->edge_powers[pair->edges[side]] = 0;
    }
}

void ls_flux_begin(ls_flux *self) {
    ls_team_share(ls_pair_block_count(self->geometry->graph), set_tangents, self);
}

static double power_of_pair(const ls_flux *self, size_t p) {
    const ls_geometry *geometry = self->geometry;
    const ls_graph_pair *pair = &geometry->graph->pairs[p];
    const ls_repulsion repulsion = self->repulsions ? self->repulsions[p] : (ls_repulsion){0};
    const size_t count = ls_harmonic_count(geometry->l_max);

    double powers[2] = {0, 0};
    for (int side = 0; side < 2; side++) {
        if (pair->edges[side] == LS_NO_EDGE) continue;
        const size_t edge = (size_t)pair->edges[side];
        powers[side] =
            geometry->edge_powers[edge] + ls_direct_power(count, pair, side, geometry->jacobians + p * count,
                                                          geometry->edge_adjoints + edge * count, repulsion,
                                                          velocity_of(geometry->graph, pair->atoms[!side]));
    }
    return powers[1] - powers[0];
}

static void find_pair_powers(void *context, size_t block, size_t seat) {
    (void)seat;
    const ls_flux *self = context;
    for (size_t p = block * LS_PAIR_BLOCK; p < end_of_block(self->geometry->graph, block); p++)
        self->pair_powers[p] = power_of_pair(self, p);
}

void ls_flux_finish(ls_flux *self, const ls_repulsion *repulsions, double flux[3]) {
    const ls_graph *graph = self->geometry->graph;
    self->repulsions = repulsions;
    ls_team_share(ls_pair_block_count(graph), find_pair_powers, self);

    memset(self->by_atom, 0, graph->system.atom_count * sizeof *self->by_atom);
    for (size_t p = 0; p < graph->pair_count; p++)
        for (size_t d = 0; d < 3; d++)
            self->by_atom[graph->pairs[p].atoms[0]][d] += self->pair_powers[p] * graph->pairs[p].vector[d];

    for (size_t d = 0; d < 3; d++)
        flux[d] = ls_sum_atoms((double *)self->by_atom + d, graph->system.atom_count, 3);
}
