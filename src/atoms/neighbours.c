/* Atoms are wrapped into the cell and joined by those of their images that are within reach of it, which
 * leaves a search among plain points. Only images whose shift is positive, read as a three-digit number, are
 * made: the others would list each pair again. Points are sorted into hashed cubic bins, so empty space
 * costs nothing. */
#include "atoms/neighbours.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "base/memory.h"

enum {
    FEW_POINTS = 160, /* up to here, trying every pair is quicker than binning */
    MAX_SHIFT = 1 << 29,
    SPARE_POINTS = 1 << 20, /* a frame may have this many, and POINTS_PER_ATOM more for each atom */
    POINTS_PER_ATOM = 32,
};

typedef struct {
    double position[3];
    int32_t atom, shift[3];
    uint32_t bin[3]; /* modulo 2^32 */
    uint32_t index;  /* before sorting */
} point;

struct ls_neighbour_scratch {
    point *points, *sorted; /* points: the atoms in order, then the images */
    uint32_t *starts;       /* [buckets + 2]: where each bucket begins in `sorted` */
    uint32_t *near;         /* candidates for one atom's pairs */
    size_t point_capacity, sorted_capacity, start_capacity, near_capacity;
};

typedef struct {
    ls_neighbours *list;
    struct ls_neighbour_scratch *memory;
    const ls_frame *frame;
    ls_lattice lattice;
    double cutoff, reach; /* reach: the cutoff, and room for the rounding of wrapped positions */
    size_t point_count;
    uint32_t bucket_count;
} search;

static ls_status too_crowded(const search *s) {
    return ls_fail(LS_ERR_INPUT,
                   "an atom has more than %d neighbours within the cutoff of %g: are the positions, the cell "
                   "and the cutoff in the same unit?",
                   LS_MAX_NEIGHBOURS, s->cutoff);
}

static ls_status too_many_images(const search *s) {
    return ls_fail(LS_ERR_INPUT,
                   "the cell is too small for the cutoff of %g, which reaches more than %d periodic images: "
                   "are they in the same unit?",
                   s->cutoff, SPARE_POINTS);
}

static ls_status set_reach(search *s) {
    const ls_frame *frame = s->frame;
    double largest = s->cutoff;
    for (size_t i = 0; i < 3 * frame->atom_count; i++) {
        const double size = fabs(frame->positions[i]);
        if (!(size <= LS_MAX_COORDINATE))
            return ls_fail(LS_ERR_INPUT, "atom %zu has the coordinate %g, expected at most %g in size",
                           i / 3 + 1, frame->positions[i], LS_MAX_COORDINATE);
        largest = size > largest ? size : largest;
    }
    for (int i = 0; i < 9; i++) {
        const double size = frame->periodic[i / 3] ? fabs(frame->cell[i / 3][i % 3]) : 0;
        if (!(size <= LS_MAX_COORDINATE))
            return ls_fail(LS_ERR_INPUT, "cell vector %d has the entry %g, expected at most %g in size",
                           i / 3 + 1, frame->cell[i / 3][i % 3], LS_MAX_COORDINATE);
        largest = size > largest ? size : largest;
    }
    s->reach = s->cutoff + 1e-10 * largest;
    return LS_OK;
}

/* Adds the point that lies `by` steps of the reduced basis from another. */
static ls_status add_point(search *s, point from, const double by[3]) {
    const ls_lattice *lattice = &s->lattice;
    for (int c = 0; c < 3 && lattice->rank > 0; c++) {
        double shift = from.shift[c];
        for (int k = 0; k < 3; k++) {
            from.position[c] += by[k] * lattice->basis[k][c];
            shift += by[k] * lattice->steps[k][c];
        }
        if (!(fabs(shift) <= MAX_SHIFT))
            return ls_fail(LS_ERR_INPUT, "atom %d is more than %d cells outside the cell", from.atom + 1,
                           MAX_SHIFT);
        from.shift[c] = (int32_t)shift;
    }
    if (s->point_count == s->memory->point_capacity)
        LS_CHECK(LS_RESERVE(s->memory->points, s->memory->point_capacity, s->point_count + 1));
    from.index = (uint32_t)s->point_count;
    s->memory->points[s->point_count++] = from;
    return LS_OK;
}

