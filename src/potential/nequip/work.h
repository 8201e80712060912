/* The arrays of one frame in NequIP, and the stages that run over them. layout.h names a layer's quantities.
 */
#ifndef LS_POTENTIAL_NEQUIP_WORK_H
#define LS_POTENTIAL_NEQUIP_WORK_H

#include "potential/geometry.h"
#include "potential/nequip/network.h"
#include "potential/radial/pairs.h"

typedef struct {
    ls_quantity node, message, mixed, gates, out;
    ls_activation scalars[LS_FIRST_GATED], gating;
    ls_quantity radial; /* R and R' of each pair, unless each atom interpolates its own */
    ls_quantity halves; /* without a table: the loss's derivatives by them, from each edge */
} ls_nequip_layer_work;

typedef struct {
    const ls_nequip *network;
    const ls_geometry *geometry;
    ls_quantity one_hot, embedded, sender_scales, slots;
    ls_radial_pairs pairs;
    ls_nequip_layer_work *layers;
    ls_mlp_tape readout;
    size_t widest_radial;
    ls_worker_rooms rooms;

    /* The SECOND pass cuts the atoms into strands. Each has its own weight gradients, which are added in
     * order, so this cut is part of the arithmetic, and looks at the frame alone. The first strand's are the
     * frame's. */
    size_t strand_count;
    ls_gradient_parts parts;
} ls_nequip_work;

ls_status ls_nequip_create_work(ls_pool *pool, const void *network, const ls_geometry *geometry, void **out);
void ls_nequip_lay_out(void *context, const ls_layout *layout);

/* One atom's arrays, in a worker's room. */
typedef struct {
    ls_hop *hops;
    int32_t *pairs, *edges;
    void *lanes;
    ls_quantity radial;
} ls_atom_work;

ls_atom_work ls_atom_work_lay_out(const ls_nequip_work *work, ls_scratch *scratch);

/* One pass of a layer's convolution, for some atoms. A reverse pass sets their nodes. The SECOND adds to the
 * gradient of the layer's table, which the worker must have opened, or else sets the halves. */
void ls_nequip_convolve(const ls_nequip_work *work, size_t layer, ls_pass pass, ls_rows atoms, size_t worker,
                        const ls_gradients *gradients);

static inline ls_quantity ls_nequip_input(const ls_nequip_work *work, size_t layer) {
    return layer ? work->layers[layer - 1].out : work->embedded;
}

#endif
