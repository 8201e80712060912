/* Which tensors share a bucket, and which rank sums each of their elements. Every rank finds the same. */
#ifndef LS_ENGINE_STRATEGY_LAYOUT_H
#define LS_ENGINE_STRATEGY_LAYOUT_H

#include "base/memory.h"
#include "engine/sum/sum.h"
#include "lockstep/strategy.h"

#define LS_NONE SIZE_MAX
#define LS_MOST_ELEMENTS ((size_t)1 << 40) /* in a tensor, so that no count of bytes overflows */

typedef struct {
    bool absent;  /* it belongs to another stage */
    bool frozen;  /* for now, so it does not count in its owner's load */
    bool grouped; /* it is used only with the rest of its group, so it gains nothing by travelling alone */
    bool derived; /* it has no state to update, and often no term */
    /* Tensors with the same cluster stay whole, at one owner. A cluster is named by one of its tensors. It
     * is LS_NONE for a tensor that may be cut. */
    size_t cluster;
} ls_tensor_traits;

enum { LS_SPAN_BLOCKS = 32 };

/* Up to that many blocks of one owner. An owner's spans of a tensor lie end to end. */
typedef struct {
    size_t tensor, first, count, owner;
} ls_span;

/* The tensors from `first` up to `end`. */
typedef struct {
    size_t first, end;
    size_t reuses; /* its place in the ring is free once this many buckets have been summed */
} ls_bucket;

typedef struct {
    size_t bucket;
    size_t ring_offset;
    size_t first_span;
    size_t owned_first, owned_count; /* this rank's elements */
} ls_tensor_place;

typedef struct {
    const ls_sum_tensor *tensors;
    size_t tensor_count;
    size_t rank, ranks; /* among the owners */

    ls_tensor_place *places; /* [tensor_count + 1], so that each has an end to its spans */
    ls_span *spans;          /* in tensor order */
    ls_bucket *buckets; /* in the order that they leave: the last tensors first. There is at least one. */
    size_t bucket_count;
    size_t ring_bytes;
    size_t largest_bucket; /* in bytes */
} ls_layout;

/* Completes a layout whose first four fields are set. */
ls_status ls_layout_make(ls_layout *layout, const ls_tensor_traits *traits,
                         const ls_strategy_options *strategy, ls_pool *pool);

/* The room for a tensor in a bucket: none if it is absent, and else its size, aligned. */
size_t ls_layout_bytes(const ls_layout *layout, size_t tensor);

/* Lays spans end to end, sorted by owner. On entry offsets[first_span, end_span) has their sizes, and on
 * return their offsets. starts[ranks + 1] receives where each owner's spans begin. */
void ls_layout_arrange(const ls_layout *layout, size_t first_span, size_t end_span, size_t *offsets,
                       size_t *starts);

/* The rank that owns all of a tensor, or LS_NONE. */
size_t ls_layout_sole_owner(const ls_layout *layout, size_t tensor);

#endif
