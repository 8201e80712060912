#include "engine/strategy/layout.h"

#include <string.h>

enum {
    SPAN_ELEMENTS = LS_SPAN_BLOCKS * LS_BLOCK,
    DERIVED_DISCOUNT = 8, /* this many derived elements load an owner as much as one of a parameter */
    RING_BUCKETS = 3,     /* one being summed and one being filled, wherever the ring wraps */
};

typedef struct {
    size_t cluster, elements;
} weighed_cluster;

typedef struct {
    ls_layout *layout;
    const ls_tensor_traits *traits;
    size_t *owners;   /* [tensors], by cluster */
    size_t *loads[2]; /* [ranks]: elements that are trained, and that are frozen */
    size_t span_count;
} dealing;

static int heaviest_first(const void *left, const void *right) {
    const weighed_cluster *a = left, *b = right;
    if (a->elements != b->elements) return a->elements > b->elements ? -1 : 1;
    return (a->cluster > b->cluster) - (a->cluster < b->cluster);
}

/* Gives each cluster, from the heaviest down, to the rank with the least load. clusters[tensors] is
 * scratch. */
static void deal_clusters(const dealing *deal, weighed_cluster *clusters) {
    const ls_layout *layout = deal->layout;
    size_t *loads = deal->loads[false];
    for (size_t t = 0; t < layout->tensor_count; t++) {
        const ls_tensor_traits *traits = &deal->traits[t];
        clusters[t].cluster = t;
        if (traits->cluster != LS_NONE && !traits->absent)
            clusters[traits->cluster].elements +=
                traits->frozen
                    ? 1
                    : ls_divide_up(layout->tensors[t].count, traits->derived ? DERIVED_DISCOUNT : 1);
    }

    qsort(clusters, layout->tensor_count, sizeof *clusters, heaviest_first);
    for (size_t c = 0; c < layout->tensor_count && clusters[c].elements > 0; c++) {
        size_t lightest = 0;
        for (size_t r = 1; r < layout->ranks; r++)
            if (loads[r] < loads[lightest]) lightest = r;
        loads[lightest] += clusters[c].elements;
        deal->owners[clusters[c].cluster] = lightest;
    }
}

static void give(dealing *deal, size_t tensor, size_t first, size_t count, size_t owner) {
    ls_layout *layout = deal->layout;
    for (size_t at = 0; at < count; at += SPAN_ELEMENTS)
        layout->spans[deal->span_count++] =
            (ls_span){tensor, first + at, ls_min_size(SPAN_ELEMENTS, count - at), owner};

    if (owner != layout->rank) return;
    layout->places[tensor].owned_first = first;
    layout->places[tensor].owned_count = count;
}

/* The lowest load such that filling every rank up to it makes room for `count` more elements. */
static size_t water_level(const size_t *loads, size_t ranks, size_t count) {
    size_t low = 0, high = loads[0] + count;
    while (low < high) {
        const size_t level = low + (high - low) / 2;
        size_t room = 0;
        for (size_t r = 0; r < ranks; r++)
            room += level > loads[r] ? level - loads[r] : 0;
        if (room >= count)
            high = level;
        else
            low = level + 1;
    }
    return low;
}

/* Cuts a tensor at block edges so as to even out the loads. */
static void cut_tensor(dealing *deal, size_t tensor) {
    const size_t count = deal->layout->tensors[tensor].count, ranks = deal->layout->ranks;
    size_t *loads = deal->loads[deal->traits[tensor].frozen];
    const size_t level = water_level(loads, ranks, count);
    for (size_t r = 0, first = 0; r < ranks && first < count; r++) {
        if (loads[r] >= level) continue;
        const size_t share = ls_min_size(ls_round_up(level - loads[r], LS_BLOCK), count - first);
        give(deal, tensor, first, share, r);
        loads[r] += share;
        first += share;
    }
}

static ls_status choose_owners(ls_layout *layout, const ls_tensor_traits *traits, ls_pool *pool) {
    dealing deal = {.layout = layout, .traits = traits};
    weighed_cluster *clusters;
    size_t most_spans = 0;
    for (size_t t = 0; t < layout->tensor_count; t++) {
        const size_t count = layout->tensors[t].count;
        most_spans += count / SPAN_ELEMENTS + ls_min_size(layout->ranks, ls_divide_up(count, LS_BLOCK));
    }

    LS_CHECK(LS_POOL_ALLOC(pool, layout->spans, most_spans));
    LS_CHECK(LS_POOL_ALLOC(pool, clusters, layout->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, deal.owners, layout->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, deal.loads[false], layout->ranks));
    LS_CHECK(LS_POOL_ALLOC(pool, deal.loads[true], layout->ranks));

    deal_clusters(&deal, clusters);
    for (size_t t = 0; t < layout->tensor_count; t++) {
        if (!traits[t].absent && traits[t].cluster == LS_NONE) cut_tensor(&deal, t);
        if (!traits[t].absent && traits[t].cluster != LS_NONE)
            give(&deal, t, 0, layout->tensors[t].count, deal.owners[traits[t].cluster]);
        layout->places[t + 1].first_span = deal.span_count;
    }
    return LS_OK;
}

