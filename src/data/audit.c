#include "data/audit.h"

#include <math.h>

#include "atoms/composition.h"
#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "base/log.h"
#include "data/meter.h"

enum { FEWEST_PEERS = 10 }; /* among fewer frames, none counts as an outlier */

static const double overlap = 0.5; /* the shortest bond, that of H2, is 0.74 */

/* An outlier is this many times further from the median than nine in ten of its peers are. */
static const double wildness = 30;

typedef struct {
    uint64_t composition;
    double value;
    size_t index;
} measure;

/* How many frames have some fault, and the worst of them. */
typedef struct {
    size_t count, index;
    double badness, value, usual;
} finding;

static void add_finding(finding *all, finding one) {
    one.count = all->count + 1;
    if (all->count == 0 || one.badness > all->badness) *all = one;
    all->count = one.count;
}

static ls_status warn_of_overlaps(const ls_dataset *dataset, size_t stride) {
    ls_neighbours list = {0};
    finding found = {0};
    ls_pair closest = {0};
    ls_status status = LS_OK;

    for (size_t index = 0; index < ls_dataset_size(dataset); index += stride) {
        LS_TRY(ls_meter_report(
            (ls_meter){"checking", ls_dataset_path(dataset), index, .total = ls_dataset_size(dataset)}));
        const ls_sample sample = ls_dataset_sample(dataset, index);
        const ls_status search = ls_neighbours_find(&list, &sample.frame, overlap);
        if (search == LS_ERR_MEMORY) LS_TRY(search);
        if (search != LS_OK || list.count == 0) continue; /* whoever uses a bad frame refuses it */

        for (const ls_pair *pair = list.pairs; pair < list.pairs + list.count; pair++) {
            const double distance = sqrt(ls_dot3(pair->vector, pair->vector));
            if (found.value > 0 && distance >= found.value) continue;
            found = (finding){.count = found.count, .index = index, .value = distance};
            closest = *pair;
        }
        found.count++;
    }

    if (found.count)
        ls_log(LS_LOG_WARNING,
               "%s: atoms overlap, or lengths are not in angstrom, in %zu of the frames: "
               "in %s, atoms %d and %d are %.3g apart",
               ls_dataset_path(dataset), found.count, ls_dataset_name_frame(dataset, found.index).text,
               closest.first + 1, closest.second + 1, found.value);
done:
    ls_neighbours_release(&list);
    return status;
}

static int by_composition_and_value(const void *first, const void *second) {
    const measure *a = first, *b = second;
    if (a->composition != b->composition) return a->composition < b->composition ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

/* The peers are sorted by value. Nine in ten of them lie between the two that are `tail` from either end. */
static void find_outliers(const measure *peers, size_t count, finding *found) {
    if (count < FEWEST_PEERS) return;
    const size_t tail = ls_max_size(count / 20, 1);
    const double median = peers[count / 2].value;
    const double spread = fmax(median - peers[tail].value, peers[count - 1 - tail].value - median);
    /* Where most frames are alike, as relaxed ones are, the spread says nothing. */
    if (spread <= 1e-9 * fabs(median)) return;

    for (const measure *m = peers; m < peers + count; m++) {
        const double badness = fabs(m->value - median) / spread;
        if (badness > wildness)
            add_finding(found,
                        (finding){.index = m->index, .badness = badness, .value = m->value, .usual = median});
    }
}

/* Energies are compared among frames of one composition. */
static measure energy_per_atom(const ls_sample *sample) {
    return (measure){.composition = ls_composition_of(&sample->frame),
                     .value = sample->energy / (double)sample->frame.atom_count};
}

/* Labels that are absent, or zero as on an isolated atom, measure NaN. */
static measure largest_of(const double *values, size_t count) {
    double largest = 0;
    for (size_t k = 0; k < count; k++)
        largest = fabs(values[k]) > largest ? fabs(values[k]) : largest;
    return (measure){.value = largest > 0 ? largest : NAN};
}

static measure largest_force(const ls_sample *sample) {
    return largest_of(sample->forces, 3 * sample->frame.atom_count);
}

static measure largest_stress(const ls_sample *sample) {
    return largest_of((const double *)sample->stress, 9);
}

static void warn_of_outliers(const ls_dataset *dataset, size_t stride, ls_label label, measure *measures) {
    static const struct {
        const char *name;
        measure (*of)(const ls_sample *);
    } kinds[LS_LABEL_COUNT] = {{"energy per atom", energy_per_atom},
                               {"largest force", largest_force},
                               {"largest stress", largest_stress}};
    size_t count = 0;

    for (size_t index = 0; index < ls_dataset_size(dataset); index += stride) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        if (!sample.has[label]) continue;
        measures[count] = kinds[label].of(&sample);
        measures[count].index = index;
        count += isfinite(measures[count].value) != 0;
    }

    qsort(measures, count, sizeof *measures, by_composition_and_value);
    finding found = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && measures[end].composition == measures[first].composition)
            end++;
        find_outliers(measures + first, end - first, &found);
    }

    if (found.count)
        ls_log(LS_LOG_WARNING,
               "%s: the %s is a wild outlier in %zu of the frames: %s has %.6g, where the median is %.6g",
               ls_dataset_path(dataset), kinds[label].name, found.count,
               ls_dataset_name_frame(dataset, found.index).text, found.value, found.usual);
}

ls_status ls_audit(const ls_dataset *dataset, size_t most_frames) {
    const size_t size = ls_dataset_size(dataset),
                 stride = size <= most_frames ? 1 : ls_divide_up(size, most_frames);
    LS_CHECK(warn_of_overlaps(dataset, stride));

    measure *measures;
    LS_CHECK(LS_ALLOC(measures, ls_divide_up(size, stride)));
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        warn_of_outliers(dataset, stride, label, measures);
    free(measures);
    return LS_OK;
}
