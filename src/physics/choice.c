#include "physics/choice.h"

#include <math.h>

enum { MOST_CANDIDATES = 6 };

static const double PRICE_OF_AN_ATOM = 1e-4; /* in eV, so that the smallest of similar frames wins */

/* The shifts stand for the free atoms here, since only the order of frames matters. */
static double score_of(const ls_lab *lab, const ls_frame *frame, double energy) {
    const ls_model_spec *spec = lab->spec;
    for (size_t atom = 0; atom < frame->atom_count && spec->shifts.count; atom++) {
        const int type = spec->type_of_element[frame->atomic_numbers[atom]];
        if (type != LS_NO_TYPE) energy -= lab->energy_unit * ls_per_type_get(&spec->shifts, (size_t)type);
    }
    return energy / (double)frame->atom_count + PRICE_OF_AN_ATOM * (double)frame->atom_count;
}

typedef struct {
    size_t index;
    double score; /* infinite with no label */
} candidate;

static ls_status has_pair(ls_lab *lab, const ls_sample *sample, bool *has) {
    if (ls_neighbours_find(&lab->neighbours, &sample->frame, lab->spec->r_max) != LS_OK)
        return ls_sample_blame(sample, LS_COUNT_LINE, LS_ERR_INPUT);
    *has = lab->neighbours.count > 0;
    return LS_OK;
}

/* Keeps best[MOST_CANDIDATES + 1] in rising order. The last place only holds the one that drops out. */
static ls_status list_candidates(ls_lab *lab, const ls_subset *frames, candidate *best, size_t *count) {
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        const double score = isfinite(sample.energy)
                                 ? score_of(lab, &sample.frame, lab->energy_unit * sample.energy)
                                 : INFINITY;
        bool is_matter = false;
        if (*count < MOST_CANDIDATES || score < best[*count - 1].score)
            LS_CHECK(has_pair(lab, &sample, &is_matter));
        if (!is_matter) continue;

        size_t place = *count;
        for (; place > 0 && score < best[place - 1].score; place--)
            best[place] = best[place - 1];
        best[place] = (candidate){index, score};
        *count = ls_min_size(*count + 1, MOST_CANDIDATES);
    }
    return LS_OK;
}

ls_status ls_choose_frame(ls_lab *lab, const ls_subset *frames, size_t *index) {
    candidate best[MOST_CANDIDATES + 1] = {{0}};
    size_t count = 0;
    LS_CHECK(list_candidates(lab, frames, best, &count));
    if (!count)
        return ls_fail(LS_ERR_INPUT, "%s has no frame with two atoms within the model's cutoff of %g Å",
                       ls_dataset_path(frames->dataset), lab->spec->r_max);

    double lowest = INFINITY;
    *index = best[0].index;
    for (size_t i = 0; i < count && count > 1; i++) {
        const ls_sample sample = ls_subset_sample(frames, best[i].index);
        const ls_status status = ls_lab_measure(lab, &sample.frame);
        if (status != LS_OK) return ls_sample_blame(&sample, LS_COUNT_LINE, status);

        /* The labels may have another zero than the model, so they only nominate. */
        const double score = score_of(lab, &sample.frame, lab->last.energy);
        if (!(score < lowest)) continue;
        lowest = score;
        *index = best[i].index;
    }
    return LS_OK;
}

/* By equipartition, an atom's mean potential energy is 3/2 kT. */
double ls_data_temperature(const ls_lab *lab, const ls_subset *frames, const ls_frame *relaxed,
                           double energy) {
    size_t wanted[LS_ELEMENT_COUNT], counts[LS_ELEMENT_COUNT];
    ls_count_elements(relaxed, wanted);
    double excess = 0, atoms = 0;
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        ls_count_elements(&sample.frame, counts);
        bool is_alike = isfinite(sample.energy);
        for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
            is_alike &= counts[element] * relaxed->atom_count == wanted[element] * sample.frame.atom_count;
        if (!is_alike) continue;

        excess += lab->energy_unit * sample.energy - energy * (double)sample.frame.atom_count;
        atoms += (double)sample.frame.atom_count;
    }
    return excess / atoms / (1.5 * LS_BOLTZMANN);
}
