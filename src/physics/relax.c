#include "physics/relax.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "labels/regression.h"

enum { MEMORY = 32, STRAINS = 9 };

static const double FIRST_STIFFNESS = 50; /* eV/Å², as of a strong bond, so that the first step is short */
static const double LONGEST_STEP = 0.1;   /* Å */
static const double LARGEST_STRAIN = 0.02;
static const double ENERGY_NOISE = 5e-6; /* eV an atom: a few roundings of float32 */

/* The variables are the positions, and then a strain of the present cell. The strain is scaled by
 * `length`, which makes it about as stiff as the positions are. The arrays are [size]. */
typedef struct {
    ls_lab *lab;
    ls_structure *structure, accepted;
    ls_relaxing how;
    size_t size;
    double length;
    double energy, *gradient; /* where the last step was accepted */
    double *step, *new_gradient;
    size_t remembered;       /* since the memory was last cleared; the newest MEMORY are kept */
    double *steps, *changes; /* [MEMORY, size]: of the variables, and of the gradient */
} descent;

static ls_status start(descent *d, ls_pool *pool) {
    const size_t atoms = d->structure->frame.atom_count;
    d->size = 3 * atoms + STRAINS;
    d->length = 1.5 * sqrt((double)atoms);

    LS_CHECK(ls_structure_copy(&d->structure->frame, pool, &d->accepted));
    LS_CHECK(LS_POOL_ALLOC(pool, d->gradient, (3 + 2 * (size_t)MEMORY) * d->size));
    d->step = d->gradient + d->size;
    d->new_gradient = d->step + d->size;
    d->steps = d->new_gradient + d->size;
    d->changes = d->steps + MEMORY * d->size;
    return LS_OK;
}

/* The gradient by the positions is minus the forces. That by the strain is P W P / length, where W is
 * dE/dstrain and P projects onto the extent. */
static void take_gradient(const descent *d, double *gradient) {
    const ls_measurement *last = &d->lab->last;
    for (size_t k = 0; k < d->size - STRAINS; k++)
        gradient[k] = -last->forces[k];

    for (size_t k = 0; d->how.extent && k < STRAINS; k++) {
        const double *left = d->how.extent->projector[k / 3], *right = d->how.extent->projector[k % 3];
        double sum = 0;
        for (size_t m = 0; m < 3; m++)
            sum += left[m] * ls_dot3(last->by_strain[m], right);
        gradient[d->size - STRAINS + k] = sum / d->length;
    }
}

static double longest_of(const double *vectors, size_t count) {
    double square = 0;
    for (size_t i = 0; i < count; i++)
        square = fmax(square, ls_dot3(vectors + 3 * i, vectors + 3 * i));
    return sqrt(square);
}

double ls_largest_force(const ls_lab *lab, const ls_frame *frame) {
    return longest_of(lab->last.forces, frame->atom_count);
}

static bool is_converged(const descent *d) {
    const size_t atoms = d->structure->frame.atom_count;
    const double by_strain = d->length * longest_of(d->gradient + 3 * atoms, 3) / (double)atoms;
    return fmax(longest_of(d->gradient, atoms), by_strain) < d->how.tolerance;
}

static void add_multiple(const descent *d, double factor, const double *vector) {
    for (size_t k = 0; k < d->size; k++)
        d->step[k] += factor * vector[k];
}

static void scale_step(const descent *d, double factor) {
    for (size_t k = 0; k < d->size; k++)
        d->step[k] *= factor;
}

