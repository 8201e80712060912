#include "report/gather/dimers.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "base/team.h"

enum { MOST_SURVEYED_ATOMS = 500000, LEAST_SURVEYED_FRAMES = 16 };
enum { SURVEYS_A_PREDICTION = 20 }; /* so many searches for neighbours cost about as much as one prediction */

static const double CLOSEST = 0.08; /* of the cutoff */

/* The lightest element of a type, or -1 if it has none. */
static int element_of(const ls_model_spec *spec, size_t type) {
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (spec->type_of_element[element] == (int)type) return element;
    return -1;
}

static size_t pair_index(size_t a, size_t b) {
    const size_t high = ls_max_size(a, b);
    return high * (high + 1) / 2 + ls_min_size(a, b);
}

static void count_pairs(const ls_model_spec *spec, const ls_frame *frame, const ls_neighbours *list,
                        ls_dimer *dimers) {
    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++) {
        const int a = spec->type_of_element[frame->atomic_numbers[pair->first]],
                  b = spec->type_of_element[frame->atomic_numbers[pair->second]];
        if (a == LS_NO_TYPE || b == LS_NO_TYPE) continue;

        ls_dimer *dimer = &dimers[pair_index((size_t)a, (size_t)b)];
        const double distance = sqrt(ls_dot3(pair->vector, pair->vector));
        if (distance >= dimer->cutoff) continue;

        dimer->pairs++;
        dimer->histogram[ls_min_size((size_t)(distance / dimer->cutoff * LS_DISTANCE_BINS),
                                     LS_DISTANCE_BINS - 1)]++;
        if (distance < dimer->covered.low) dimer->covered.low = distance;
        if (distance > dimer->covered.high) dimer->covered.high = distance;
    }
}

static ls_status survey(const ls_model_spec *spec, const ls_subset *training, ls_effort effort,
                        ls_dimer *dimers, size_t *surveyed) {
    ls_neighbours list = {0};
    ls_status status = LS_OK;
    ls_even_order order = ls_even_order_of(training);
    for (size_t atoms = 0; *surveyed < training->count && atoms < MOST_SURVEYED_ATOMS; ++*surveyed) {
        if (*surveyed / SURVEYS_A_PREDICTION >= effort.training_frames ||
            (*surveyed >= LEAST_SURVEYED_FRAMES && ls_effort_is_spent(effort)))
            break;

        const ls_sample sample = ls_even_order_next(&order);
        LS_TRY(ls_neighbours_find(&list, &sample.frame, spec->r_max));
        count_pairs(spec, &sample.frame, &list, dimers);
        atoms += sample.frame.atom_count;
    }
done:
    ls_neighbours_release(&list);
    return status;
}

static int by_types(const void *a, const void *b) {
    const size_t *x = ((const ls_dimer *)a)->types, *y = ((const ls_dimer *)b)->types;
    return x[0] != y[0] ? (x[0] > y[0]) - (x[0] < y[0]) : (x[1] > y[1]) - (x[1] < y[1]);
}

static int commonest_first(const void *a, const void *b) {
    const size_t x = ((const ls_dimer *)a)->pairs, y = ((const ls_dimer *)b)->pairs;
    return x != y ? (x < y) - (x > y) : by_types(a, b);
}

typedef struct {
    const ls_evaluators *evaluators;
    ls_dimer *dimers;
} job;

static ls_status trace(void *context, size_t index, size_t worker) {
    const job *j = context;
    const ls_model_spec *spec = j->evaluators->spec;
    ls_dimer *dimer = &j->dimers[index];
    const uint8_t elements[2] = {(uint8_t)element_of(spec, dimer->types[0]),
                                 (uint8_t)element_of(spec, dimer->types[1])};
    double positions[6] = {[3] = 2 * spec->r_max};
    const ls_frame frame = {.atom_count = 2, .atomic_numbers = elements, .positions = positions};

    ls_prediction prediction;
    LS_CHECK(ls_evaluate(j->evaluators->of[worker], &frame, &prediction));
    const double apart = prediction.energy;

    for (size_t k = 0; k < LS_DIMER_POINTS; k++) {
        positions[3] = dimer->cutoff * (CLOSEST + (1 - CLOSEST) * (double)k / (LS_DIMER_POINTS - 1));
        LS_CHECK(ls_evaluate(j->evaluators->of[worker], &frame, &prediction));
        dimer->distances[k] = positions[3];
        dimer->energies[k] = prediction.energy - apart;
    }
    return LS_OK;
}

/* Moves the chosen dimers to the front, in the order of their types, and returns their count. With
 * `keeps_to_data` it leaves out types that the data lack, of which a parent may have brought many. */
static size_t choose(const ls_model_spec *spec, ls_dimer *all, size_t count, bool keeps_to_data,
                     size_t *possible) {
    bool is_shown[LS_MAX_TYPES];
    for (size_t type = 0; type < spec->type_count; type++)
        is_shown[type] = !keeps_to_data && element_of(spec, type) >= 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].pairs) is_shown[all[i].types[0]] = is_shown[all[i].types[1]] = true;

    *possible = 0;
    for (size_t i = 0; i < count; i++)
        if (is_shown[all[i].types[0]] && is_shown[all[i].types[1]]) all[(*possible)++] = all[i];
    qsort(all, *possible, sizeof *all, commonest_first);
    const size_t chosen = ls_min_size(*possible, LS_MOST_DIMERS);
    qsort(all, chosen, sizeof *all, by_types);
    return chosen;
}

ls_status ls_find_dimers(const ls_evaluators *evaluators, const ls_subset *training, ls_effort effort,
                         ls_findings *findings) {
    const ls_model_spec *spec = evaluators->spec;
    const size_t count = pair_index(spec->type_count, 0);
    ls_dimer *all;
    LS_CHECK(LS_ALLOC(all, count));
    for (size_t a = 0; a < spec->type_count; a++)
        for (size_t b = a; b < spec->type_count; b++)
            all[pair_index(a, b)] =
                (ls_dimer){.types = {a, b},
                           .cutoff = fmax(ls_model_spec_cutoff(spec, a, b), ls_model_spec_cutoff(spec, b, a)),
                           .covered = {INFINITY, 0}};

    ls_status status = LS_OK;
    findings->training_frames = training ? training->count : 0;
    if (training) LS_TRY(survey(spec, training, effort, all, &findings->surveyed_frames));
    const size_t chosen = choose(spec, all, count, findings->has_parent && training, &findings->pair_count);
    LS_TRY(ls_team_run(evaluators->count, chosen, trace, &(job){evaluators, all}));

    LS_TRY(LS_POOL_ALLOC(&findings->pool, findings->dimers, chosen));
    for (size_t i = 0; i < chosen; i++) {
        all[i].name = ls_pool_format(&findings->pool, "%s–%s", spec->type_names[all[i].types[0]],
                                     spec->type_names[all[i].types[1]]);
        if (!all[i].name) LS_TRY(LS_ERR_MEMORY);
        findings->dimers[findings->dimer_count++] = all[i];
    }
done:
    free(all);
    return status;
}
