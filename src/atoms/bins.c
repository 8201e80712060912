/* Coordinates are rounded down to whole ticks, of which a bin's side has 2^14, and are compared modulo
 * 2^32, several at a time. The rounding can only let too many points through, so it never changes the
 * pairs. */
#include "atoms/bins.h"

#include <string.h>

#include "base/memory.h"

enum {
    FEW_POINTS = 1024, /* up to here, trying every pair is quicker than binning */
    FEW_NEAR = 128,    /* and up to here, ranking is quicker than qsort() */
    TICK_BITS = 14,
    REACH_TICKS = (1 << TICK_BITS) + 2, /* rounding down adds less than sqrt(3) to a distance */
    LANES = 4,
    MASK_SLOTS = 32, /* the bits of a mask */
};

/* The table's columns. ROW tells apart the nine rows of bins around a bin, which may share buckets. */
enum { X, Y, Z, INDEX, ROW, COLUMNS };

typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));
typedef float floats __attribute__((vector_size(4 * LANES)));

typedef struct {
    uint32_t ticks[3], bin[3]; /* both modulo 2^32 */
} place;

static inline place place_of(const ls_points *points, size_t index) {
    const double per_length = (1 << TICK_BITS) / points->reach;
    place at;
    for (int c = 0; c < 3; c++) {
        const double along = points->items[index].position[c] * per_length;
        const int64_t truncated = (int64_t)along;
        const uint64_t ticks = (uint64_t)(truncated - (along < (double)truncated));
        at.ticks[c] = (uint32_t)ticks;
        at.bin[c] = (uint32_t)(ticks >> TICK_BITS);
    }
    return at;
}

static inline uint32_t row_of(uint32_t y, uint32_t z) {
    return y << 16 | (z & 0xffff);
}

/* Bins along x get consecutive buckets, so that three of them are searched as one run. */
static inline uint32_t bucket_of(const ls_bins *bins, uint32_t x, uint32_t y, uint32_t z) {
    const uint64_t row = y * 0xc13fa9a902a6328fU + z * 0x91e10da5c79e7b1dU;
    return ((uint32_t)((row >> 32) * bins->bucket_count >> 32) + x) & (bins->bucket_count - 1);
}

/* A column is padded, so that a mask may start at any point. */
static inline uint32_t *column(const ls_bins *bins, size_t which) {
    return bins->table + which * (bins->points->count + MASK_SLOTS);
}

static inline void store(ls_bins *bins, size_t slot, size_t index, const place *at, uint32_t row) {
    const uint32_t entry[COLUMNS] = {at->ticks[0], at->ticks[1], at->ticks[2], (uint32_t)index, row};
    for (size_t which = 0; which < COLUMNS; which++)
        column(bins, which)[slot] = entry[which];
}

/* A counting sort. A bucket's count goes two places after its start, so that after the running sum
 * starts[b + 1] is where its next point goes. Once all are stored, that has become the start of the next
 * bucket. */
static ls_status sort_into_buckets(ls_bins *bins) {
    const ls_points *points = bins->points;
    for (bins->bucket_count = 4; bins->bucket_count < points->count && bins->bucket_count < 1U << 31;)
        bins->bucket_count *= 2;

    const size_t start_count = (size_t)bins->bucket_count + 2;
    LS_CHECK(LS_RESERVE(bins->starts, bins->start_capacity, start_count));
    memset(bins->starts, 0, start_count * sizeof *bins->starts);

    for (size_t index = 0; index < points->count; index++) {
        const place at = place_of(points, index);
        bins->starts[(size_t)bucket_of(bins, at.bin[0], at.bin[1], at.bin[2]) + 2]++;
    }
    for (size_t bucket = 0; bucket < bins->bucket_count; bucket++)
        bins->starts[bucket + 2] += bins->starts[bucket + 1];

    for (size_t index = 0; index < points->count; index++) {
        const place at = place_of(points, index);
        const size_t slot = bins->starts[(size_t)bucket_of(bins, at.bin[0], at.bin[1], at.bin[2]) + 1]++;
        store(bins, slot, index, &at, row_of(at.bin[1], at.bin[2]));
    }
    return LS_OK;
}

