#include "fit/free_atoms.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "fit/cohesion.h"
#include "fit/shifts.h"

/* Atoms are pulled apart in dimers and in small cells. Searching every large frame would be slow. */
enum { MOST_UNBOUND_ATOMS = 8 };

/* The least distance between two atoms of an unbound frame, which is infinite beyond the cutoff.
 * Gives 0 if any two are bound. */
static double spacing_if_unbound(const ls_frame *frame, double cutoff, ls_neighbours *list) {
    if (frame->atom_count > MOST_UNBOUND_ATOMS || ls_neighbours_find(list, frame, cutoff) != LS_OK) return 0;

    double least = INFINITY;
    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++) {
        const double length = sqrt(ls_dot3(pair->vector, pair->vector));
        if (length < ls_bond_reach(frame->atomic_numbers[pair->first], frame->atomic_numbers[pair->second]))
            return 0;
        least = fmin(least, length);
    }
    return least;
}

static bool has_one_element(const ls_frame *frame) {
    for (size_t atom = 1; atom < frame->atom_count; atom++)
        if (frame->atomic_numbers[atom] != frame->atomic_numbers[0]) return false;
    return frame->atom_count > 0;
}

/* Of several states of a lone atom, the lowest is the one that matter comes apart into. */
void ls_find_free_atoms(const ls_model_spec *spec, const ls_subset *frames, ls_per_type *energies) {
    double widest[LS_MAX_TYPES] = {0};
    *energies = ls_unknown_shifts(spec);
    ls_neighbours list = {0};
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        if (!isfinite(sample.energy) || !has_one_element(&sample.frame)) continue;
        const double spacing = spacing_if_unbound(&sample.frame, spec->r_max, &list);
        if (spacing == 0) continue;

        const int type = spec->type_of_element[sample.frame.atomic_numbers[0]];
        const double energy = sample.energy / (double)sample.frame.atom_count;
        if (spacing > widest[type] || (spacing == widest[type] && energy < energies->values[type])) {
            widest[type] = spacing;
            energies->values[type] = energy;
        }
    }
    ls_neighbours_release(&list);
}

/* parted[frames] gets the energy that each frame's atoms would have when free, if the frame were the most
 * stable matter of its composition. */
static void part_frames(const ls_model_spec *spec, const ls_subset *frames, double ev, double *parted) {
    ls_neighbours list = {0};
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        const bool is_bound = spacing_if_unbound(&sample.frame, spec->r_max, &list) == 0;
        parted[index] = sample.energy + (is_bound ? ev * ls_atomization_energy(&sample.frame) : 0);
    }
    ls_neighbours_release(&list);
}

static int compare_numbers(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double fitted_energy(const ls_model_spec *spec, const ls_subset *frames, size_t index,
                            const ls_per_type *fit) {
    const ls_frame frame = ls_subset_sample(frames, index).frame;
    return ls_sum_of_shifts(spec, fit, &frame);
}

/* Hot frames, surfaces and clusters are bound less than the tables say, so a plain fit comes out too high.
 * Each round here cuts the energies above the fit down to it, and so it sinks to the most stable frames of
 * each composition. */
static ls_status fit_from_below(const ls_model_spec *spec, const ls_subset *frames, const double *parted,
                                double *cut, ls_per_type *fit) {
    enum { ROUNDS = 8 };
    memcpy(cut, parted, frames->count * sizeof *cut);
    for (size_t round = 0; round < ROUNDS; round++) {
        *fit = ls_unknown_shifts(spec);
        LS_CHECK(ls_fit_shifts(spec, frames, cut, fit, &(size_t){0}));
        for (size_t index = 0; index < frames->count; index++)
            if (isfinite(cut[index])) cut[index] = fmin(cut[index], fitted_energy(spec, frames, index, fit));
    }
    return LS_OK;
}

/* How far the most stable frames still are from the fit, per atom. The very lowest may be mislabelled. */
static double lowest_rest(const ls_model_spec *spec, const ls_subset *frames, const double *parted,
                          const ls_per_type *fit, double *rests) {
    enum { FRAMES_PER_OUTLIER = 50 };
    size_t count = 0;
    for (size_t index = 0; index < frames->count; index++)
        if (isfinite(parted[index]))
            rests[count++] = (parted[index] - fitted_energy(spec, frames, index, fit)) /
                             (double)ls_subset_sample(frames, index).frame.atom_count;
    qsort(rests, count, sizeof *rests, compare_numbers);
    return rests[count / FRAMES_PER_OUTLIER];
}

ls_status ls_estimate_free_atoms(const ls_model_spec *spec, const ls_subset *frames, double ev,
                                 ls_per_type *energies) {
    ls_status status = LS_OK;
    double *parted = NULL, *scratch = NULL;
    LS_TRY(LS_ALLOC(parted, frames->count));
    LS_TRY(LS_ALLOC(scratch, frames->count));
    part_frames(spec, frames, ev, parted);

    ls_per_type fit;
    LS_TRY(fit_from_below(spec, frames, parted, scratch, &fit));
    const double rest = lowest_rest(spec, frames, parted, &fit, scratch);
    for (size_t type = 0; type < fit.count; type++)
        fit.values[type] += rest;

    /* Fit the same sums once more, so that they are shared among the types as the known energies suggest. */
    size_t decided = 0;
    for (size_t index = 0; index < frames->count; index++)
        if (isfinite(parted[index])) parted[index] = fitted_energy(spec, frames, index, &fit);
    LS_TRY(ls_fit_shifts(spec, frames, parted, energies, &decided));
    ls_remark_on_open_shifts(frames, decided, spec->type_count);
done:
    free(parted);
    free(scratch);
    return status;
}

ls_status ls_excess_binding(const ls_model_spec *spec, const ls_subset *frames, double ev,
                            const ls_per_type *energies, double *excess) {
    double *excesses;
    size_t count = 0;
    LS_CHECK(LS_ALLOC(excesses, frames->count));
    ls_neighbours list = {0};
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        if (!isfinite(sample.energy) || spacing_if_unbound(&sample.frame, spec->r_max, &list) > 0) continue;
        const double binding = ls_sum_of_shifts(spec, energies, &sample.frame) - sample.energy;
        excesses[count++] =
            (binding - ev * ls_atomization_energy(&sample.frame)) / (double)sample.frame.atom_count;
    }
    ls_neighbours_release(&list);

    qsort(excesses, count, sizeof *excesses, compare_numbers);
    *excess = count > 0 ? excesses[count / 2] : 0;
    free(excesses);
    return LS_OK;
}
