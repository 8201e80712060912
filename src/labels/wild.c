#include "labels/wild.h"

#include <math.h>

#include "atoms/composition.h"
#include "base/log.h"
#include "data/amend.h"
#include "fit/compare.h"
#include "labels/bonds.h"
#include "labels/regression.h"

enum { FEWEST_PEERS = 3, MOST_SEARCHES = 10000 /* for collisions, in one file */ };

/* A wild label is `wildness` times further out than a usual one, and also beyond what bonds can give,
 * which is in eV per atom, eV/Å and eV/Å³. For labels in a smaller unit, the first rule decides. */
static const double wildness = 30, beyond_bonds[LS_LABEL_COUNT] = {15, 50, 10};

typedef struct {
    uint64_t composition; /* of an energy's frame, and 0 for other labels */
    double value;
    size_t index;
} measure;

typedef struct {
    ls_dataset *file;
    ls_label label;
    double *scratch; /* [frames] */
    ls_neighbours list;
    size_t searches, count, first; /* the last is the index of the first frame that was wild */
} hunt;

/* The largest size among the label's entries. It is NaN if any entry is infinite or NaN, which is for
 * others to refuse. */
static double largest_of(const ls_sample *sample, ls_label label) {
    size_t count;
    const double *values = ls_sample_label(sample, label, &count);
    double largest = 0, poison = 0;
    for (size_t k = 0; k < count; k++) {
        largest = fabs(values[k]) > largest ? fabs(values[k]) : largest;
        poison += 0 * values[k];
    }
    return largest + poison;
}

static int by_composition(const void *first, const void *second) {
    const measure *a = first, *b = second;
    if (a->composition != b->composition) return a->composition < b->composition ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Energies are compared among frames of one composition. */
static size_t measure_frames(const hunt *h, measure *measures) {
    size_t count = 0;
    for (size_t index = 0; index < ls_dataset_size(h->file); index++) {
        const ls_sample sample = ls_dataset_sample(h->file, index);
        if (!sample.has[h->label]) continue;
        measures[count] = h->label == LS_ENERGY
                              ? (measure){ls_composition_of(&sample.frame),
                                          sample.energy / (double)sample.frame.atom_count, index}
                              : (measure){0, largest_of(&sample, h->label), index};
        count += isfinite(measures[count].value) && (h->label == LS_ENERGY || measures[count].value > 0);
    }

    if (h->label == LS_ENERGY) qsort(measures, count, sizeof *measures, by_composition);
    return count;
}

/* Atoms that collide have labels of any size, and those teach a model its repulsion. */
static ls_status has_collision(hunt *h, const ls_frame *frame, bool *collides) {
    const double collision = 0.72; /* of a bond's length */
    *collides = true;
    if (h->searches++ >= MOST_SEARCHES) return LS_OK;
    const ls_status status = ls_neighbours_find(&h->list, frame, collision * 2 * ls_largest_radius(frame));
    if (status != LS_OK) return status == LS_ERR_INPUT ? LS_OK : status;

    *collides = false;
    for (const ls_pair *pair = h->list.pairs; pair < h->list.pairs + h->list.count; pair++)
        *collides |= ls_bond_of(frame, pair).stretch < collision;
    return LS_OK;
}

/* The median distance of the peers from `centre`, among up to a few thousand of them that are evenly
 * spread. */
static double median_distance(const hunt *h, const measure *peers, size_t count, double centre,
                              bool is_signed) {
    enum { ENOUGH = 4096 };
    size_t taken = 0;
    for (size_t k = 0; k < count; k += ls_divide_up(count, ENOUGH))
        h->scratch[taken++] = is_signed ? peers[k].value - centre : fabs(peers[k].value - centre);
    return ls_quantile(h->scratch, taken, 0.5);
}

static ls_status hunt_among(hunt *h, const measure *peers, size_t count) {
    if (count < FEWEST_PEERS) return LS_OK;
    const double centre = h->label == LS_ENERGY ? median_distance(h, peers, count, 0, true) : 0;
    const double limit =
        fmax(wildness * median_distance(h, peers, count, centre, false), beyond_bonds[h->label]);

    for (const measure *m = peers; m < peers + count; m++) {
        if (fabs(m->value - centre) <= limit) continue;
        const ls_sample sample = ls_dataset_sample(h->file, m->index);
        bool collides;
        LS_CHECK(has_collision(h, &sample.frame, &collides));
        if (collides) continue;

        LS_CHECK(ls_dataset_leave_out(h->file, &sample, h->label));
        h->first = h->count++ ? ls_min_size(h->first, m->index) : m->index;
    }
    return LS_OK;
}

static ls_status hunt_label(hunt *h, measure *measures) {
    const size_t count = measure_frames(h, measures);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && measures[end].composition == measures[first].composition)
            end++;
        LS_CHECK(hunt_among(h, measures + first, end - first));
    }

    if (h->count)
        ls_log(LS_LOG_NOTICE, "%s: leaving out the wild %s of %zu of %zu frames, of which the first is %s",
               ls_dataset_path(h->file), ls_label_name(h->label), h->count, ls_dataset_size(h->file),
               ls_dataset_name_frame(h->file, h->first).text);
    return LS_OK;
}

