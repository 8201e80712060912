#include "data/amend.h"

#include <math.h>
#include <string.h>

#include "data/records.h"

struct ls_amendments {
    double *offsets;                     /* of the energy, by the frame's place, or NULL */
    bool (*is_left_out)[LS_LABEL_COUNT]; /* likewise, or NULL */
    const double **given;                /* likewise, or NULL */
    double *no_forces;                   /* [force_count] NaNs, in place of forces that are left out */
    size_t force_count;
};

static ls_status open_amendments(struct ls_dataset *dataset) {
    return dataset->amendments ? LS_OK : LS_POOL_ALLOC(&dataset->pool, dataset->amendments, 1);
}

ls_status ls_dataset_leave_out(struct ls_dataset *dataset, const ls_sample *sample, ls_label label) {
    if (dataset->whole) dataset = dataset->whole;
    LS_CHECK(open_amendments(dataset));
    struct ls_amendments *a = dataset->amendments;
    if (!a->is_left_out)
        LS_CHECK(LS_POOL_ALLOC(&dataset->pool, a->is_left_out, dataset->contents.frame_count));

    const size_t count = 3 * sample->frame.atom_count;
    if (label == LS_FORCES && count > a->force_count) {
        LS_CHECK(LS_POOL_ALLOC(&dataset->pool, a->no_forces, 2 * count));
        for (a->force_count = 0; a->force_count < 2 * count; a->force_count++)
            a->no_forces[a->force_count] = NAN;
    }

    a->is_left_out[sample->place][label] = true;
    return LS_OK;
}

ls_status ls_dataset_lower_energies(struct ls_dataset *dataset, const double offsets[LS_ELEMENT_COUNT]) {
    struct ls_dataset *whole = dataset->whole ? dataset->whole : dataset;
    LS_CHECK(open_amendments(whole));
    struct ls_amendments *a = whole->amendments;
    if (!a->offsets) LS_CHECK(LS_POOL_ALLOC(&whole->pool, a->offsets, whole->contents.frame_count));

    for (size_t index = 0; index < dataset->size; index++) {
        const size_t place = ls_dataset_place(whole, dataset->first + index);
        const ls_record *record = ls_contents_record(&whole->contents, place);
        for (size_t atom = 0; atom < record->atom_count; atom++)
            a->offsets[place] += offsets[ls_record_numbers(record)[atom]];
    }
    return LS_OK;
}

ls_status ls_dataset_relabel(struct ls_dataset *dataset, const ls_sample *sample, const double *labels) {
    LS_CHECK(open_amendments(dataset));
    struct ls_amendments *a = dataset->amendments;
    if (!a->given) LS_CHECK(LS_POOL_ALLOC(&dataset->pool, a->given, dataset->contents.frame_count));
    a->given[sample->place] = labels;
    return LS_OK;
}

static void take_given(const double *labels, ls_sample *sample) {
    sample->energy = labels[LS_GIVEN_ENERGY];
    memcpy(sample->stress, labels + LS_FIRST_GIVEN_STRESS, sizeof sample->stress);
    sample->forces = labels + LS_FIRST_GIVEN_FORCE;

    sample->config_type = "";
    sample->has_weight = false;
    sample->weight = 1;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        sample->has[label] = label != LS_STRESS || !isnan(sample->stress[0][0]);
        sample->label_weights[label] = 1;
    }
}

void ls_amend_sample(const struct ls_dataset *dataset, ls_sample *sample) {
    const struct ls_amendments *a = dataset->amendments;
    if (!a) return;

    if (a->given && a->given[sample->place]) take_given(a->given[sample->place], sample);
    if (a->offsets) sample->energy -= a->offsets[sample->place];
    if (!a->is_left_out) return;

    const bool *is_left_out = a->is_left_out[sample->place];
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sample->has[label] &= !is_left_out[label];
    if (is_left_out[LS_ENERGY]) sample->energy = NAN;
    if (is_left_out[LS_FORCES]) sample->forces = a->no_forces;
    for (int k = 0; k < 9 && is_left_out[LS_STRESS]; k++)
        sample->stress[k / 3][k % 3] = NAN;
}
