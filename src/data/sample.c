#include "data/sample.h"

#include <string.h>

const char *ls_label_name(ls_label label) {
    static const char *const names[LS_LABEL_COUNT] = {"energy", "forces", "stress"};
    return names[label];
}

bool ls_read_options_equal(const ls_read_options *a, const ls_read_options *b) {
    for (size_t key = 0; key < LS_KEY_COUNT; key++) {
        const char *x = a->keys.of[key], *y = b->keys.of[key];
        if (x && y ? strcmp(x, y) != 0 : x != y) return false;
    }
    if (!ls_mending_equal(&a->mending, &b->mending)) return false;
    const ls_transforms *x = &a->transforms, *y = &b->transforms;
    return x->stress_from_virial == y->stress_from_virial && x->flip_stress == y->flip_stress &&
           x->nan_stress == y->nan_stress && x->box == y->box &&
           x->box_replaces_cell == y->box_replaces_cell && x->box_padding == y->box_padding &&
           a->npz_label_factor == b->npz_label_factor && a->keys_may_be_absent == b->keys_may_be_absent &&
           a->keeps_text == b->keeps_text && a->for_prediction == b->for_prediction;
}

ls_status ls_sample_blame(const ls_sample *sample, size_t line_in_frame, ls_status status) {
    if (!sample->line) return ls_fail_within(status, "%s: frame %zu", sample->path, sample->number);
    return ls_fail_within(status, "%s: frame %zu, line %zu", sample->path, sample->number,
                          sample->line + line_in_frame);
}
