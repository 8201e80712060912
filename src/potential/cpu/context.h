/* Where the operands of the CPU's calls lie, for one block of a frame, one run of a curve, or one weight
 * group. */
#ifndef LS_POTENTIAL_CPU_CONTEXT_H
#define LS_POTENTIAL_CPU_CONTEXT_H

#include "potential/cpu/gradients.h"
#include "potential/cpu/kernels/kernels.h"
#include "potential/cpu/placement.h"
#include "potential/geometry/graph.h"
#include "potential/radial/table.h"

/* What all of a model's calls share. */
typedef struct {
    const ls_weights *weights;
    ls_kernels kernels;
    ls_grids *grids;
} ls_cpu;

typedef struct {
    char *base;
    size_t rows, first; /* all of them, and the block's first */
} ls_bank;

/* A block's rows, by rising key and then rising row. They are sorted when a call first needs them. */
typedef struct {
    int32_t *keys, *order;
    bool is_sorted;
} ls_key_order;

/* A call numbers the rows that it is given from 0. A user leaves zero what it does not need. */
typedef struct {
    const ls_cpu *cpu;
    const ls_placement *placement;
    ls_bank banks[LS_BANKS];
    size_t rows[LS_ROW_SPACES];
    const ls_gradients *terms;

    /* A block. */
    const ls_graph *graph;
    size_t first_atom, first_edge;
    ls_key_order by_key[LS_KEYS];

    /* A curve. Its points are some `pairs` of the graph, or else are all of one pair of types. */
    const double *lengths;
    const ls_graph_pair *pairs;
    size_t receiver_type, sender_type;

    /* A group. */
    const void *const *parameters, *const *sums;
    void *const *gradients;
    const bool *wanted_keys;    /* or NULL for all */
    bool shares;                /* whether the caller's team may help with its calls */
    struct ls_folding *folding; /* if it has a self-connection */
} ls_call_context;

/* The type of an atom of a block, or that at one end of a curve's point. */
static inline size_t ls_type_at(const ls_call_context *context, ls_keying key, size_t row) {
    if (key == LS_BY_TYPE) return (size_t)context->graph->system.types[context->first_atom + row];
    if (context->pairs) return ls_pair_type(context->graph, &context->pairs[row], key);
    return key == LS_BY_SENDER ? context->sender_type : context->receiver_type;
}

/* Where a temporary array starts. ls_block_array() gives the block's first row in it. */
static inline char *ls_whole_array(const ls_call_context *context, size_t array) {
    const ls_place *place = &context->placement->places[array];
    const ls_bank *bank = &context->banks[place->bank];
    return bank->base + bank->rows * place->before;
}

static inline char *ls_block_array(const ls_call_context *context, size_t array) {
    const ls_place *place = &context->placement->places[array];
    return ls_whole_array(context, array) + context->banks[place->bank].first * place->row_bytes;
}

/* NULL if the operand is absent. */
static inline void *ls_operand_data(const ls_call_context *context, const ls_operand *operand, size_t key) {
    switch (operand->storage) {
    case LS_TEMPORARY: return ls_block_array(context, operand->index);
    case LS_WORKING: return context->cpu->weights->working[operand->index].values;
    case LS_TERM: return ls_gradient_of(context->terms, operand->index + key);
    case LS_PARAMETER: return (void *)context->parameters[operand->index];
    case LS_GRADIENT: return context->gradients[operand->index];
    case LS_SUM: return (void *)context->sums[operand->index + key];
    default: return NULL;
    }
}

static inline ls_view ls_view_of(const ls_call_context *context, const ls_operand *operand, size_t key) {
    return (ls_view){ls_operand_data(context, operand, key), operand->offset + key * operand->key_stride,
                     operand->row_stride, operand->component_stride};
}

static inline ls_dtype ls_operand_dtype(const ls_call_context *context, const ls_operand *operand) {
    return operand->is_double ? LS_F64 : context->cpu->kernels.dtype;
}

/* Its first element, or NULL. */
static inline void *ls_operand_start(const ls_call_context *context, const ls_operand *operand, size_t key) {
    const ls_view view = ls_view_of(context, operand, key);
    const size_t element_size = operand->is_double ? sizeof(double) : context->cpu->kernels.element_size;
    return view.data ? (char *)view.data + view.offset * element_size : NULL;
}

/* If the key is not wanted now, or its sum is missing. */
static inline bool ls_key_is_skipped(const ls_call_context *context, const ls_call *call, size_t key) {
    return (context->wanted_keys && !context->wanted_keys[key]) ||
           (call->in[0].storage == LS_SUM && !ls_operand_data(context, &call->in[0], key));
}

/* For a curve at x[count]. `scratch` has `count` times the placement's LS_BLOCK_BANK bytes. */
static inline ls_call_context ls_curve_context(const ls_cpu *cpu, const ls_placement *placement,
                                               void *scratch, const double *x, size_t count,
                                               void *const output[LS_PASSES]) {
    ls_call_context context = {cpu, placement, .rows = {[LS_POINTS] = count}, .lengths = x};
    context.banks[LS_BLOCK_BANK] = (ls_bank){.base = scratch, .rows = count};
    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        context.banks[LS_FIRST_GIVEN_BANK + LS_OUTPUT + pass].base = output[pass];
    return context;
}

#endif
