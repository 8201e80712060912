/* e3nn's linear maps between irreps: one matrix for each irrep that both sides have. */
#ifndef LS_POTENTIAL_NEQUIP_EQUIVARIANT_H
#define LS_POTENTIAL_NEQUIP_EQUIVARIANT_H

#include "potential/networks/nequip/layout.h"

typedef struct {
    /* Set by the caller. */
    const ls_features *in, *out;
    bool odd_first; /* the order of the input's irreps in the parameter */
    double factor;  /* multiplies the whole map */

    ls_packed packed;
    ls_keying key;
    ls_matrix matrices[LS_IRREPS]; /* with no inputs where nothing is computed */
} ls_irrep_map;

/* Declares MODULE.NAME as a weight group. */
ls_status ls_irrep_linear_declare(ls_weights *weights, const char *module, const char *name,
                                  ls_irrep_map *map);

/* The self-connection is bilinear in an atom's features and its type's embedding. The embedding is folded in
 * once a step, which leaves one linear map for each type. This declares MODULE.sc.weight, as a weight group
 * with the embedding. */
ls_status ls_self_connection_declare(ls_weights *weights, const char *module, ls_model_tensor embedding,
                                     ls_irrep_map *map);

void ls_net_irrep_map(ls_net *net, ls_slice in, const ls_irrep_map *map, ls_slice out);

#endif
