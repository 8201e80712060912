#include "atoms/estimate.h"

#include <math.h>

#include "atoms/bins.h"
#include "atoms/neighbours.h"
#include "base/memory.h"

enum { SAMPLED_ATOMS = 16384 };

/* The atoms are sampled in steps of the golden ratio, which spread evenly and match no crystal's period. */
static size_t sample_pairs(const ls_bins *bins, size_t atoms, uint32_t *near) {
    size_t found = 0;
    for (size_t k = 0; k < SAMPLED_ATOMS; k++) {
        const size_t atom = (size_t)(fmod((double)k * 0.6180339887498949, 1) * (double)atoms);
        const size_t count = ls_bins_search(bins, bins->points->homes[atom], near);
        if (count > LS_MAX_NEIGHBOURS) return 0;
        found += count;
    }
    return found * atoms / SAMPLED_ATOMS;
}

size_t ls_estimate_pairs(const ls_frame *frame, double cutoff) {
    ls_points points = {0};
    ls_bins bins = {0};
    uint32_t *near = NULL;
    size_t pairs = 0;
    if (frame->atom_count > 0 && frame->atom_count <= LS_MAX_ATOMS &&
        ls_points_place(&points, frame, cutoff) == LS_OK && ls_bins_fill(&bins, &points) == LS_OK &&
        LS_ALLOC(near, points.count) == LS_OK)
        pairs = sample_pairs(&bins, frame->atom_count, near);

    free(near);
    ls_bins_release(&bins);
    ls_points_release(&points);
    return pairs;
}
