/* From pair vectors to what a network reads of them, and back. This is done in float64 for every model. */
#ifndef LS_POTENTIAL_GEOMETRY_GEOMETRY_H
#define LS_POTENTIAL_GEOMETRY_GEOMETRY_H

#include "potential/geometry/graph.h"

typedef struct {
    /* Set by the model. */
    const ls_graph *graph;
    ls_dtype dtype;
    size_t l_max;
    bool convolves; /* if so, only convolutions read the harmonics */

    /* A lean frame keeps no jacobians, and if it convolves, no harmonics. They are formed where they are
     * read. */
    bool is_lean;

    /* The first harmonic is constant, so in every pass but the VALUE its place stands for the length in
     * cutoffs. */
    void *harmonics[LS_PASSES]; /* [edges, harmonics]: VALUE and TANGENT */
    double *edge_adjoints;      /* [edges, harmonics]: a network adds dE/dY */
    double (*jacobians)[3];     /* [pairs, harmonics]: dY/dvector */
    double *edge_powers; /* [edges]: for the heat flux, a network adds what the senders' tangents mean */
} ls_geometry;

static inline bool ls_geometry_keeps_harmonics(const ls_geometry *geometry) {
    return !geometry->is_lean || !geometry->convolves;
}

void ls_geometry_lay_out(ls_geometry *geometry, ls_scratch *scratch, bool for_gradient);

/* Sets the harmonics of a pair's edges, and zeroes their adjoints. */
void ls_geometry_evaluate(const ls_geometry *geometry, size_t pair);

/* Sets harmonics[count, harmonics] and lengths[count], in cutoffs, of some edges. */
void ls_geometry_of_links(const ls_geometry *geometry, const ls_link *links, size_t count, void *harmonics,
                          double *lengths);

/* dE/dvector of a pair, from its edges' adjoints. */
void ls_geometry_pair_gradient(const ls_geometry *geometry, size_t pair, double gradient[3]);

/* Sets the tangents of a pair's length and harmonics, from that of its vector. */
void ls_geometry_set_tangent(const ls_geometry *geometry, size_t pair, const double tangent[3]);

/* The sum of values[atom * stride], in the order of every sum over a frame's atoms. */
static inline double ls_sum_atoms(const double *values, size_t count, size_t stride) {
    double partial[LS_LANES] = {0};
    for (size_t atom = 0; atom < count; atom++)
        partial[atom % LS_LANES] += values[atom * stride];
    return ls_sum_sixteen(partial);
}

#endif
