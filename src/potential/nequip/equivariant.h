/* e3nn's linear maps between irreps: one matrix for each irrep that both sides have. */
#ifndef LS_POTENTIAL_NEQUIP_EQUIVARIANT_H
#define LS_POTENTIAL_NEQUIP_EQUIVARIANT_H

#include <stdatomic.h>

#include "potential/nequip/layout.h"
#include "potential/operations.h"

typedef struct {
    const ls_features *in, *out;
    ls_matrix matrices[LS_IRREPS]; /* with no inputs where nothing is computed */
} ls_irrep_map;

void ls_apply_irrep_map(ls_sweep sweep, const ls_irrep_map *map, const ls_packed *packed, ls_quantity in,
                        ls_quantity out, bool accumulate);

typedef struct {
    ls_irrep_map map;
    ls_linear linear;
    ls_weight_block blocks[LS_IRREPS];
} ls_irrep_linear;

/* Declares MODULE.NAME as a weight group. `odd_first` tells the order of the input's irreps. */
ls_status ls_irrep_linear_declare(ls_weights *weights, const char *module, const char *name,
                                  const ls_features *in, const ls_features *out, bool odd_first,
                                  ls_irrep_linear *linear);

/* The self-connection is bilinear in an atom's features and its type's embedding. The embedding is folded in
 * once a step, which leaves one linear map for each type. */
typedef struct {
    ls_irrep_map map;
    ls_packed *by_type;

    const ls_kernels *kernels;
    size_t type_count, embedding_width;
    ls_fold folds[LS_IRREPS];
    ls_packing packing;
    void **folded; /* by type, unpadded: the weights on the way in, and their gradient on the way back */
    size_t folded_count;

    const void *values[2]; /* as last prepared */
    atomic_bool is_folded[LS_MAX_TYPES], folding;
} ls_self_connection;

/* Declares MODULE.sc.weight, as a weight group with the embedding. */
ls_status ls_self_connection_declare(ls_weights *weights, const char *module, const ls_features *in,
                                     const ls_features *out, ls_model_tensor embedding, size_t type_count,
                                     ls_self_connection *connection);

/* Folds those of types[count] that are not yet: a model with many types leaves each until a frame has it.
 * Threads may call at once. */
void ls_self_connection_fold(ls_self_connection *connection, const int32_t *types, size_t count);

#endif