ls_status ls_bins_fill(ls_bins *bins, const ls_points *points) {
    bins->points = points;
    bins->bucket_count = 0;
    LS_CHECK(LS_RESERVE(bins->table, bins->table_capacity, COLUMNS * (points->count + MASK_SLOTS)));
    for (size_t which = 0; which < COLUMNS; which++)
        memset(column(bins, which) + points->count, 0, MASK_SLOTS * sizeof *bins->table);

    if (points->count > FEW_POINTS) return sort_into_buckets(bins);
    for (size_t index = 0; index < points->count; index++) {
        const place at = place_of(points, index);
        store(bins, index, index, &at, 0);
    }
    return LS_OK;
}

static inline words load(const ls_bins *bins, size_t which, size_t slot) {
    words loaded;
    memcpy(&loaded, column(bins, which) + slot, sizeof loaded);
    return loaded;
}

/* A bit for each of the slots from `first` on, set if it is within reach and its index is above `centre`. */
static inline uint32_t near_mask(const ls_bins *bins, size_t first, const place *at, uint32_t centre) {
    words mask = {0}, bits = {1, 2, 4, 8};
    for (size_t slot = first; slot < first + MASK_SLOTS; slot += LANES, bits <<= LANES) {
        floats square = {0};
        for (size_t c = X; c <= Z; c++) {
            const floats along =
                __builtin_convertvector((integers)(load(bins, c, slot) - at->ticks[c]), floats);
            square += along * along;
        }
        mask |=
            bits & (words)((square < (float)REACH_TICKS * REACH_TICKS) & (load(bins, INDEX, slot) > centre));
    }
    return mask[0] | mask[1] | mask[2] | mask[3];
}

/* Writes the indices of the near points of `row` in the slots from `first` to `end`, and returns how many. */
static inline size_t search_run(const ls_bins *bins, size_t first, size_t end, const place *at,
                                uint32_t centre, uint32_t row, uint32_t *restrict near) {
    size_t count = 0;
    for (; first < end; first += MASK_SLOTS) {
        uint32_t mask = near_mask(bins, first, at, centre);
        if (end - first < MASK_SLOTS) mask &= (1U << (end - first)) - 1;
        for (; mask; mask &= mask - 1) {
            const size_t slot = first + (size_t)__builtin_ctz(mask);
            near[count] = column(bins, INDEX)[slot];
            count += column(bins, ROW)[slot] == row;
        }
    }
    return count;
}

/* Searches the 27 bins around a point, as nine rows of three. A row is two runs if it wraps round the
 * table. */
static size_t search_around(const ls_bins *bins, const place *at, uint32_t centre, uint32_t *near) {
    size_t count = 0;
    for (uint32_t k = 0; k < 9; k++) {
        const uint32_t y = at->bin[1] + k % 3 - 1, z = at->bin[2] + k / 3 - 1;
        for (uint32_t x = 0, run; x < 3; x += run) {
            const uint32_t bucket = bucket_of(bins, at->bin[0] + x - 1, y, z);
            run = (uint32_t)ls_min_size(3 - x, bins->bucket_count - bucket);
            count += search_run(bins, bins->starts[bucket], bins->starts[bucket + run], at, centre,
                                row_of(y, z), near + count);
        }
    }
    return count;
}

static int compare_indices(const void *a, const void *b) {
    const uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    return (one > other) - (one < other);
}

/* Since the indices differ, each one's place is the number of those below it, which is counted without a
 * branch. */
static void sort_indices(uint32_t *indices, size_t count) {
    if (count > FEW_NEAR) {
        qsort(indices, count, sizeof *indices, compare_indices);
        return;
    }

    uint32_t copy[FEW_NEAR + LANES];
    const size_t padded = ls_round_up(count, LANES);
    memset(copy + count, 0xff, LANES * sizeof *copy);
    memcpy(copy, indices, count * sizeof *copy);

    for (size_t n = 0; n < count; n++) {
        uint32_t rank = 0;
        for (size_t m = 0; m < padded; m++)
            rank += copy[m] < copy[n];
        indices[rank] = copy[n];
    }
}

size_t ls_bins_search(const ls_bins *bins, uint32_t centre, uint32_t *near) {
    const place at = place_of(bins->points, centre);
    if (!bins->bucket_count) return search_run(bins, centre + 1, bins->points->count, &at, centre, 0, near);

    const size_t count = search_around(bins, &at, centre, near);
    sort_indices(near, count);
    return count;
}

void ls_bins_release(ls_bins *bins) {
    free(bins->table);
    free(bins->starts);
    *bins = (ls_bins){0};
}
