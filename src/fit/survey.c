#include "fit/survey.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "base/log.h"
#include "base/team.h"
#include "data/meter.h"
#include "fit/check.h"
#include "lockstep/statistics.h"

/* The bins: per-atom and total energies, then for each type neighbour counts, then for each type forces. */
enum { ENERGY_BIN, TOTAL_ENERGY_BIN, FIRST_NEIGHBOUR_BIN };

enum { PAIRS_PER_ATOM = 4 }; /* an atom's own work, in pairs; it only balances the load */

typedef struct {
    ls_neighbours neighbours;
    ls_statistics *statistics;
    int32_t *types;
    double *neighbour_counts;
    size_t type_capacity, count_capacity;
} surveyor;

typedef struct {
    const ls_model_spec *spec;
    const ls_subset *frames;
    size_t first, count; /* this rank's frames */
    float *costs;        /* of those */
    surveyor *workers;
} survey;

static size_t first_force_bin(const ls_model_spec *spec) {
    return FIRST_NEIGHBOUR_BIN + spec->type_count;
}

static bool reaches(const ls_model_spec *spec, int32_t centre, int32_t neighbour, const double vector[3]) {
    if (!spec->has_pair_cutoffs) return true;
    const double length = sqrt(ls_dot3(vector, vector));
    return length <= spec->pair_cutoffs[centre][neighbour];
}

static ls_status tally_frame(surveyor *w, const ls_model_spec *spec, const ls_sample *sample) {
    const size_t atoms = sample->frame.atom_count;
    LS_CHECK(LS_RESERVE(w->types, w->type_capacity, atoms));
    LS_CHECK(LS_RESERVE(w->neighbour_counts, w->count_capacity, atoms));
    for (size_t i = 0; i < atoms; i++) {
        w->types[i] = spec->type_of_element[sample->frame.atomic_numbers[i]];
        w->neighbour_counts[i] = 0;
    }

    for (size_t n = 0; n < w->neighbours.count; n++) {
        const ls_pair *pair = &w->neighbours.pairs[n];
        const int32_t first = w->types[pair->first], second = w->types[pair->second];
        w->neighbour_counts[pair->first] += reaches(spec, first, second, pair->vector);
        w->neighbour_counts[pair->second] += reaches(spec, second, first, pair->vector);
    }

    const double per_atom_energy = sample->energy / (double)atoms;
    LS_CHECK(ls_statistics_add(w->statistics, ENERGY_BIN, &per_atom_energy, 1, LS_SKIP_NAN));
    LS_CHECK(ls_statistics_add(w->statistics, TOTAL_ENERGY_BIN, &sample->energy, 1, LS_SKIP_NAN));
    LS_CHECK(ls_statistics_add_rows(w->statistics, FIRST_NEIGHBOUR_BIN, w->types, w->neighbour_counts, atoms,
                                    1, LS_SKIP_NAN));
    return ls_statistics_add_rows(w->statistics, first_force_bin(spec), w->types, sample->forces, atoms, 3,
                                  LS_SKIP_NAN);
}

static ls_status survey_frame(void *context, size_t index, size_t worker) {
    const survey *s = context;
    /* The first worker is the main thread. This rank's progress stands for that of all ranks. */
    const size_t total = s->frames->count;
    if (worker == 0)
        LS_CHECK(ls_meter_report((ls_meter){"surveying", ls_dataset_path(s->frames->dataset),
                                            index * total / s->count, .total = total}));

    surveyor *w = &s->workers[worker];
    const ls_sample sample = ls_subset_sample(s->frames, s->first + index);
    const ls_status status = ls_neighbours_find(&w->neighbours, &sample.frame, s->spec->r_max);
    if (status != LS_OK) return ls_sample_blame(&sample, LS_COUNT_LINE, status);
    s->costs[index] = (float)(w->neighbours.count + PAIRS_PER_ATOM * sample.frame.atom_count);
    return w->statistics ? tally_frame(w, s->spec, &sample) : LS_OK;
}

size_t ls_pairs_of_cost(float cost, size_t atoms) {
    return (size_t)nextafterf(cost, INFINITY) - PAIRS_PER_ATOM * atoms;
}

/* Leaves this rank's statistics with the first worker. */
static ls_status survey_share(survey *s, size_t threads, bool wants_statistics) {
    for (size_t k = 0; k < threads && wants_statistics; k++)
        LS_CHECK(
            ls_statistics_create(first_force_bin(s->spec) + s->spec->type_count, &s->workers[k].statistics));
    LS_CHECK(ls_team_run(threads, s->count, survey_frame, s));
    for (size_t k = 1; k < threads && wants_statistics; k++)
        LS_CHECK(ls_statistics_merge(s->workers[0].statistics, s->workers[k].statistics));
    return LS_OK;
}

