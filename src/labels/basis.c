#include "labels/basis.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "base/memory.h"
#include "labels/bonds.h"

enum {
    MOST_CLASSES = 5,
    SPLINES = 13, /* for each pair of classes */
    POWERS = 4,   /* of an angle's cosine, from 0 */
    SHAPES = 3,   /* of its dependence on the two distances */
    ANGLE_TERMS = POWERS * SHAPES,
    MOST_ARMS = 48, /* of one atom */
};

/* A gap is a distance less the sum of the radii, in Å. */
static const double first_gap = -1.3, last_gap = 2.6, last_arm_gap = 1;

/* A neighbour that is close enough to make angles. */
typedef struct ls_arm {
    size_t atom;
    bool is_smallest;
    double length, direction[3];
    double gap, taper, taper_slope;
} arm;

static size_t arm_kinds(const ls_basis *basis) {
    return basis->smallest < 0 ? 1 : 3; /* none, one or both of an angle's arms end on the smallest element */
}

ls_basis ls_basis_for(const size_t atoms[LS_ELEMENT_COUNT]) {
    ls_basis basis = {.smallest = -1};
    size_t elements = 0;
    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        if (!atoms[element]) continue;
        size_t commoner = 0;
        for (int other = 0; other < LS_ELEMENT_COUNT; other++)
            commoner += atoms[other] > atoms[element] || (atoms[other] == atoms[element] && other < element);
        basis.class_of[element] = (uint8_t)ls_min_size(commoner, MOST_CLASSES - 1);
        if (!elements++ || ls_bond_radius(element) < ls_bond_radius(basis.smallest)) basis.smallest = element;
    }

    if (elements < 2) basis.smallest = -1;
    basis.class_count = ls_min_size(elements, MOST_CLASSES);
    basis.pair_terms = basis.class_count * (basis.class_count + 1) / 2 * SPLINES;
    basis.size = basis.pair_terms + basis.class_count * arm_kinds(&basis) * ANGLE_TERMS;
    return basis;
}

/* Adds the strain and the forces that follow from a term's `slope` by the `vector` from one atom to
 * another. `from` and `to` are those atoms' rows of forces, or NULL. */
static inline void add_slope(ls_basis_terms *terms, size_t size, size_t term, const double vector[3],
                             const double slope[3], double *from, double *to) {
    for (size_t k = 0; k < LS_VOIGT; k++)
        terms->strain[k * size + term] += vector[ls_voigt_axes[k][0]] * slope[ls_voigt_axes[k][1]];
    for (size_t c = 0; c < 3 && from; c++)
        from[c * size + term] += slope[c];
    for (size_t c = 0; c < 3 && to; c++)
        to[c * size + term] -= slope[c];
}

/* NULL if the atom's force is not wanted. */
static double *force_rows(const ls_basis_terms *terms, size_t size, size_t atom) {
    const size_t stride = terms->chosen.stride;
    return atom % stride == terms->chosen.first ? terms->forces + atom / stride * 3 * size : NULL;
}

/* Adds a pair's terms. They are cubic B-splines of its gap, on even knots. All vanish at the last gap, and
 * they go on as straight lines below the first. Four of them are not zero at any gap. */
static void add_pair(const ls_basis *basis, const ls_frame *frame, const ls_pair *pair, double length,
                     double gap, ls_basis_terms *terms) {
    const double spacing = (last_gap - first_gap) / SPLINES, place = (gap - first_gap) / spacing;
    const size_t knot = (size_t)fmax(place, 0);
    const double t = fmax(place, 0) - (double)knot, u = 1 - t, below = fmin(place, 0);
    const double values[] = {u * u * u / 6, 2.0 / 3 - t * t * (1 - t / 2), 2.0 / 3 - u * u * (1 - u / 2),
                             t * t * t / 6};
    const double slopes[] = {-u * u / 2, t * (1.5 * t - 2), u * (2 - 1.5 * u), t * t / 2};

    const size_t a = basis->class_of[frame->atomic_numbers[pair->first]],
                 b = basis->class_of[frame->atomic_numbers[pair->second]];
    const size_t high = ls_max_size(a, b), first = (high * (high + 1) / 2 + ls_min_size(a, b)) * SPLINES;
    double *from = force_rows(terms, basis->size, (size_t)pair->first),
           *to = force_rows(terms, basis->size, (size_t)pair->second);
    for (size_t k = 0; k < LS_COUNT(values) && knot + k < SPLINES; k++) {
        const double along = slopes[k] / (spacing * length), *v = pair->vector;
        terms->energy[first + knot + k] += values[k] + slopes[k] * below;
        add_slope(terms, basis->size, first + knot + k, v,
                  (double[]){along * v[0], along * v[1], along * v[2]}, from, to);
    }
}

/* Gives each of the pair's atoms an arm to the other. Returns false if one has too many. */
static bool add_arms(const ls_basis *basis, const ls_frame *frame, const ls_pair *pair, double length,
                     double gap, ls_basis_terms *terms) {
    const size_t ends[] = {(size_t)pair->first, (size_t)pair->second};
    const double rest = last_arm_gap - gap;
    for (size_t side = 0; side < 2; side++) {
        const size_t centre = ends[side], other = ends[1 - side];
        if (terms->arm_counts[centre] == MOST_ARMS) return false;
        const double scale = (side ? -1 : 1) / length, *v = pair->vector;
        terms->arms[centre * MOST_ARMS + terms->arm_counts[centre]++] =
            (arm){.atom = other,
                  .is_smallest = frame->atomic_numbers[other] == basis->smallest,
                  .length = length,
                  .direction = {scale * v[0], scale * v[1], scale * v[2]},
                  .gap = gap,
                  .taper = rest * rest,
                  .taper_slope = -2 * rest};
    }
    return true;
}