size_t ls_layout_sole_owner(const ls_layout *layout, size_t tensor) {
    const size_t first = layout->places[tensor].first_span, end = layout->places[tensor + 1].first_span;
    return first < end && layout->spans[first].owner == layout->spans[end - 1].owner
               ? layout->spans[first].owner
               : LS_NONE;
}

size_t ls_layout_bytes(const ls_layout *layout, size_t tensor) {
    if (layout->places[tensor].first_span == layout->places[tensor + 1].first_span) return 0;
    const ls_sum_tensor *declared = &layout->tensors[tensor];
    return ls_round_up(declared->count * ls_dtype_size(declared->dtype), LS_ALIGNMENT);
}

/* Fills the buckets from the last tensor to the first, which is the order in which backward finishes them. */
static void fill_buckets(ls_layout *layout, const ls_tensor_traits *traits,
                         const ls_strategy_options *strategy) {
    const bool in_bytes = strategy->placement == LS_REPLICATED;
    const size_t limit = in_bytes ? strategy->bucket_bytes : strategy->reduce_buffer_size;
    ls_bucket *bucket = layout->buckets;
    *bucket = (ls_bucket){.first = layout->tensor_count, .end = layout->tensor_count};

    for (size_t t = layout->tensor_count, held = 0; t-- > 0;) {
        const ls_sum_tensor *tensor = &layout->tensors[t];
        const size_t size =
            traits[t].absent ? 0 : tensor->count * (in_bytes ? ls_dtype_size(tensor->dtype) : 1);
        const bool joins = limit == 0 && held > 0 && traits[t].grouped && traits[t + 1].grouped;
        if (strategy->overlap && held > 0 && size > 0 && held + size > limit && !joins) {
            *++bucket = (ls_bucket){.end = t + 1};
            held = 0;
        }

        held += size;
        bucket->first = t;
        layout->places[t].bucket = (size_t)(bucket - layout->buckets);
    }

    layout->bucket_count = (size_t)(bucket - layout->buckets) + 1;
}

static size_t bucket_bytes(const ls_layout *layout, const ls_bucket *bucket) {
    size_t bytes = 0;
    for (size_t t = bucket->first; t < bucket->end; t++)
        bytes += ls_layout_bytes(layout, t);
    return bytes;
}

/* Each bucket follows the one before in the ring, or wraps to its start, so neighbours never overlap. */
static void place_in_ring(ls_layout *layout) {
    for (size_t b = 0; b < layout->bucket_count; b++)
        layout->largest_bucket =
            ls_max_size(layout->largest_bucket, bucket_bytes(layout, &layout->buckets[b]));

    /* A lap is one pass through the ring. `lap` is the first bucket of this lap, and `reused` the first
     * bucket of the lap before that has not been overwritten yet. */
    size_t at = 0, lap = 0, reused = 0;
    for (size_t b = 0; b < layout->bucket_count; b++) {
        ls_bucket *bucket = &layout->buckets[b];
        if (at + bucket_bytes(layout, bucket) > RING_BUCKETS * layout->largest_bucket) {
            at = 0;
            reused = lap;
            lap = b;
        }

        for (size_t t = bucket->first; t < bucket->end; t++) {
            layout->places[t].ring_offset = at;
            at += ls_layout_bytes(layout, t);
        }

        while (reused < lap && layout->places[layout->buckets[reused].first].ring_offset < at)
            reused++;
        bucket->reuses = reused;
        layout->ring_bytes = ls_max_size(layout->ring_bytes, at);
    }
}

ls_status ls_layout_make(ls_layout *layout, const ls_tensor_traits *traits,
                         const ls_strategy_options *strategy, ls_pool *pool) {
    LS_CHECK(LS_POOL_ALLOC(pool, layout->places, layout->tensor_count + 1));
    LS_CHECK(LS_POOL_ALLOC(pool, layout->buckets, layout->tensor_count + 1));
    LS_CHECK(choose_owners(layout, traits, pool));
    fill_buckets(layout, traits, strategy);
    place_in_ring(layout);
    return LS_OK;
}

void ls_layout_arrange(const ls_layout *layout, size_t first_span, size_t end_span, size_t *offsets,
                       size_t *starts) {
    memset(starts, 0, (layout->ranks + 1) * sizeof *starts);
    for (size_t s = first_span; s < end_span; s++) {
        size_t *held = &starts[layout->spans[s].owner + 1];
        const size_t size = ls_round_up(offsets[s], sizeof(int64_t));
        offsets[s] = *held;
        *held += size;
    }

    for (size_t r = 0; r < layout->ranks; r++)
        starts[r + 1] += starts[r];
    for (size_t s = first_span; s < end_span; s++)
        offsets[s] += starts[layout->spans[s].owner];
}
