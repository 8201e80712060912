/* Allegro's two-body embedding: scalars from an edge's length and the types of its ends. */
#ifndef LS_POTENTIAL_ALLEGRO_EMBEDDING_H
#define LS_POTENTIAL_ALLEGRO_EMBEDDING_H

#include "potential/allegro/block.h"
#include "potential/bessel.h"
#include "potential/direct.h"
#include "potential/mlp.h"

/* A linear map of the Bessel basis, times the embeddings of the two types side by side. */
typedef struct {
    ls_bessel basis;
    ls_direct roots;
    ls_linear types; /* of the centre, and of the neighbour */
    ls_matrix type_matrices[2];
    ls_mlp linear;
} ls_bessel_embedding;

/* A linear map of overlapping bumps, with a matrix for each class: a pair of types. */
typedef struct {
    size_t count, span;
    size_t class_count, class_size;
    const ls_kernels *kernels;
    ls_packing packing;
    ls_matrix matrix;
    ls_packed *by_class;
    void *converted; /* one class in the model's precision: the parameter is always float64 */
} ls_bump_embedding;

typedef struct {
    ls_embedding_kind kind;
    size_t type_count, basis_count;
    ls_spans channels; /* of the output */
    ls_bessel_embedding bessel;
    ls_bump_embedding bumps;
} ls_embedding;

ls_status ls_embedding_declare(ls_weights *weights, const ls_model_spec *spec, ls_embedding *embedding);

/* One block's arrays. */
typedef struct {
    double *lengths;
    ls_quantity basis;
    ls_quantity functions; /* the basis as ls_bessel_evaluate() has it: differentiated by the length itself */
    int32_t *classes, *by_class;
    ls_quantity one_hot, of_types, of_length;
    ls_quantity out;
} ls_embedding_work;

void ls_embedding_lay_out(ls_embedding_work *work, const ls_layout *layout, const ls_embedding *embedding,
                          size_t edges);
void ls_apply_embedding(const ls_block_pass *block, const ls_embedding *embedding,
                        const ls_embedding_work *work);

#endif