/* step = -H gradient, by Nocedal's two loops, and then cut to a safe length. */
static void choose_step(const descent *d) {
    const size_t count = ls_min_size(d->remembered, MEMORY), size = d->size;
    double shares[MEMORY], curvatures[MEMORY], compliance = 1 / FIRST_STIFFNESS;
    memcpy(d->step, d->gradient, size * sizeof *d->step);
    for (size_t age = 0; age < count; age++) {
        const size_t at = (d->remembered - 1 - age) % MEMORY * size;
        curvatures[age] = ls_dot(d->steps + at, d->changes + at, size);
        shares[age] = ls_dot(d->steps + at, d->step, size) / curvatures[age];
        add_multiple(d, -shares[age], d->changes + at);
        if (age == 0) compliance = curvatures[age] / ls_dot(d->changes + at, d->changes + at, size);
    }

    scale_step(d, compliance);
    for (size_t age = count; age-- > 0;) {
        const size_t at = (d->remembered - 1 - age) % MEMORY * size;
        add_multiple(d, shares[age] - ls_dot(d->changes + at, d->step, size) / curvatures[age],
                     d->steps + at);
    }

    const size_t atoms = d->structure->frame.atom_count;
    const double excess = fmax(longest_of(d->step, atoms) / LONGEST_STEP,
                               longest_of(d->step + 3 * atoms, 3) / d->length / LARGEST_STRAIN);
    scale_step(d, -1 / fmax(excess, 1));
}

static void move(const descent *d) {
    ls_structure_reset(d->structure, &d->accepted.frame);
    for (size_t k = 0; k < d->size - STRAINS; k++)
        d->structure->positions[k] += d->step[k];

    double strain[STRAINS];
    for (size_t k = 0; k < STRAINS; k++)
        strain[k] = d->step[d->size - STRAINS + k] / d->length;
    ls_structure_strain(d->structure, strain);
}

/* Takes the step, and returns whether the energy curved upwards along it. Only then can BFGS learn from
 * it. */
static bool accept(descent *d) {
    take_gradient(d, d->new_gradient);
    const bool is_convex = ls_dot(d->step, d->new_gradient, d->size) > ls_dot(d->step, d->gradient, d->size);
    if (is_convex) {
        const size_t at = d->remembered++ % MEMORY * d->size;
        for (size_t k = 0; k < d->size; k++) {
            d->steps[at + k] = d->step[k];
            d->changes[at + k] = d->new_gradient[k] - d->gradient[k];
        }
    }

    memcpy(d->gradient, d->new_gradient, d->size * sizeof *d->gradient);
    d->energy = d->lab->last.energy;
    ls_structure_reset(&d->accepted, &d->structure->frame);
    return is_convex;
}

static ls_status descend(descent *d, ls_relax_outcome *outcome) {
    const ls_frame *frame = &d->structure->frame;
    const ls_measurement *last = &d->lab->last;
    const double first_size = d->how.extent ? ls_extent_size(d->how.extent, frame) : 1;
    d->energy = INFINITY;
    for (size_t evaluations = 1;; evaluations++) {
        LS_CHECK(ls_lab_measure(d->lab, frame));
        *outcome = LS_RELAX_UNSOUND;
        if (last->soundness != LS_SOUND) return LS_OK;

        const bool is_lower = last->energy <= d->energy + ENERGY_NOISE * (double)frame->atom_count;
        const bool is_convex = is_lower && accept(d);
        const double growth = d->how.extent ? ls_extent_size(d->how.extent, frame) / first_size : 1;
        *outcome = is_converged(d)              ? LS_RELAX_CONVERGED
                   : growth < 0.5 || growth > 2 ? LS_RELAX_RAN_AWAY
                                                : LS_RELAX_UNFINISHED;
        if (*outcome != LS_RELAX_UNFINISHED || evaluations >= d->how.most_evaluations) return LS_OK;

        /* A step that went uphill is tried again, shorter. Just past a ridge nothing tells how far the
         * valley is, so there the steps double. */
        const double before = sqrt(ls_dot(d->step, d->step, d->size));
        if (is_lower)
            choose_step(d);
        else
            scale_step(d, 0.3);
        const double now = sqrt(ls_dot(d->step, d->step, d->size)),
                     wanted = fmin(2 * before, LONGEST_STEP / 2);
        if (is_lower && !is_convex && now < wanted) scale_step(d, wanted / now);
        move(d);
    }
}

ls_status ls_relax(ls_lab *lab, ls_structure *structure, ls_relaxing how, ls_relax_outcome *outcome) {
    descent d = {.lab = lab, .structure = structure, .how = how};
    ls_pool pool = {0};
    ls_status status = start(&d, &pool);
    if (status == LS_OK) status = descend(&d, outcome);
    ls_pool_release(&pool);
    return status;
}