static ls_status add_atoms(search *s) {
    for (size_t i = 0; i < s->frame->atom_count; i++) {
        point atom = {.atom = (int32_t)i};
        memcpy(atom.position, s->frame->positions + 3 * i, sizeof atom.position);
        double by[3] = {0};
        for (int k = 0; k < s->lattice.rank; k++)
            by[k] = -floor(ls_dot3(s->lattice.dual[k], atom.position));
        LS_CHECK(add_point(s, atom, by));
    }
    return LS_OK;
}

/* margin: the reach, in cells along each axis. */
static ls_status add_images_of(search *s, size_t atom, const double margin[3]) {
    const point original = s->memory->points[atom];
    const size_t limit = SPARE_POINTS + POINTS_PER_ATOM * s->frame->atom_count;
    int low[3] = {0}, high[3] = {0};
    for (int k = 0; k < s->lattice.rank; k++) {
        const double along = ls_dot3(s->lattice.dual[k], original.position);
        low[k] = -(int)(margin[k] + along);
        high[k] = (int)(margin[k] + 1 - along);
    }
    for (int a = 0; a <= high[0]; a++)
        for (int b = a ? low[1] : 0; b <= high[1]; b++)
            for (int c = a || b ? low[2] : 1; c <= high[2]; c++) {
                if (s->point_count == limit) return too_many_images(s);
                LS_CHECK(add_point(s, original, (const double[]){a, b, c}));
            }
    return LS_OK;
}

static ls_status add_images(search *s) {
    double margin[3] = {0};
    for (int k = 0; k < s->lattice.rank; k++) {
        margin[k] = s->reach * sqrt(ls_dot3(s->lattice.dual[k], s->lattice.dual[k]));
        if (!(margin[k] <= SPARE_POINTS)) return too_many_images(s);
    }
    for (size_t i = 0; i < s->frame->atom_count && s->lattice.rank > 0; i++)
        LS_CHECK(add_images_of(s, i, margin));
    return LS_OK;
}

/* Bins along x get consecutive buckets, so that three of them are searched as one run. */
static uint32_t bucket_of(const search *s, uint32_t x, uint32_t y, uint32_t z) {
    const uint64_t row = y * 0xc13fa9a902a6328fU + z * 0x91e10da5c79e7b1dU;
    return ((uint32_t)((row >> 32) * s->bucket_count >> 32) + x) & (s->bucket_count - 1);
}

static ls_status sort_into_bins(search *s) {
    struct ls_neighbour_scratch *m = s->memory;
    for (s->bucket_count = 4; s->bucket_count < s->point_count;)
        s->bucket_count *= 2;
    LS_CHECK(LS_RESERVE(m->sorted, m->sorted_capacity, s->point_count));
    LS_CHECK(LS_RESERVE(m->starts, m->start_capacity, (size_t)s->bucket_count + 2));
    memset(m->starts, 0, ((size_t)s->bucket_count + 2) * sizeof *m->starts);

    const double per_length = 1 / s->reach;
    for (point *p = m->points; p < m->points + s->point_count; p++) {
        for (int c = 0; c < 3; c++)
            p->bin[c] = (uint32_t)(int64_t)floor(p->position[c] * per_length);
        m->starts[(size_t)bucket_of(s, p->bin[0], p->bin[1], p->bin[2]) + 2]++;
    }
    for (size_t bucket = 0; bucket < s->bucket_count; bucket++)
        m->starts[bucket + 2] += m->starts[bucket + 1];
    for (const point *p = m->points; p < m->points + s->point_count; p++)
        m->sorted[m->starts[(size_t)bucket_of(s, p->bin[0], p->bin[1], p->bin[2]) + 1]++] = *p;
    return LS_OK;
}

static inline bool is_near(const point *centre, const point *other, double reach_squared) {
    const double x = other->position[0] - centre->position[0], y = other->position[1] - centre->position[1],
                 z = other->position[2] - centre->position[2];
    return x * x + y * y + z * z < reach_squared;
}

/* Both searches fill `near` with the later points within reach of `centre`, and return how many. They write
 * every candidate and count only the hits, since a branch here would be unpredictable. */
static size_t search_all(const search *s, point centre) {
    const double reach_squared = s->reach * s->reach;
    size_t count = 0;
    for (uint32_t j = centre.index + 1; j < s->point_count; j++) {
        s->memory->near[count] = j;
        count += is_near(&centre, &s->memory->points[j], reach_squared);
    }
    return count;
}

