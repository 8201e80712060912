#include "atoms/points.h"

#include <math.h>

#include "base/memory.h"
#include "base/team.h"

enum {
    MAX_SHIFT = 1 << 29,
    SPARE_POINTS = 1 << 21, /* a frame may have this many, and POINTS_PER_ATOM more for each atom */
    POINTS_PER_ATOM = 64,
    MOST_PARTS = 64,
    LEAST_PART_ATOMS = 256,
};

static double most_points(const ls_frame *frame) {
    return SPARE_POINTS + POINTS_PER_ATOM * (double)frame->atom_count;
}

static ls_status too_many_images(const ls_points *points) {
    return ls_fail(LS_ERR_INPUT,
                   "the cell is too small for the cutoff of %g, which reaches more than %d periodic images: "
                   "are they in the same unit?",
                   points->cutoff, SPARE_POINTS);
}

/* Finds the largest size among the cutoff, the coordinates and the periodic cell vectors, which bounds the
 * rounding of wrapped positions. */
static ls_status find_largest(const ls_frame *frame, double cutoff, double *found) {
    double largest = cutoff;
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

    *found = largest;
    return LS_OK;
}

/* Moves a point by whole steps of the reduced basis. False if its shift would overflow. */
static inline bool move(const ls_lattice *lattice, ls_point *point, double a, double b, double c) {
    for (int d = 0; d < 3; d++) {
        point->position[d] += a * lattice->basis[0][d] + b * lattice->basis[1][d] + c * lattice->basis[2][d];
        const double shift =
            point->shift[d] + a * lattice->steps[0][d] + b * lattice->steps[1][d] + c * lattice->steps[2][d];
        if (!(fabs(shift) <= MAX_SHIFT)) return false;
        point->shift[d] = (int32_t)shift;
    }
    return true;
}

static ls_status too_far_out(size_t atom) {
    return ls_fail(LS_ERR_INPUT, "atom %zu is more than %d cells outside the cell", atom + 1, MAX_SHIFT);
}

static int compare_shifts(const void *a, const void *b) {
    const int32_t *one = ((const ls_point *)a)->shift, *other = ((const ls_point *)b)->shift;
    for (int d = 0; d < 3; d++)
        if (one[d] != other[d]) return one[d] < other[d] ? -1 : 1;
    return 0;
}

/* The images are already in order, unless the reduced basis differs from the cell. */
static void sort_images(ls_point *images, size_t count) {
    size_t sorted = 1;
    while (sorted < count && compare_shifts(&images[sorted - 1], &images[sorted]) < 0)
        sorted++;
    if (sorted < count) qsort(images, count, sizeof *images, compare_shifts);
}

/* Along each axis of the lattice: the cell that an atom lies in, and the range of steps from its home to
 * its images. `count` is the number of its points. */
typedef struct {
    double cells[3], count;
    int low[3], high[3];
} image_box;

static inline image_box box_of(const ls_points *points, const double given[3]) {
    image_box box = {.count = 1};
    for (int k = 0; k < points->lattice.rank; k++) {
        const double along = ls_dot3(points->lattice.dual[k], given);
        box.cells[k] = floor(along);
        box.low[k] = -(int)(points->margins[k] + (along - box.cells[k]));
        box.high[k] = (int)(points->margins[k] + 1 - (along - box.cells[k]));
        box.count *= box.high[k] - box.low[k] + 1;
    }
    return box;
}

/* Writes the atom's points after the first `*count`, and adds their number to that. */
static ls_status add_atom(ls_points *points, const ls_frame *frame, size_t atom, size_t *count) {
    const ls_lattice *lattice = &points->lattice;
    const double *given = frame->positions + 3 * atom;
    const image_box box = box_of(points, given);
    ls_point home = {.position = {given[0], given[1], given[2]}, .atom = (int32_t)atom};
    if (!move(lattice, &home, -box.cells[0], -box.cells[1], -box.cells[2])) return too_far_out(atom);

    if ((double)*count + box.count > most_points(frame)) return too_many_images(points);
    if (*count + (size_t)box.count > points->capacity)
        LS_CHECK(LS_RESERVE(points->items, points->capacity, *count + (size_t)box.count));

    ls_point *images = points->items + *count, *next = images;
    for (int a = box.low[0]; a <= box.high[0]; a++)
        for (int b = box.low[1]; b <= box.high[1]; b++)
            for (int c = box.low[2]; c <= box.high[2]; c++) {
                *next = home;
                if (!move(lattice, next++, a, b, c)) return too_far_out(atom);
            }

    sort_images(images, (size_t)box.count);
    while (compare_shifts(images, &home) != 0)
        images++;
    points->homes[atom] = (uint32_t)(images - points->items);
    *count += (size_t)box.count;
    return LS_OK;
}

