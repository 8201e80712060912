/* e3nn's linear maps between irreps: one matrix for each irrep that both sides have. */
#ifndef LS_POTENTIAL_WEIGHTS_EQUIVARIANT_H
#define LS_POTENTIAL_WEIGHTS_EQUIVARIANT_H

#include "potential/irreps.h"
#include "potential/weights/linear.h"

typedef struct {
    size_t channels; /* as e3nn counts them; 0 if the irrep is absent */
    ls_spans used;   /* those that are computed */
    size_t offset;   /* in a row */
    size_t width;    /* of `used`, padded: the stride of a component */
} ls_block;

typedef struct {
    ls_block blocks[LS_IRREPS];
    size_t width;
} ls_features;

/* Sets the offsets and widths, once each block has its `used`. */
void ls_features_place(ls_features *features);

/* The order of irreps that e3nn has sorted: by degree, and odd before even. */
extern const size_t ls_odd_first[LS_IRREPS];

typedef struct {
    /* Set by the caller. */
    const ls_features *in, *out;
    const size_t *order; /* of the input's irreps in the parameter; NULL for that of their numbers */
    double factor;       /* multiplies the whole map */

    /* A plain map may have a one-hot of `modes` more scalars after its input. They count in the fan-in, and
     * the row of the one that is on is the parameter MODULE.MODE_NAME. */
    size_t modes;
    const char *mode_name;

    ls_packed packed;
    ls_keying key;
    ls_matrix matrices[LS_IRREPS]; /* with no inputs where nothing is computed */
    ls_matrix mode_row;
    ls_operand ones; /* by type */
} ls_irrep_map;

/* Declares MODULE.NAME as a weight group. */
ls_status ls_irrep_linear_declare(ls_weights *weights, const char *module, const char *name,
                                  ls_irrep_map *map);

/* The same for a product with the one-hot of an atom's type, whose blocks are [inputs, type, outputs]. */
ls_status ls_irrep_by_type_declare(ls_weights *weights, const char *module, const char *name,
                                   ls_irrep_map *map);

/* NequIP's self-connection is bilinear in an atom's features and its type's embedding. The embedding is
 * folded in once a step, which leaves one linear map for each type. This declares MODULE.sc.weight, as a
 * weight group with the embedding. */
ls_status ls_self_connection_declare(ls_weights *weights, const char *module, ls_model_tensor embedding,
                                     ls_irrep_map *map);

void ls_net_irrep_map(ls_net *net, ls_slice in, const ls_irrep_map *map, ls_slice out);

/* A constant table [types, padded types] for ls_net_by_type(). */
ls_status ls_one_hot_declare(ls_weights *weights, ls_operand *table);

/* A table [type, width] to multiply one-hot rows with. */
typedef struct {
    /* Set by the caller. As e3nn's linear map, the table is flat, and is divided by the root of the types. */
    size_t width;
    bool is_e3nn;

    size_t types;
    ls_linear linear;
    ls_matrix matrix;
    ls_operand one_hot;
} ls_type_table;

/* Declares MODULE.NAME as a weight group. */
ls_status ls_type_table_declare(ls_weights *weights, const char *module, const char *name,
                                ls_type_table *table);

/* Each atom's row. */
ls_slice ls_net_type_table(ls_net *net, const ls_type_table *table);

#endif
