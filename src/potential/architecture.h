/* What the evaluator needs of a network. It gives each owned atom one number, in channel 0 of `outputs`. */
#ifndef LS_POTENTIAL_ARCHITECTURE_H
#define LS_POTENTIAL_ARCHITECTURE_H

#include "potential/geometry.h"

typedef struct {
    /* Declares the weights. The network lives in their pool. */
    ls_status (*declare)(ls_weights *weights, const ls_model_spec *spec, void **network);

    /* One evaluator's state, in `pool`. */
    ls_status (*create_work)(ls_pool *pool, const void *network, const ls_geometry *geometry, void **work);

    /* For the geometry's present graph, and the caller's team. */
    void (*lay_out)(void *work, const ls_layout *layout);

    /* With no gradients: the VALUE and ADJOINT passes, which add to the geometry's edge adjoints. With them:
     * the TANGENT and SECOND. The reverse pass starts from what the caller has put in `outputs`. It shares
     * its work with the team. */
    void (*run)(void *work, ls_quantity outputs, const ls_gradients *gradients);
} ls_architecture_ops;

extern const ls_architecture_ops ls_nequip_ops, ls_allegro_ops;

#endif
