/* What the generated contractions and path_template.h are written in. */
#ifndef LS_POTENTIAL_KERNELS_PATH_SUPPORT_H
#define LS_POTENTIAL_KERNELS_PATH_SUPPORT_H

#include "base/formula.h"
#include "potential/cpu/kernels/paths.h"

#define IS_LOW(l1, l2, l3) ((l1) <= LS_LOW_DEGREE && (l2) <= LS_LOW_DEGREE && (l3) <= LS_LOW_DEGREE)

#ifdef LOOPED
#define UNROLL
#define PATH(name) name
#else
#define UNROLL LS_UNROLL
#define PATH(name) OF_PATH(name, L1, L2, L3)
#define add_coupled PATH(unrolled_coupled)
#define add_transposed PATH(unrolled_transposed)
#define add_harmonic_adjoint PATH(unrolled_harmonic_adjoint)
#endif

#include "potential/formulas/components.h"

#define ENTRY(l1, l2, l3)                                                                                    \
    [l1][l2][l3] = {[LS_VALUE] = OF_PATH(value, l1, l2, l3),                                                 \
                    [LS_ADJOINT] = OF_PATH(adjoint, l1, l2, l3),                                             \
                    [LS_TANGENT] = OF_PATH(tangent, l1, l2, l3),                                             \
                    [LS_SECOND] = OF_PATH(second, l1, l2, l3)}

/* A layer's arrays, moved on to one vector of a path's channels. Being local, these can stay in registers,
 * where the caller's structs would be read again after each store. */
typedef struct {
    ls_real *node[LS_PASSES], *message[LS_PASSES], *radial[LS_PASSES], *lanes;
    const ls_real *slots[LS_PASSES], *length_tangent;
    size_t node_step, message_step; /* between components */
} channels;

/* The arrays of passes that have not run may be NULL, and C allows no arithmetic on that pointer. */
LS_INLINE ls_real *moved(void *array, size_t offset) {
    return (ls_real *)((uintptr_t)array + offset * sizeof(ls_real)); // NOLINT(performance-no-int-to-ptr)
}

LS_INLINE channels channels_at(const ls_convolution *layer, const ls_path *path, size_t c) {
    channels at = {
        .lanes = moved(layer->lanes, c % LS_LANES),
        .length_tangent = layer->slots[LS_TANGENT],
        .node_step = path->shape.width,
        .message_step = path->shape.message_component_stride,
    };
    LS_UNROLL for (size_t pass = 0; pass < LS_PASSES; pass++) {
        at.node[pass] = moved(layer->node[pass], path->shape.node_offset + c);
        at.message[pass] = moved(layer->message[pass], path->shape.message_offset + c);
        at.radial[pass] = moved(layer->radial[pass], path->shape.radial_offset + c);
        at.slots[pass] = moved(layer->slots[pass], path->slot_offset);
    }
    return at;
}

#define OWN_NODE(pass) (at.node[pass] + atom * layer->node_stride)
#define OWN_MESSAGE(pass) (at.message[pass] + atom * layer->message_stride)

#define EDGE const ls_path *path __attribute__((unused)), const channels *at, const ls_edge_offsets *edge
#define NODE(pass) (at->node[pass] + edge->other)
#define NODE_STEP at->node_step
#define MESSAGE(pass) (at->message[pass] + edge->other)
#define MESSAGE_STEP at->message_step
#define SLOTS(pass) (at->slots[pass] + edge->slots)
#define RADIAL(pass) take(at->radial[pass] + edge->radial)
#define LENGTH_TANGENT ls_splat(at->length_tangent[edge->slots])
#define SET_RADIAL(pass, value) ls_store(at->radial[pass] + edge->result, value)
#define ADD_TO_HARMONIC(b, x, y) add_to(at->lanes + edge->result + (size_t)(b)*LS_LANES, x, y)

/* *to += a b */
LS_INLINE void add_to(ls_real *to, ls_vec a, ls_vec b) {
    ls_store(to, ls_fma(a, b, ls_load(to)));
}

/* Edges lead to radial rows in no order that a processor can guess. So this prefetches the row's next panel,
 * which the next sweep over the edges wants. */
LS_INLINE ls_vec take(ls_real *from) {
    __builtin_prefetch(moved(from, LS_LANES));
    return ls_load_once(from);
}

#endif
