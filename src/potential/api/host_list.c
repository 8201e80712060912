#include "potential/api/host_list.h"

#include <math.h>

#include "atoms/lattice.h"
#include "base/memory.h"

static inline void find_vector(const ls_domain *domain, const ls_listed_pair *pair, double vector[3]) {
    const size_t from = 3 * (size_t)pair->places[0], to = 3 * (size_t)pair->places[1];
    for (size_t c = 0; c < 3; c++)
        vector[c] = domain->positions ? domain->positions[to + c] - domain->positions[from + c]
                                      : domain->vectors[to + c];
}

/* Listing */

/* A full list names each pair of owned atoms twice, and this is true of one of the two. Where an atom
 * pairs with its own image, the direction of the vector decides. A component near zero is passed over,
 * since the host's rounding may give it the same sign in both. */
static bool is_second_mention(const ls_domain *domain, const ls_listed_pair *pair) {
    if (pair->atoms[0] != pair->atoms[1]) return pair->atoms[0] > pair->atoms[1];
    double vector[3];
    find_vector(domain, pair, vector);

    int c = 0;
    while (c < 2 && fabs(vector[c]) < LS_MIN_DISTANCE / 2)
        c++;
    return vector[c] < 0;
}

static ls_status read_pair(const ls_domain *domain, size_t p, ls_listed_pair *pair) {
    const size_t atom_count = domain->owned_count + domain->ghost_count;
    const int32_t *atoms = domain->pairs + 2 * p;
    *pair = (ls_listed_pair){{atoms[0], atoms[1]}, {(int32_t)domain->pair_count, (int32_t)p}};

    if ((size_t)atoms[0] >= atom_count || (size_t)atoms[1] >= atom_count)
        return ls_fail(LS_ERR_ARG, "pairs[%zu] is (%d, %d), but the domain has %zu atoms with its ghosts", p,
                       atoms[0], atoms[1], atom_count);
    if (!domain->positions) return LS_OK;

    const int32_t *places = domain->places ? domain->places + 2 * p : atoms;
    if ((size_t)places[0] >= domain->position_count || (size_t)places[1] >= domain->position_count)
        return ls_fail(LS_ERR_ARG, "%s[%zu] is (%d, %d), but the domain has %zu positions",
                       domain->places ? "places" : "pairs", p, places[0], places[1], domain->position_count);
    pair->places[0] = places[0];
    pair->places[1] = places[1];
    return LS_OK;
}

/* A host that promises the same pairs wrongly gets the old ones. This check keeps their indices in range. */
static bool has_same_shape(const ls_domain *a, const ls_domain *b) {
    return a->size == b->size && a->owned_count == b->owned_count && a->ghost_count == b->ghost_count &&
           a->pair_count == b->pair_count && a->position_count == b->position_count &&
           !a->positions == !b->positions;
}

ls_status ls_host_list_take(ls_host_list *list, const ls_domain *domain) {
    if (has_same_shape(&list->made_for, domain)) return LS_OK;
    ls_host_list_forget(list);
    list->listed_count = 0;
    list->version++;

    for (size_t p = 0; p < domain->pair_count; p++) {
        ls_listed_pair pair;
        LS_CHECK(read_pair(domain, p, &pair));
        if (ls_min_size((size_t)pair.atoms[0], (size_t)pair.atoms[1]) >= domain->owned_count ||
            (domain->full && is_second_mention(domain, &pair)))
            continue;

        if (list->listed_count == list->listed_capacity)
            LS_CHECK(LS_RESERVE(list->listed, list->listed_capacity, list->listed_count + 1));
        list->listed[list->listed_count++] = pair;
    }

    list->made_for = *domain;
    return LS_OK;
}

/* Measuring */

static ls_status refuse(const ls_domain *domain, const ls_listed_pair *pair, const double *v) {
    const int32_t *atoms = pair->atoms, *places = pair->places;
    const bool is_finite = isfinite(ls_dot3(v, v));

    if (domain->positions && is_finite)
        return ls_fail(LS_ERR_INPUT, "positions[%d] and positions[%d] are on the same spot", places[0],
                       places[1]);
    if (domain->positions)
        return ls_fail(LS_ERR_INPUT,
                       "from positions[%d] to positions[%d] is (%g, %g, %g), expected a finite length",
                       places[0], places[1], v[0], v[1], v[2]);
    if (is_finite)
        return ls_fail(LS_ERR_INPUT, "the atoms of pairs[%d], (%d, %d), are on the same spot", places[1],
                       atoms[0], atoms[1]);
    return ls_fail(LS_ERR_INPUT, "vectors[%d] is (%g, %g, %g), expected a finite length", places[1], v[0],
                   v[1], v[2]);
}

ls_status ls_host_list_measure(ls_host_list *list, const ls_domain *domain, double cutoff) {
    list->pair_count = 0;
    for (size_t k = 0; k < list->listed_count; k++) {
        const ls_listed_pair *listed = &list->listed[k];
        if (list->pair_count == list->pair_capacity)
            LS_CHECK(LS_RESERVE(list->pairs, list->pair_capacity, list->pair_count + 1));
        ls_pair *pair = &list->pairs[list->pair_count];
        *pair = (ls_pair){.first = listed->atoms[0], .second = listed->atoms[1]};
        find_vector(domain, listed, pair->vector);

        const double square = ls_dot3(pair->vector, pair->vector);
        if (!isfinite(square) || square < LS_MIN_DISTANCE * LS_MIN_DISTANCE)
            return refuse(domain, listed, pair->vector);
        list->pair_count += square < cutoff * cutoff; /* a branch here would be mispredicted all the time */
    }
    return LS_OK;
}

void ls_host_list_release(ls_host_list *list) {
    free(list->listed);
    free(list->pairs);
}