static void summarise(const ls_statistics *bins, const survey *s, ls_data_statistics *out) {
    const ls_model_spec *spec = s->spec;
    const size_t types = spec->type_count, force_bin = first_force_bin(spec);
    *out = (ls_data_statistics){
        .type_count = types,
        .num_neighbors_mean = ls_statistics_get(bins, FIRST_NEIGHBOUR_BIN, types, LS_STAT_MEAN),
        .per_atom_energy_mean = ls_statistics_get(bins, ENERGY_BIN, 1, LS_STAT_MEAN),
        .per_atom_energy_std = ls_statistics_get(bins, ENERGY_BIN, 1, LS_STAT_STD),
        .total_energy_std = ls_statistics_get(bins, TOTAL_ENERGY_BIN, 1, LS_STAT_STD),
        .forces_rms = ls_statistics_get(bins, force_bin, types, LS_STAT_RMS),
    };

    for (size_t type = 0; type < types; type++) {
        const double neighbours = ls_statistics_get(bins, FIRST_NEIGHBOUR_BIN + type, 1, LS_STAT_MEAN);
        const double forces = ls_statistics_get(bins, force_bin + type, 1, LS_STAT_RMS);
        out->per_type_num_neighbors_mean[type] = isnan(neighbours) ? out->num_neighbors_mean : neighbours;
        out->per_type_forces_rms[type] = isnan(forces) ? out->forces_rms : forces;
        if (isnan(neighbours) || (isnan(forces) && !isnan(out->forces_rms)))
            ls_log(LS_LOG_WARNING,
                   "%s: the training frames have no %s of type %s, which gets the statistics of all atoms",
                   ls_dataset_path(s->frames->dataset), isnan(neighbours) ? "atoms" : "forces on atoms",
                   spec->type_names[type]);
    }
}

static void release_workers(surveyor *workers, size_t count) {
    for (size_t k = 0; workers && k < count; k++) {
        ls_neighbours_release(&workers[k].neighbours);
        ls_statistics_destroy(workers[k].statistics);
        free(workers[k].types);
        free(workers[k].neighbour_counts);
    }
    free(workers);
}

/* Each rank takes consecutive frames, so the fault that is reported is the first one, on any launch. */
ls_status ls_survey(ls_world *world, const ls_model_spec *spec, ls_pool *pool, ls_fit_set *set,
                    ls_data_statistics *statistics) {
    const size_t threads = ls_world_threads(world), ranks = ls_world_size(world);
    const size_t total = set->frames.count, share = ls_divide_up(total, ranks);
    survey s = {
        .spec = spec, .frames = &set->frames, .first = ls_min_size(ls_world_rank(world) * share, total)};
    s.count = ls_min_size(share, total - s.first);

    float *costs = NULL;
    ls_status status = ls_check_set(spec, set);
    if (status == LS_OK) status = LS_POOL_ALLOC(pool, costs, ranks * share);
    if (status == LS_OK) status = LS_ALLOC(s.costs, share);
    if (status == LS_OK) status = LS_ALLOC(s.workers, threads);
    if (status == LS_OK) status = survey_share(&s, threads, statistics != NULL);

    LS_TRY(ls_world_agree(world, status));
    LS_TRY(ls_world_all_gather(world, s.costs, share * sizeof *costs, costs));
    set->costs = costs;
    if (statistics && s.workers) {
        LS_TRY(ls_statistics_merge_ranks(s.workers[0].statistics, world));
        summarise(s.workers[0].statistics, &s, statistics);
    }
done:
    release_workers(s.workers, threads);
    free(s.costs);
    return status;
}

ls_status ls_data_statistics_get(const ls_data_statistics *statistics, const char *name, ls_per_type *values,
                                 bool *is_per_type) {
    const struct {
        const char *name;
        const double *values;
        bool is_per_type;
    } table[] = {
        {"num_neighbors_mean", &statistics->num_neighbors_mean, false},
        {"per_atom_energy_mean", &statistics->per_atom_energy_mean, false},
        {"forces_rms", &statistics->forces_rms, false},
        {"per_type_num_neighbors_mean", statistics->per_type_num_neighbors_mean, true},
        {"per_type_forces_rms", statistics->per_type_forces_rms, true},
        {"per_atom_energy_std", &statistics->per_atom_energy_std, false},
        {"total_energy_std", &statistics->total_energy_std, false},
    };

    for (size_t k = 0; k < LS_COUNT(table); k++) {
        if (strcmp(name, table[k].name) != 0) continue;
        *is_per_type = table[k].is_per_type;
        values->count = *is_per_type ? statistics->type_count : 1;
        for (size_t type = 0; type < values->count; type++) {
            values->values[type] = table[k].values[type];
            if (!isfinite(values->values[type]))
                return ls_fail(LS_ERR_INPUT, "the training frames lack the finite labels that %s needs",
                               name);
        }
        return LS_OK;
    }

    ls_set_error("there is no statistic %s; there are %s", name, table[0].name);
    for (size_t k = 1; k < LS_COUNT(table); k++)
        ls_set_error("%s, %s", ls_last_error(), table[k].name);
    return LS_ERR_INPUT;
}
