#include "select/space.h"

#include <math.h>

#include "labels/regression.h"

/* The ridge, as a share of the mean variance. It keeps directions that hold only rounding from counting. */
static const double RIDGE = 1e-3;

/* The least variance, over the features' mean square, for a sample of perfect crystals. */
static const double LEAST_VARIANCE = 1e-6;

ls_status ls_space_start(ls_space *space, size_t features, ls_pool *pool) {
    *space = (ls_space){.features = features, .width = ls_round_up(features, LS_LANES)};
    LS_CHECK(LS_POOL_ALLOC(pool, space->means, LS_ELEMENT_COUNT * features));
    LS_CHECK(LS_POOL_ALLOC(pool, space->factor, features * features));
    return LS_POOL_ALLOC(pool, space->step, features);
}

/* Welford's update, with a mean for each element and one matrix for all. */
void ls_space_add(ls_space *space, uint8_t element, const double *features) {
    const size_t size = space->features;
    const double count = (double)++space->counts[element];
    double *mean = space->means + element * size, *step = space->step;
    for (size_t i = 0; i < size; i++) {
        step[i] = features[i] - mean[i];
        mean[i] += step[i] / count;
    }

    for (size_t i = 0; i < size; i++) {
        const double scaled = step[i] * (count - 1) / count;
        for (size_t j = 0; j <= i; j++)
            space->factor[i * size + j] += scaled * step[j];
    }
}

void ls_space_finish(ls_space *space) {
    const size_t size = space->features;
    double atoms = 0, squares = 0, variance = 0;
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++) {
        const double *mean = space->means + element * size;
        atoms += (double)space->counts[element];
        squares += (double)space->counts[element] * ls_dot(mean, mean, size);
    }
    for (size_t i = 0; i < size; i++)
        variance += space->factor[i * size + i];

    /* Multiplying the covariance by `size` gives the division by sqrt(features) in the formula. */
    atoms = fmax(atoms, 1);
    for (size_t k = 0; k < size * size; k++)
        space->factor[k] *= (double)size / atoms;
    const double lift = fmax(RIDGE * variance, LEAST_VARIANCE * squares) / atoms;
    ls_cholesky(space->factor, size, lift > 0 ? lift : 1);
}

void ls_space_place(const ls_space *space, uint8_t element, double *features, float *point) {
    const size_t size = space->features;
    const double farthest = 1e12; /* whose square a float still holds */
    for (size_t i = 0; i < size; i++)
        features[i] -= space->means[element * size + i];
    ls_substitute(space->factor, size, features, features, size);
    for (size_t i = 0; i < space->width; i++)
        point[i] = i < size ? (float)fmax(-farthest, fmin(features[i], farthest)) : 0;
}

float ls_square_within(const float *a, const float *b, size_t width, float bound) {
    enum { CHAINS = 4 };
    float sums[CHAINS] = {0}, total = 0;
    for (size_t panel = 0; panel < width && total < bound; panel += LS_LANES) {
        for (size_t i = 0; i < LS_LANES; i += CHAINS)
            for (size_t c = 0; c < CHAINS; c++)
                sums[c] += (a[panel + i + c] - b[panel + i + c]) * (a[panel + i + c] - b[panel + i + c]);
        total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    return total < bound ? total : bound;
}
