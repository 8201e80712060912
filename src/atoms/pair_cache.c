#include "atoms/pair_cache.h"

#include <stdatomic.h>

#include "base/memory.h"

/* A kept list is a count, and then its pairs. */
typedef union {
    uint64_t count;
    struct {
        uint16_t first, second;
        int8_t shift[3];
    };
} slot;

struct ls_pair_cache {
    double cutoff;
    _Atomic(const slot *) *lists; /* [frames], NULL for one that is not kept; or NULL if none can be */
    slot *slots;
    size_t capacity;
    atomic_size_t used;
};

ls_status ls_pair_cache_create(size_t frame_count, double cutoff, size_t budget, ls_pair_cache **out) {
    ls_pair_cache *cache;
    *out = NULL;
    LS_CHECK(LS_ALLOC(cache, 1));
    *out = cache;
    cache->cutoff = cutoff;

    const size_t index_bytes = frame_count * sizeof *cache->lists;
    if (budget <= index_bytes) return LS_OK;

    /* If the system will not lend the budget, the lists are found each time. */
    cache->capacity = (budget - index_bytes) / sizeof(slot);
    cache->slots = ls_alloc(cache->capacity, sizeof(slot));
    if (cache->slots) cache->lists = ls_alloc(frame_count, sizeof *cache->lists);
    return LS_OK;
}

void ls_pair_cache_destroy(ls_pair_cache *cache) {
    if (!cache) return;
    free((void *)cache->lists);
    free(cache->slots);
    free(cache);
}

static bool fits_slots(const ls_frame *frame, const ls_neighbours *list) {
    for (size_t n = 0; n < list->count; n++)
        for (int k = 0; k < 3; k++)
            if (abs(list->pairs[n].shift[k]) > INT8_MAX) return false;
    return frame->atom_count <= UINT16_MAX;
}

static void keep(ls_pair_cache *cache, size_t number, const ls_frame *frame, const ls_neighbours *list) {
    /* Threads claim their slots without a lock, and publish a list only once it is whole. */
    size_t start = atomic_load(&cache->used);
    do {
        if (list->count >= cache->capacity - start || !fits_slots(frame, list)) return;
    } while (!atomic_compare_exchange_weak(&cache->used, &start, start + 1 + list->count));

    slot *kept = cache->slots + start;
    kept->count = list->count;
    for (size_t n = 0; n < list->count; n++) {
        const ls_pair *pair = &list->pairs[n];
        kept[1 + n] =
            (slot){.first = (uint16_t)pair->first,
                   .second = (uint16_t)pair->second,
                   .shift = {(int8_t)pair->shift[0], (int8_t)pair->shift[1], (int8_t)pair->shift[2]}};
    }
    atomic_store(&cache->lists[number], kept);
}

static ls_status restore(const slot *kept, const ls_frame *frame, ls_neighbours *list) {
    LS_CHECK(LS_RESERVE(list->pairs, list->capacity, kept->count));
    list->count = kept->count;
    for (size_t n = 0; n < list->count; n++) {
        const slot s = kept[1 + n];
        list->pairs[n] =
            (ls_pair){.first = s.first, .second = s.second, .shift = {s.shift[0], s.shift[1], s.shift[2]}};
        ls_pair_set_vector(&list->pairs[n], frame);
    }
    return LS_OK;
}

ls_status ls_pair_cache_find(ls_pair_cache *cache, size_t number, const ls_frame *frame,
                             ls_neighbours *list) {
    const slot *kept = cache->lists ? atomic_load(&cache->lists[number]) : NULL;
    if (kept) return restore(kept, frame, list);

    LS_CHECK(ls_neighbours_find(list, frame, cache->cutoff));
    if (cache->lists) keep(cache, number, frame, list);
    return LS_OK;
}
