/* NequIP's four passes over one frame. */
#ifndef LS_POTENTIAL_NEQUIP_PASSES_H
#define LS_POTENTIAL_NEQUIP_PASSES_H

#include "potential/geometry.h"
#include "potential/nequip/network.h"

/* One thread's arrays. */
typedef struct {
    const ls_nequip *network;
    const ls_geometry *geometry;
    ls_quantity one_hot, embedded, slots;
    void *lanes;
    ls_radial_work radial;
    struct ls_layer_work *layers;
    ls_mlp_tape readout;
} ls_nequip_work;

ls_status ls_nequip_work_init(ls_nequip_work *work, ls_pool *pool, const ls_nequip *network,
                              const ls_geometry *geometry);

/* For the geometry's present graph. */
void ls_nequip_lay_out(ls_nequip_work *work, const ls_layout *layout);

/* Forward passes set `outputs`, one row for each owned atom, and reverse passes start from them. The ADJOINT
 * pass adds to the geometry's edge adjoints, and the SECOND to `gradients`, which is NULL for the others. */
void ls_nequip_run(ls_nequip_work *work, ls_pass pass, ls_quantity outputs, ls_gradients *gradients);

#endif
