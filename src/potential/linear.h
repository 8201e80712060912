/* Working matrices cut from parameters: scaled, padded, and without the rows and columns that nothing uses.
 */
#ifndef LS_POTENTIAL_LINEAR_H
#define LS_POTENTIAL_LINEAR_H

#include "potential/weights.h"

enum { LS_MAX_SPANS = 130 }; /* a layer's paths: 65 triples of degrees, for either parity of the input */

typedef struct {
    size_t first, length;
    size_t step; /* of columns only: 1 for neighbours, 0 to repeat one */
} ls_cut_span;

/* Runs of a parameter's rows or columns. In a working matrix they follow one another, each padded. */
typedef struct {
    size_t count;
    ls_cut_span at[LS_MAX_SPANS];
} ls_spans;

/* Appends a run, and returns where it starts in the working matrix. */
size_t ls_spans_add(ls_spans *spans, size_t first, size_t length);
size_t ls_spans_width(const ls_spans *spans); /* padded */

static inline ls_spans ls_whole(size_t length) {
    return (ls_spans){1, {{0, length, 1}}};
}

/* A row-major block of the group's k-th parameter, and what to take from it. */
typedef struct {
    size_t parameter, offset, stride;
    double scale;
    const ls_spans *rows, *columns;
} ls_cut;

/* How a set of matrices is made. A zeroed one is empty. */
typedef struct {
    struct ls_tile_list *tiles;
    size_t size; /* of all the matrices, in elements */
} ls_packing;

/* One set of matrices so made. */
typedef struct {
    void *weights, *transposed;
    size_t derived;
} ls_packed;

ls_status ls_packing_add(ls_weights *weights, ls_packing *packing, ls_cut cut, ls_matrix *matrix);

/* Allocates a set that has no derived tensor. */
ls_status ls_packed_alloc(ls_weights *weights, const ls_packing *packing, ls_packed *packed);

/* Allocates a set, and adds its derived tensor to the open group. */
ls_status ls_packed_create(ls_weights *weights, const ls_packing *packing, const char *name,
                           ls_packed *packed);

void ls_pack(const ls_kernels *kernels, const ls_packing *packing, const void *const *values,
             const ls_packed *packed);

static inline size_t ls_packed_bytes(const ls_kernels *kernels, const ls_packing *packing) {
    return 2 * packing->size * kernels->element_size;
}

void ls_packed_carry(const ls_kernels *kernels, const ls_packing *packing, const ls_packed *packed,
                     ls_carrier *carrier);

/* Writes the entries that the matrices were cut from, and leaves the others. */
void ls_unpack(const ls_kernels *kernels, const ls_packing *packing, const void *gradient,
               void *const *gradients);

/* The usual case: one set, from parameters that serve nothing else. */
typedef struct {
    const ls_kernels *kernels;
    ls_packing packing;
    ls_packed packed;
    size_t parameter_count;
    ls_model_tensor parameters[LS_MAX_GROUP_PARAMETERS];
} ls_linear;

/* Takes a declared tensor as the next parameter, and cuts a matrix from it. */
ls_status ls_linear_add_cut(ls_weights *weights, ls_linear *linear, ls_model_tensor tensor, ls_cut cut,
                            ls_matrix *matrix);

/* Declares the next parameter, in the model's precision. */
ls_status ls_linear_add_parameter(ls_weights *weights, ls_linear *linear, ls_tensor_request request);

/* Once all is added: makes it a weight group, which these two serve. */
ls_status ls_linear_finish(ls_weights *weights, ls_linear *linear);
void ls_linear_prepare(void *linear, const void *const *values);
void ls_linear_pullback(void *linear, const void *const *values, const void *const *derived,
                        void *const *gradients);

#endif