static size_t search_bins(const search *s, point centre) {
    const struct ls_neighbour_scratch *m = s->memory;
    const double reach_squared = s->reach * s->reach;
    size_t count = 0;
    for (uint32_t row = 0; row < 9; row++) {
        const uint32_t y = centre.bin[1] + row % 3 - 1, z = centre.bin[2] + row / 3 - 1;
        for (uint32_t x = 0, run; x < 3; x += run) {
            const uint32_t bucket = bucket_of(s, centre.bin[0] + x - 1, y, z);
            run = (uint32_t)ls_min_size(3 - x, s->bucket_count - bucket);
            const point *end = m->sorted + m->starts[bucket + run];
            for (const point *p = m->sorted + m->starts[bucket]; p < end; p++) {
                m->near[count] = p->index;
                /* Rows may share buckets: a point counts only in its own. */
                count += is_near(&centre, p, reach_squared) & (p->index > centre.index) &
                         (((p->bin[1] ^ y) | (p->bin[2] ^ z)) == 0);
            }
        }
    }
    return count;
}

static ls_status add_pairs(search *s, point centre, size_t near_count) {
    ls_neighbours *list = s->list;
    if (near_count > LS_MAX_NEIGHBOURS) return too_crowded(s);
    LS_CHECK(LS_RESERVE(list->pairs, list->capacity, list->count + near_count));
    const ls_frame *frame = s->frame;
    for (size_t n = 0; n < near_count; n++) {
        const point *other = &s->memory->points[s->memory->near[n]];
        ls_pair pair = {.first = centre.atom, .second = other->atom};
        for (int k = 0; k < 3; k++)
            pair.shift[k] = frame->periodic[k] ? other->shift[k] - centre.shift[k] : 0;
        ls_pair_set_vector(&pair, frame);
        const double square = ls_dot3(pair.vector, pair.vector);
        if (square < LS_MIN_DISTANCE * LS_MIN_DISTANCE)
            return ls_fail(
                LS_ERR_INPUT, "atoms %d and %d are on the same spot%s", pair.first + 1, pair.second + 1,
                pair.shift[0] || pair.shift[1] || pair.shift[2] ? ", in different periodic images" : "");
        if (square < s->cutoff * s->cutoff) list->pairs[list->count++] = pair;
    }
    return LS_OK;
}

ls_status ls_neighbours_find(ls_neighbours *list, const ls_frame *frame, double cutoff) {
    list->count = 0;
    if (!(cutoff > 0 && cutoff <= LS_MAX_COORDINATE))
        return ls_fail(LS_ERR_INPUT, "the cutoff is %g, expected above 0 and at most %g", cutoff,
                       LS_MAX_COORDINATE);
    if (frame->atom_count > LS_MAX_ATOMS)
        return ls_fail(LS_ERR_INPUT, "%zu atoms in a frame: the limit is %d", frame->atom_count,
                       LS_MAX_ATOMS);
    if (!list->scratch) LS_CHECK(LS_ALLOC(list->scratch, 1));

    search s = {.list = list, .memory = list->scratch, .frame = frame, .cutoff = cutoff};
    LS_CHECK(set_reach(&s));
    LS_CHECK(ls_lattice_reduce(frame, &s.lattice));
    LS_CHECK(add_atoms(&s));
    LS_CHECK(add_images(&s));
    LS_CHECK(LS_RESERVE(s.memory->near, s.memory->near_capacity, s.point_count + 1));
    const bool binned = s.point_count > FEW_POINTS;
    if (binned) LS_CHECK(sort_into_bins(&s));
    for (size_t i = 0; i < frame->atom_count; i++) {
        const point centre = s.memory->points[i];
        LS_CHECK(add_pairs(&s, centre, binned ? search_bins(&s, centre) : search_all(&s, centre)));
    }
    return LS_OK;
}

void ls_neighbours_release(ls_neighbours *list) {
    if (list->scratch) {
        free(list->scratch->points);
        free(list->scratch->sorted);
        free(list->scratch->starts);
        free(list->scratch->near);
    }
    free(list->scratch);
    free(list->pairs);
    *list = (ls_neighbours){0};
}
