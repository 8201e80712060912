/* A layer's weighted paths. They make one sparse matrix for each atom and channel, which its edges all share:
 *     slots = the entries of each path's A (irreps.h), from the environment
 *     weighted = path_weights slots
 *     out = weighted in */
#ifndef LS_POTENTIAL_ALLEGRO_TENSOR_PRODUCT_H
#define LS_POTENTIAL_ALLEGRO_TENSOR_PRODUCT_H

#include "potential/irreps.h"
#include "potential/weights/linear.h"

/* Places in a row, counted in components. */
typedef struct {
    const ls_coupling *coupling;
    size_t l2;
    size_t in, out, first_slot;
} ls_allegro_path;

typedef struct {
    size_t width; /* of a component, padded */
    size_t harmonic_count, in_components, out_components, slot_count, path_count;
    ls_allegro_path paths[LS_MAX_SPANS];
    ls_combination to_slots;
    ls_contraction contraction;
    ls_linear path_weights;
    ls_matrix path_matrix; /* one row, with each path's weights by channel */
} ls_tensor_product;

ls_status ls_tensor_product_declare(ls_weights *weights, const ls_allegro_spec *spec, size_t layer,
                                    ls_tensor_product *product);

/* `scales` has each atom's neighbour normalisation. */
ls_slice ls_net_tensor_product(ls_net *net, const ls_tensor_product *product, ls_slice in,
                               ls_slice environment, ls_slice scales);

#endif
