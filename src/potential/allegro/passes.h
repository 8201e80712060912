/* Allegro's four passes over one block. network.h names the quantities. */
#ifndef LS_POTENTIAL_ALLEGRO_PASSES_H
#define LS_POTENTIAL_ALLEGRO_PASSES_H

#include "potential/allegro/network.h"

typedef struct {
    ls_allegro_unit_arrays mlp;
    /* For the layer that starts from this unit. */
    ls_quantity sums;
    ls_tensor_product_work product;
} ls_allegro_unit_work;

typedef struct {
    const ls_allegro *network;
    ls_block_pass block;
    ls_quantity outputs;         /* the frame's */
    bool forces_only, tabulated; /* the second only with the first */

    ls_embedding_work embedding;
    ls_quantity two_body; /* if tabulated */
    ls_quantity tensor_weights, tensors, receiver_scales;
    ls_allegro_unit_work *units;
} ls_allegro_block_work;

void ls_allegro_lay_out_block(ls_allegro_block_work *work, ls_scratch *scratch, bool for_gradient);
void ls_allegro_run_pass(ls_allegro_block_work *work, ls_pass pass, const ls_gradients *gradients);

#endif