/* Whether the neighbours of some atom do not balance, as they do in a perfect crystal. */
static ls_status is_lopsided(hunt *h, const ls_frame *frame, bool *lopsided) {
    const double longest_bond = 1.3, rounding = 1e-3;
    *lopsided = false;
    const ls_status status = ls_neighbours_find(&h->list, frame, longest_bond * 2 * ls_largest_radius(frame));
    if (status != LS_OK) return status == LS_ERR_INPUT ? LS_OK : status;

    double *pulls;
    LS_CHECK(LS_ALLOC(pulls, 3 * frame->atom_count));
    for (const ls_pair *pair = h->list.pairs; pair < h->list.pairs + h->list.count; pair++) {
        const ls_bond bond = ls_bond_of(frame, pair);
        const double strength = fmax(longest_bond - bond.stretch, 0) / bond.length;
        for (size_t c = 0; c < 3; c++) {
            pulls[3 * (size_t)pair->first + c] += strength * pair->vector[c];
            pulls[3 * (size_t)pair->second + c] -= strength * pair->vector[c];
        }
    }

    for (size_t k = 0; k < 3 * frame->atom_count; k++)
        *lopsided |= fabs(pulls[k]) > rounding;
    free(pulls);
    return LS_OK;
}

/* Only symmetry makes every force zero to the last digit. Otherwise zeros fill the column of a frame whose
 * forces were not computed. Once the searches are used up, a file that has had such zeros loses all its
 * later ones, which costs little since those of symmetry teach nothing. */
static ls_status hunt_zero_forces(hunt *h) {
    for (size_t index = 0; index < ls_dataset_size(h->file); index++) {
        const ls_sample sample = ls_dataset_sample(h->file, index);
        if (!sample.has[LS_FORCES] || largest_of(&sample, LS_FORCES) != 0) continue;
        bool is_void = h->count > 0;
        if (h->searches++ < MOST_SEARCHES) LS_CHECK(is_lopsided(h, &sample.frame, &is_void));
        if (!is_void) continue;

        LS_CHECK(ls_dataset_leave_out(h->file, &sample, LS_FORCES));
        if (h->count++ == 0) h->first = index;
    }

    if (h->count)
        ls_log(LS_LOG_NOTICE,
               "%s: leaving out the forces of %zu of %zu frames, first of %s, which are all exactly 0 "
               "though no symmetry makes them so",
               ls_dataset_path(h->file), h->count, ls_dataset_size(h->file),
               ls_dataset_name_frame(h->file, h->first).text);
    return LS_OK;
}

static ls_status hunt_in(ls_dataset *file, size_t *count) {
    hunt h = {.file = file};
    measure *measures = NULL;
    ls_status status;
    LS_TRY(LS_ALLOC(measures, ls_dataset_size(file)));
    LS_TRY(LS_ALLOC(h.scratch, ls_dataset_size(file)));
    for (; h.label < LS_LABEL_COUNT; h.label++) {
        h.count = 0;
        LS_TRY(hunt_label(&h, measures));
        *count += h.count;
    }

    h.count = h.searches = 0;
    LS_TRY(hunt_zero_forces(&h));
    *count += h.count;
done:
    ls_neighbours_release(&h.list);
    free(measures);
    free(h.scratch);
    return status;
}

/* The parts are searched one by one. The energies of a part that counts from another zero are not wild,
 * but are to be refused or shifted. */
ls_status ls_leave_out_wild_labels(ls_dataset *file, size_t *count) {
    for (size_t part = 0; part < ls_dataset_part_count(file); part++)
        LS_CHECK(hunt_in(ls_dataset_part(file, part), count));
    return LS_OK;
}

static ls_status find_cap(const ls_subset *frames, double *cap) {
    enum { ENOUGH = 4096 };
    const double strongest_bond = 20, times_usual = 10;
    double *largest;
    size_t count = 0;
    LS_CHECK(LS_ALLOC(largest, ENOUGH));
    for (size_t index = 0; index < frames->count; index += ls_divide_up(frames->count, ENOUGH)) {
        const ls_sample sample = ls_subset_sample(frames, index);
        largest[count] = largest_of(&sample, LS_FORCES);
        count += largest[count] > 0;
    }

    *cap = fmax(strongest_bond, times_usual * ls_quantile(largest, count, 0.5));
    free(largest);
    return LS_OK;
}

ls_status ls_tamed_force_rms(const ls_subset *frames, double *rms) {
    double cap, squares = 0, tamed = 0, count = 0;
    LS_CHECK(find_cap(frames, &cap));

    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        for (size_t k = 0; k < 3 * sample.frame.atom_count; k++) {
            const double square = sample.forces[k] * sample.forces[k];
            if (isnan(square)) continue;
            squares += square;
            tamed += square < cap * cap ? square : cap * cap;
            count++;
        }
    }
    *rms = squares > 2 * tamed ? sqrt(tamed / count) : 0;
    return LS_OK;
}