/* The terms of an angle are taper(a) taper(b) shape(a, b) cos^n, where a shape is 1, the sum of the gaps,
 * or their product. This adds their slopes by the vector of `a` to slopes[ANGLE_TERMS, 3]. It adds only
 * half of their values to `energy`, since each angle is also visited as (b, a). */
static void add_half_angle(const arm *a, const arm *b, double *energy, double (*slopes)[3]) {
    const double cosine = ls_dot3(a->direction, b->direction);
    const double shapes[SHAPES] = {1, a->gap + b->gap, a->gap * b->gap},
                 shape_slopes[SHAPES] = {0, 1, b->gap};
    double turn[3]; /* the cosine's slope */
    for (size_t c = 0; c < 3; c++)
        turn[c] = (b->direction[c] - cosine * a->direction[c]) / a->length;

    for (size_t s = 0; s < SHAPES; s++) {
        const double radial = a->taper * b->taper * shapes[s];
        const double radial_slope = b->taper * (a->taper_slope * shapes[s] + a->taper * shape_slopes[s]);
        double power = 1, power_slope = 0;
        for (size_t n = 0; n < POWERS; n++) {
            energy[s * POWERS + n] += radial * power / 2;
            for (size_t c = 0; c < 3; c++)
                slopes[s * POWERS + n][c] +=
                    radial_slope * power * a->direction[c] + radial * power_slope * turn[c];
            power_slope = (double)(n + 1) * power;
            power *= cosine;
        }
    }
}

static void add_angles(const ls_basis *basis, const ls_frame *frame, size_t centre, ls_basis_terms *terms) {
    const arm *arms = terms->arms + centre * MOST_ARMS, *end = arms + terms->arm_counts[centre];
    const size_t size = basis->size, kinds = arm_kinds(basis),
                 class = basis->class_of[frame->atomic_numbers[centre]];
    for (const arm *a = arms; a < end; a++) {
        /* The other arm decides between this kind of angle and the next. */
        const size_t first = basis->pair_terms + (class * kinds + a->is_smallest) * ANGLE_TERMS;
        double slopes[2 * ANGLE_TERMS][3] = {{0}};
        for (const arm *b = arms; b < end; b++) {
            const size_t offset = b->is_smallest ? ANGLE_TERMS : 0;
            if (b != a) add_half_angle(a, b, terms->energy + first + offset, slopes + offset);
        }

        const double *d = a->direction, vector[] = {a->length * d[0], a->length * d[1], a->length * d[2]};
        double *from = force_rows(terms, size, centre), *to = force_rows(terms, size, a->atom);
        for (size_t k = 0; k < ls_min_size(kinds, 2) * ANGLE_TERMS; k++)
            add_slope(terms, size, first + k, vector, slopes[k], from, to);
    }
    terms->work += terms->arm_counts[centre] * terms->arm_counts[centre];
}

static ls_status clear(const ls_basis *basis, size_t atoms, ls_atom_choice chosen, ls_basis_terms *terms) {
    const size_t count = (1 + LS_VOIGT + 3 * ls_divide_up(atoms, chosen.stride)) * basis->size;
    LS_CHECK(LS_RESERVE(terms->energy, terms->capacity, count));
    LS_CHECK(LS_RESERVE(terms->arms, terms->arm_capacity, atoms * MOST_ARMS));
    LS_CHECK(LS_RESERVE(terms->arm_counts, terms->count_capacity, atoms));

    memset(terms->energy, 0, count * sizeof *terms->energy);
    memset(terms->arm_counts, 0, atoms * sizeof *terms->arm_counts);
    terms->strain = terms->energy + basis->size;
    terms->forces = terms->strain + LS_VOIGT * basis->size;
    terms->chosen = chosen;
    return LS_OK;
}

ls_status ls_basis_evaluate(const ls_basis *basis, const ls_frame *frame, ls_atom_choice chosen,
                            ls_basis_terms *terms) {
    LS_CHECK(clear(basis, frame->atom_count, chosen, terms));
    LS_CHECK(ls_neighbours_find(&terms->list, frame, 2 * ls_largest_radius(frame) + last_gap));
    terms->work += terms->list.count;

    for (const ls_pair *pair = terms->list.pairs; pair < terms->list.pairs + terms->list.count; pair++) {
        const double length = sqrt(ls_dot3(pair->vector, pair->vector));
        const double gap = length - ls_bond_radius(frame->atomic_numbers[pair->first]) -
                           ls_bond_radius(frame->atomic_numbers[pair->second]);
        if (gap < last_gap) add_pair(basis, frame, pair, length, gap, terms);
        if (gap < last_arm_gap && !add_arms(basis, frame, pair, length, gap, terms))
            return ls_fail(LS_ERR_INPUT, "an atom has more than %d close neighbours", MOST_ARMS);
    }

    for (size_t centre = 0; centre < frame->atom_count; centre++)
        add_angles(basis, frame, centre, terms);
    return LS_OK;
}

void ls_basis_terms_release(ls_basis_terms *terms) {
    ls_neighbours_release(&terms->list);
    free(terms->energy);
    free(terms->arms);
    free(terms->arm_counts);
    *terms = (ls_basis_terms){0};
}
