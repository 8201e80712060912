/* Which irreps and paths each layer of MACE has, and where they lie in a row. A layer is
 *
 *     node    = linear_up(in)
 *     message = convolution(node)
 *     basis   = linear(message) / neighbours
 *     out     = linear(product(basis)) + skip(in)
 *
 * Every irrep has the parity of its harmonic. */
#ifndef LS_POTENTIAL_MACE_LAYOUT_H
#define LS_POTENTIAL_MACE_LAYOUT_H

#include "potential/weights/equivariant.h"

typedef struct {
    ls_mace_block block;
    size_t out_l_max;
    ls_features in, node, message, basis, out;
    ls_features gated; /* of the nonlinear block: `basis`, with a gate for each degree after the scalars */

    /* A block with a density sums it by one more path, from a panel of ones that follows the node's irreps
     * to a panel that follows the message's. This is its width, or 0. */
    size_t density_width;

    size_t radial_outputs; /* as MACE counts them */
    ls_spans radial_used;
    size_t path_count;
    ls_path_shape paths[LS_MAX_SPANS];
} ls_mace_layout;

/* `layout` starts zeroed. */
void ls_mace_lay_out(const ls_mace_spec *spec, size_t layer, ls_mace_layout *layout);

/* So many channels of each degree up to l_max. */
void ls_mace_features(size_t channels, size_t l_max, ls_features *features);

#endif
