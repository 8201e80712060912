/* Working matrices cut from parameters: scaled, padded, and without any rows or columns that are unused. */
#ifndef LS_POTENTIAL_WEIGHTS_LINEAR_H
#define LS_POTENTIAL_WEIGHTS_LINEAR_H

#include "potential/program/net.h"
#include "potential/weights/weights.h"

enum { LS_MAX_SPANS = 130 }; /* a layer's paths: 65 triples of degrees, for either parity of the input */

typedef struct {
    uint32_t first, length;
    uint32_t step; /* of columns only: 1 for neighbours, 0 to repeat one */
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
    ls_tile_list *tiles;
    size_t size; /* of all the matrices, in elements */
} ls_packing;

ls_status ls_packing_add(ls_weights *weights, ls_packing *packing, ls_cut cut, ls_matrix *matrix);

/* Allocates a set for each of `keys`, which have no derived tensors. */
ls_status ls_packed_alloc(ls_weights *weights, const ls_packing *packing, size_t keys, ls_packed *packed);

/* The same, and adds a derived tensor for each key to the open group. They are called NAME0, NAME1 and so on.
 * `name` is in the pool; NULL means that making it failed. */
ls_status ls_packed_create(ls_weights *weights, const ls_packing *packing, size_t keys, const char *name,
                           ls_packed *packed);

/* The sets from one key on. */
ls_packed ls_packed_from_key(ls_packed packed, size_t key);

/* Cuts the matrices from `source`, for each of `keys`. */
ls_call ls_packing_call(const ls_packing *packing, size_t keys, ls_operand source, ls_packed packed);

/* The reverse. It writes the entries of `target` that the matrices were cut from, and leaves the others. */
ls_call ls_unpacking_call(const ls_packing *packing, size_t keys, ls_operand gradient, ls_operand target);

/* The usual case: one set, cut from the first parameters of a group. */
typedef struct {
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

/* Once all is added: makes it a weight group, which may have `extra` parameters after those that are cut. */
ls_status ls_linear_finish(ls_weights *weights, ls_linear *linear, size_t extra);

#endif
