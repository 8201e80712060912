/* What the CPU keeps for a frame's convolutions, beside the routine's own arrays. */
#ifndef LS_POTENTIAL_CPU_CONVOLVER_H
#define LS_POTENTIAL_CPU_CONVOLVER_H

#include "potential/cpu/kernels/paths.h"
#include "potential/cpu/pairs.h"
#include "potential/geometry/geometry.h"

typedef struct {
    ls_path *paths;
    const ls_cpu_radial *radial;
    void *values, *slopes; /* R and R' of each pair, or NULL if each atom interpolates its own */
} ls_convolver_layer;

typedef struct {
    const ls_cpu_model *model;
    const ls_geometry *geometry;
    ls_radial_pairs pairs;
    ls_convolver_layer *layers; /* by radial network */
    size_t widest_radial;

    /* The slots of all paths (irreps.h) are formed from an edge's harmonics once, by the first convolution.
     * In a lean frame, each atom forms its own in every pass. */
    const ls_convolution_shape *first;
    void *coupling;
    ls_matrix coupling_matrix;
    void *slots[LS_PASSES];

    void *by_value, *by_slope; /* for a network with no table: the loss's derivatives, from each edge */
    ls_seat_scratch by_seat;
} ls_convolver;

/* One atom's arrays, in a seat's scratch. */
typedef struct {
    ls_edge_offsets *offsets;
    int32_t *pairs, *edges;
    void *lanes;
    void *radial[LS_PASSES];

    /* In a lean frame. */
    void *harmonics, *slots;
    double *lengths;
    ls_stencil *stencils;
} ls_atom_work;

ls_status ls_convolver_start(ls_convolver *self, ls_pool *pool, const ls_cpu_model *model,
                             const ls_geometry *geometry);
void ls_convolver_lay_out(ls_convolver *self, ls_scratch *scratch, bool for_gradient);
ls_atom_work ls_atom_work_lay_out(const ls_convolver *self, ls_scratch *scratch);

/* Before a convolution's VALUE pass: evaluates its radial network, with the team's help. */
void ls_convolver_find_radial(const ls_convolver *self, const ls_convolution_shape *shape);

#endif
