/* The constant tensors that another program's model holds beside its parameters, as a network lists them. */
#ifndef LS_POTENTIAL_NETWORKS_BUFFER_LIST_H
#define LS_POTENTIAL_NETWORKS_BUFFER_LIST_H

#include "base/memory.h"
#include "base/safetensors.h"
#include "potential/spec.h"

enum { LS_MOST_BUFFERS_OF_LAYER = 10 + LS_MAX_L * LS_MAX_L * LS_MAX_L };

typedef struct ls_buffer_list {
    ls_pool *pool;
    const ls_model_spec *spec;
    char module[64]; /* the start of the names that are added */
    ls_named_array *arrays, *last;
    size_t count;
} ls_buffer_list;

/* Zeros, or ones, as `last`. */
ls_status ls_buffers_add(ls_buffer_list *l, const char *name, ls_dtype dtype, size_t rank,
                         const size_t *shape);
ls_status ls_buffers_add_ones(ls_buffer_list *l, const char *name, size_t count);

void ls_buffers_set(const ls_buffer_list *l, size_t index, double value);

/* last[first + a * strides[0] + b * strides[1] + k] = scale * sqrt(2 l3 + 1) * w3j[a, b, k] */
void ls_buffers_set_coupling(const ls_buffer_list *l, const ls_coupling *coupling, size_t l2, double scale,
                             size_t first, const size_t strides[2]);

#endif
