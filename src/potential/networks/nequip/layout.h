/* Which irreps and paths each layer of NequIP has, and where they lie in a row. A layer is
 *
 *     node    = linear_1(in)
 *     message = convolution(node)
 *     mixed   = linear_2(message) + self_connection(in)
 *     out     = gate(mixed)
 *
 * With parity, some irreps cannot reach the energy. They keep their parameters, but get no place in a row. */
#ifndef LS_POTENTIAL_NEQUIP_LAYOUT_H
#define LS_POTENTIAL_NEQUIP_LAYOUT_H

#include "potential/weights/equivariant.h"

/* nequip keeps `in`, `node` and `out` in the order that the spec gives. It sorts `message` and `mixed`. */

typedef struct {
    size_t in, l2, out;
    size_t message_column, radial_column;
} ls_path_layout;

typedef struct {
    /* `node` has the layout of `in`. The even scalars of `mixed` end with the gates. */
    ls_features in, message, mixed, out;
    size_t in_order[LS_IRREPS];     /* of all irreps, with the absent ones last */
    size_t gate_columns[LS_IRREPS]; /* from the first gate */
    size_t gate_width;

    size_t radial_outputs; /* as nequip counts them */
    ls_spans radial_used;
    size_t path_count;
    ls_path_layout paths[LS_MAX_SPANS]; /* those that are computed */
} ls_layer_layout;

/* Fills layers[num_layers], which start zeroed. */
void ls_nequip_layout(const ls_model_spec *spec, ls_layer_layout *layers);

#endif