/* The job of placing the points, which threads share in even parts of the atoms. */
typedef struct {
    ls_points *points;
    const ls_frame *frame;
    size_t part_count;
    double starts[MOST_PARTS + 1]; /* of each part's points; a frame past the limit may have very many */
} placing;

static size_t first_atom(const placing *job, size_t part) {
    return job->frame->atom_count * part / job->part_count;
}

static void count_part(void *context, size_t part, size_t seat) {
    (void)seat;
    placing *job = context;
    double count = 0;
    for (size_t atom = first_atom(job, part), end = first_atom(job, part + 1); atom < end; atom++)
        count += box_of(job->points, job->frame->positions + 3 * atom).count;
    job->starts[part + 1] = count;
}

static ls_status place_part(void *context, size_t part, size_t seat) {
    (void)seat;
    const placing *job = context;
    size_t count = (size_t)job->starts[part];
    for (size_t atom = first_atom(job, part), end = first_atom(job, part + 1); atom < end; atom++)
        LS_CHECK(add_atom(job->points, job->frame, atom, &count));
    if (part + 1 == job->part_count) job->points->count = count;
    return LS_OK;
}

/* Threads count first, to learn where each part's points go. A frame with too many points is left in one
 * part, so that it fails with the same message on any number of threads. */
static ls_status cut_into_parts(placing *job) {
    ls_team_share(job->part_count, count_part, job);
    for (size_t part = 0; part < job->part_count; part++)
        job->starts[part + 1] += job->starts[part];

    const double count = job->starts[job->part_count];
    if (count <= most_points(job->frame))
        return LS_RESERVE(job->points->items, job->points->capacity, (size_t)count);
    job->part_count = 1;
    return LS_OK;
}

/* *largest is the size of the largest coordinate. */
static ls_status measure_cell(ls_points *points, const ls_frame *frame, double cutoff, double *largest) {
    points->count = 0;
    points->cutoff = cutoff;
    LS_CHECK(find_largest(frame, cutoff, largest));
    points->reach = cutoff + 1e-10 * *largest;
    LS_CHECK(ls_lattice_reduce(frame, &points->lattice));

    for (int k = 0; k < 3; k++) {
        points->margins[k] = points->reach * sqrt(ls_dot3(points->lattice.dual[k], points->lattice.dual[k]));
        if (!(points->margins[k] <= SPARE_POINTS)) return too_many_images(points);
    }
    return LS_OK;
}

ls_status ls_points_place(ls_points *points, const ls_frame *frame, double cutoff) {
    LS_CHECK(measure_cell(points, frame, cutoff, &(double){0}));
    LS_CHECK(LS_RESERVE(points->homes, points->home_capacity, frame->atom_count));

    const size_t most_parts = ls_min_size(frame->atom_count / LEAST_PART_ATOMS + 1, MOST_PARTS);
    placing job = {points, frame, .part_count = ls_min_size(ls_team_idle() + 1, most_parts)};
    if (job.part_count > 1) LS_CHECK(cut_into_parts(&job));
    return ls_team_try(job.part_count, place_part, &job);
}

ls_status ls_points_check(ls_points *points, const ls_frame *frame, double cutoff) {
    double largest;
    LS_CHECK(measure_cell(points, frame, cutoff, &largest));

    /* If these upper bounds on an atom's images and on their shifts are within the limits, the frame is
     * too. Otherwise only placing the points can tell. */
    const ls_lattice *lattice = &points->lattice;
    double images = 1, shift = 0;
    for (int k = 0; k < lattice->rank; k++) {
        const double cells = points->margins[k] * (2 * largest / points->reach + 1) + 2;
        images *= floor(2 * points->margins[k]) + 2;
        shift += cells * sqrt(ls_dot3(lattice->steps[k], lattice->steps[k]));
    }
    if (images * (double)frame->atom_count <= most_points(frame) && shift <= MAX_SHIFT) return LS_OK;

    ls_points trial = {0};
    const ls_status status = ls_points_place(&trial, frame, cutoff);
    ls_points_release(&trial);
    return status;
}

void ls_points_release(ls_points *points) {
    free(points->items);
    free(points->homes);
    *points = (ls_points){0};
}
