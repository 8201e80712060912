#include "fit/contacts.h"

#include <math.h>
#include <string.h>

#include "atoms/neighbours.h"
#include "base/random.h"
#include "data/records.h"
#include "fit/replay.h"

/* The pair and its first shell. So small a cluster costs little, and is unlike the data, whose labels may be
 * of another level of theory. */
enum { CLUSTER_ATOMS = 12 };

/* A pair ends up at this share of its elements' shortest distance in the data, or further apart. */
#define CLOSEST 0.8

/* An atom or an image of one, as seen from the atom at the centre. */
typedef struct {
    double position[3];
    double rank; /* a squared distance, by which the sites are sorted */
    size_t place;
    uint8_t element;
} site;

typedef struct {
    const ls_subset *frames;
    const ls_model *parent;
    size_t count;
    ls_random random;

    double (*shortest)[LS_ELEMENT_COUNT]; /* squared distances by pair of elements, or 0 */
    ls_neighbours neighbours;
    size_t searched; /* the frame that those are of */
    site *sites;
    size_t site_count, site_capacity;
    ls_next_frame cluster;
} maker;

static double square(const double v[3]) {
    return v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
}

/* The frames of the clusters are spread evenly over the data. */
static ls_status search_frame(maker *m, size_t cluster, ls_frame *frame) {
    const size_t index = cluster * m->frames->count / m->count;
    *frame = ls_subset_sample(m->frames, index).frame;
    if (index == m->searched) return LS_OK;

    m->searched = index;
    return ls_neighbours_find(&m->neighbours, frame, ls_model_get_spec(m->parent)->r_max);
}

static ls_status find_shortest(maker *m) {
    for (size_t cluster = 0; cluster < m->count; cluster++) {
        ls_frame frame;
        LS_CHECK(search_frame(m, cluster, &frame));

        for (size_t p = 0; p < m->neighbours.count; p++) {
            const ls_pair *pair = &m->neighbours.pairs[p];
            const uint8_t a = frame.atomic_numbers[pair->first], b = frame.atomic_numbers[pair->second];
            if (m->shortest[a][b] == 0 || square(pair->vector) < m->shortest[a][b])
                m->shortest[a][b] = m->shortest[b][a] = square(pair->vector);
        }
    }
    return LS_OK;
}

static ls_status add_site(maker *m, uint8_t element, double sign, const double vector[3]) {
    LS_CHECK(LS_RESERVE(m->sites, m->site_capacity, m->site_count + 1));
    m->sites[m->site_count] = (site){
        {sign * vector[0], sign * vector[1], sign * vector[2]}, square(vector), m->site_count, element};
    m->site_count++;
    return LS_OK;
}

static int by_rank(const void *left, const void *right) {
    const site *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* Lists the centre and then its neighbours, the nearest first. */
static ls_status list_sites(maker *m, const ls_frame *frame, size_t centre) {
    m->site_count = 0;
    LS_CHECK(add_site(m, frame->atomic_numbers[centre], 1, (double[3]){0}));
    for (size_t p = 0; p < m->neighbours.count; p++) {
        const ls_pair *pair = &m->neighbours.pairs[p];
        if ((size_t)pair->first == centre)
            LS_CHECK(add_site(m, frame->atomic_numbers[pair->second], 1, pair->vector));
        if ((size_t)pair->second == centre)
            LS_CHECK(add_site(m, frame->atomic_numbers[pair->first], -1, pair->vector));
    }

    qsort(m->sites, m->site_count, sizeof *m->sites, by_rank);
    return LS_OK;
}

/* Moves the first two sites toward their midpoint, and sorts the others by their distance from it. */
static void squeeze(maker *m) {
    site *sites = m->sites;
    const double share = CLOSEST + (1 - CLOSEST) * ls_random_uniform(&m->random);
    const double scale = share * sqrt(m->shortest[sites[0].element][sites[1].element] / sites[1].rank);
    const double *end = sites[1].position, middle[3] = {end[0] / 2, end[1] / 2, end[2] / 2};

    for (size_t s = 0; s < m->site_count; s++) {
        for (size_t c = 0; c < 3; c++)
            sites[s].position[c] = (sites[s].position[c] - middle[c]) * (s < 2 ? scale : 1);
        sites[s].rank = square(sites[s].position);
    }
    qsort(sites + 2, m->site_count - 2, sizeof *sites, by_rank);
}

static ls_status add_cluster(maker *m, ls_reading *reading) {
    const size_t atoms = ls_min_size(m->site_count, CLUSTER_ATOMS);
    ls_next_frame *cluster = &m->cluster;
    cluster->record = ls_record_blank();
    cluster->record.atom_count = (uint32_t)atoms;

    for (size_t atom = 0; atom < atoms; atom++) {
        if (!ls_has_learned(m->parent, m->sites[atom].element)) return LS_OK;
        cluster->atomic_numbers[atom] = m->sites[atom].element;
        for (size_t c = 0; c < 3; c++) {
            cluster->positions[atom][c] = m->sites[atom].position[c];
            cluster->forces[atom][c] = NAN;
        }
    }
    return ls_reading_add(reading, cluster);
}

static ls_status make_clusters(void *context, ls_reading *reading) {
    maker *m = context;
    LS_CHECK(LS_ALLOC(m->shortest, LS_ELEMENT_COUNT));
    LS_CHECK(ls_next_frame_reserve(&m->cluster, CLUSTER_ATOMS));
    LS_CHECK(find_shortest(m));

    for (size_t cluster = 0; cluster < m->count; cluster++) {
        ls_frame frame;
        LS_CHECK(search_frame(m, cluster, &frame));
        LS_CHECK(list_sites(m, &frame, ls_random_bits(&m->random) % frame.atom_count));
        if (m->site_count < 2) continue;

        squeeze(m);
        LS_CHECK(add_cluster(m, reading));
    }
    return LS_OK;
}

ls_status ls_make_contacts(const ls_subset *frames, const ls_model *parent, size_t count, ls_dataset **out) {
    maker m = {.frames = frames, .parent = parent, .count = count, .searched = SIZE_MAX};
    ls_random_seed(&m.random, 1);
    const ls_status status = ls_dataset_make("the close contacts", make_clusters, &m, out);

    free(m.shortest);
    free(m.sites);
    ls_neighbours_release(&m.neighbours);
    ls_next_frame_release(&m.cluster);
    return status;
}
