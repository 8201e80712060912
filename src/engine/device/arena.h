/* Where everything lies in the engine's one buffer. It is the same on all of a rank's devices. */
#ifndef LS_ENGINE_DEVICE_ARENA_H
#define LS_ENGINE_DEVICE_ARENA_H

#include "engine/device/tables.h"
#include "engine/optim/optimizer.h"
#include "engine/sum/sum.h"

enum { LS_TERMS_AT_ONCE = 1 << 16 }; /* a launch has room for this many, plus one more for each tensor */

/* What the engine has declared. */
typedef struct {
    const ls_sum_tensor *tensors;
    size_t tensor_count;
    const ls_optimizer *optimizer;
    size_t share_count, share_bytes; /* of the groups' gradients, each aligned */
} ls_arena_shape;

/* Where a tensor's exact sum lies. */
typedef struct {
    size_t sum, limbs, levels;
} ls_sum_places;

typedef struct {
    ls_arena_shape shape;
    ls_regions regions;
    size_t segment_count, blocks, tiles;

    char *head;                 /* the regions and the tables that never change */
    const ls_segment *segments; /* within it */
    size_t *in_plane;           /* [parameters] */
    ls_sum_places *sum_places;  /* [tensors] */
} ls_arena;

static inline size_t ls_tensor_blocks(const ls_sum_tensor *tensor) {
    return ls_divide_up(tensor->count, LS_BLOCK);
}

static inline size_t ls_tensor_aligned_bytes(const ls_sum_tensor *tensor) {
    return ls_round_up(tensor->count * ls_dtype_size(tensor->dtype), LS_ALIGNMENT);
}

static inline size_t ls_tensor_limb_bytes(const ls_sum_tensor *tensor) {
    return ls_tensor_blocks(tensor) * LS_LIMBS * LS_BLOCK * ls_dtype_size(tensor->dtype);
}

/* The longest list that ls_replica_measure() can get. */
static inline size_t ls_arena_most_sources(ls_arena_shape shape) {
    return 2 * shape.optimizer->parameter_count + 1 + shape.share_count;
}

/* The plane that holds a kind of state, or 0 if devices do not keep it. */
size_t ls_arena_plane(const ls_arena *arena, ls_state_kind kind);

size_t ls_arena_bytes(ls_arena_shape shape);

ls_status ls_arena_make(ls_arena *arena, ls_arena_shape shape, ls_pool *pool);

#endif
