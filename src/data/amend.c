#include "data/amend.h"

#include <math.h>

#include "data/records.h"

struct ls_amendments {
    double offsets[LS_ELEMENT_COUNT];
    bool has_offsets;
    bool (*is_left_out)[LS_LABEL_COUNT]; /* by the frame's number, or NULL */
    double *no_forces;                   /* NaN */
    size_t force_count;
};

static ls_status open_amendments(struct ls_dataset *dataset) {
    return dataset->amendments ? LS_OK : LS_POOL_ALLOC(&dataset->pool, dataset->amendments, 1);
}

ls_status ls_dataset_leave_out(struct ls_dataset *dataset, const ls_sample *sample, ls_label label) {
    LS_CHECK(open_amendments(dataset));
    struct ls_amendments *a = dataset->amendments;
    if (!a->is_left_out)
        LS_CHECK(LS_POOL_ALLOC(&dataset->pool, a->is_left_out, dataset->contents.frame_count + 1));

    const size_t count = 3 * sample->frame.atom_count;
    if (label == LS_FORCES && count > a->force_count) {
        LS_CHECK(LS_POOL_ALLOC(&dataset->pool, a->no_forces, 2 * count));
        for (a->force_count = 0; a->force_count < 2 * count; a->force_count++)
            a->no_forces[a->force_count] = NAN;
    }
    a->is_left_out[sample->number][label] = true;
    return LS_OK;
}

ls_status ls_dataset_lower_energies(struct ls_dataset *dataset, const double offsets[LS_ELEMENT_COUNT]) {
    LS_CHECK(open_amendments(dataset));
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        dataset->amendments->offsets[element] += offsets[element];
    dataset->amendments->has_offsets = true;
    return LS_OK;
}

void ls_amend_sample(const struct ls_dataset *dataset, ls_sample *sample) {
    const struct ls_amendments *a = dataset->amendments;
    if (!a) return;
    double offset = 0;
    for (size_t atom = 0; a->has_offsets && atom < sample->frame.atom_count; atom++)
        offset += a->offsets[sample->frame.atomic_numbers[atom]];
    sample->energy -= offset;
    if (!a->is_left_out) return;

    const bool *is_left_out = a->is_left_out[sample->number];
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sample->has[label] &= !is_left_out[label];
    if (is_left_out[LS_ENERGY]) sample->energy = NAN;
    if (is_left_out[LS_FORCES]) sample->forces = a->no_forces;
    for (int k = 0; k < 9 && is_left_out[LS_STRESS]; k++)
        sample->stress[k / 3][k % 3] = NAN;
}
