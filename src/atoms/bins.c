#include "atoms/bins.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum {
    FEW_POINTS = 640, /* up to here, trying every pair is quicker than binning */
    FEW_NEAR = 128,   /* and up to here, ranking is quicker than qsort() */
};

typedef struct ls_binned_point {
    double position[3];
    uint32_t index;
    uint32_t row; /* tells apart the nine rows around a bin, which may share buckets */
} binned_point;

typedef struct {
    uint32_t x, y, z; /* modulo 2^32 */
} bin;

static inline bin bin_of(const ls_points *points, const double position[3]) {
    const double per_length = 1 / points->reach;
    uint32_t along[3];
    for (int c = 0; c < 3; c++)
        along[c] = (uint32_t)(int64_t)floor(position[c] * per_length);
    return (bin){along[0], along[1], along[2]};
}

static inline uint32_t row_of(bin at) {
    return at.y << 16 | (at.z & 0xffff);
}

/* Bins along x get consecutive buckets, so that three of them are searched as one run. */
static inline uint32_t bucket_of(const ls_bins *bins, bin at) {
    const uint64_t row = at.y * 0xc13fa9a902a6328fU + at.z * 0x91e10da5c79e7b1dU;
    return ((uint32_t)((row >> 32) * bins->bucket_count >> 32) + at.x) & (bins->bucket_count - 1);
}

ls_status ls_bins_fill(ls_bins *bins, const ls_points *points) {
    bins->points = points;
    bins->bucket_count = 0;
    if (points->count <= FEW_POINTS) return LS_OK;
    for (bins->bucket_count = 4; bins->bucket_count < points->count && bins->bucket_count < 1U << 31;)
        bins->bucket_count *= 2;
    const size_t start_count = (size_t)bins->bucket_count + 2;
    LS_CHECK(LS_RESERVE(bins->sorted, bins->sorted_capacity, points->count));
    LS_CHECK(LS_RESERVE(bins->starts, bins->start_capacity, start_count));
    memset(bins->starts, 0, start_count * sizeof *bins->starts);

    for (size_t p = 0; p < points->count; p++)
        bins->starts[(size_t)bucket_of(bins, bin_of(points, points->items[p].position)) + 2]++;
    for (size_t bucket = 0; bucket < bins->bucket_count; bucket++)
        bins->starts[bucket + 2] += bins->starts[bucket + 1];
    for (size_t p = 0; p < points->count; p++) {
        const double *position = points->items[p].position;
        const bin at = bin_of(points, position);
        bins->sorted[bins->starts[(size_t)bucket_of(bins, at) + 1]++] =
            (binned_point){{position[0], position[1], position[2]}, (uint32_t)p, row_of(at)};
    }
    return LS_OK;
}

static inline bool is_near(const double centre[3], const double other[3], double reach_squared) {
    const double x = other[0] - centre[0], y = other[1] - centre[1], z = other[2] - centre[2];
    return x * x + y * y + z * z < reach_squared;
}

/* Both searches write every candidate and count only the hits, since a branch would be unpredictable. */
static size_t search_all(const ls_points *points, uint32_t centre, uint32_t *restrict near) {
    const double reach_squared = points->reach * points->reach;
    size_t count = 0;
    for (uint32_t p = centre + 1; p < points->count; p++) {
        near[count] = p;
        count += is_near(points->items[centre].position, points->items[p].position, reach_squared);
    }
    return count;
}

static size_t search_around(const ls_bins *bins, uint32_t centre, uint32_t *restrict near) {
    const double *position = bins->points->items[centre].position;
    const double reach_squared = bins->points->reach * bins->points->reach;
    const bin middle = bin_of(bins->points, position);
    size_t count = 0;
    for (uint32_t k = 0; k < 9; k++)
        for (uint32_t x = 0, run; x < 3; x += run) {
            const bin at = {middle.x + x - 1, middle.y + k % 3 - 1, middle.z + k / 3 - 1};
            const uint32_t bucket = bucket_of(bins, at), row = row_of(at);
            run = (uint32_t)ls_min_size(3 - x, bins->bucket_count - bucket);
            const binned_point *end = bins->sorted + bins->starts[bucket + run];
            for (const binned_point *p = bins->sorted + bins->starts[bucket]; p < end; p++) {
                near[count] = p->index;
                count +=
                    is_near(position, p->position, reach_squared) & (p->index > centre) & (p->row == row);
            }
        }
    return count;
}

static int compare_indices(const void *a, const void *b) {
    const uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    return (one > other) - (one < other);
}

/* The indices differ, so each one's place is the count of those below it. That needs no branch. */
static void sort_indices(uint32_t *indices, size_t count) {
    if (count > FEW_NEAR) {
        qsort(indices, count, sizeof *indices, compare_indices);
        return;
    }
    uint32_t copy[FEW_NEAR];
    const size_t padded = ls_round_up(count, 8);
    for (size_t n = 0; n < padded; n++)
        copy[n] = n < count ? indices[n] : UINT32_MAX;
    for (size_t n = 0; n < count; n++) {
        uint32_t place = 0;
        for (size_t m = 0; m < padded; m++)
            place += copy[m] < copy[n];
        indices[place] = copy[n];
    }
}

size_t ls_bins_search(const ls_bins *bins, uint32_t centre, uint32_t *near) {
    if (!bins->bucket_count) return search_all(bins->points, centre, near);
    const size_t count = search_around(bins, centre, near);
    sort_indices(near, count);
    return count;
}

void ls_bins_release(ls_bins *bins) {
    free(bins->sorted);
    free(bins->starts);
    *bins = (ls_bins){0};
}
