#include "data/sample.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

const char *ls_label_name(ls_label label) {
    static const char *const names[LS_LABEL_COUNT] = {"energy", "forces", "stress"};
    return names[label];
}

static bool are_equal(const char *x, const char *y) {
    return x && y ? strcmp(x, y) == 0 : x == y;
}

bool ls_read_options_equal(const ls_read_options *a, const ls_read_options *b) {
    for (size_t key = 0; key < LS_KEY_COUNT; key++)
        if (!are_equal(a->keys.of[key], b->keys.of[key])) return false;
    if (!ls_mending_equal(&a->mending, &b->mending) || !are_equal(a->elements, b->elements)) return false;

    const ls_transforms *x = &a->transforms, *y = &b->transforms;
    return x->stress_from_virial == y->stress_from_virial && x->flip_stress == y->flip_stress &&
           x->nan_stress == y->nan_stress && x->box == y->box &&
           x->box_replaces_cell == y->box_replaces_cell && x->box_padding == y->box_padding &&
           a->npz_label_factor == b->npz_label_factor && a->keys_may_be_absent == b->keys_may_be_absent &&
           a->keeps_text == b->keeps_text && a->for_prediction == b->for_prediction &&
           a->energy_unit == b->energy_unit && a->prefers_free_energy == b->prefers_free_energy &&
           a->uses_weights == b->uses_weights && a->as_in_0_1 == b->as_in_0_1;
}

static uint64_t hash_text(const char *text, uint64_t seed) {
    return text ? XXH3_64bits_withSeed(text, strlen(text) + 1, seed) : seed + 1;
}

uint64_t ls_read_options_hash(const ls_read_options *options, uint64_t seed) {
    const double numbers[] = {
        options->npz_label_factor,    options->energy_unit != 0 ? options->energy_unit : 1,
        options->prefers_free_energy, options->as_in_0_1,
        options->keys_may_be_absent,  options->collection != NULL};
    uint64_t hash = XXH3_64bits_withSeed(numbers, sizeof numbers, seed);

    for (size_t key = 0; key < LS_KEY_COUNT; key++)
        hash = hash_text(options->keys.of[key], hash);
    for (ls_mend mend = 0; mend < LS_MEND_COUNT; mend++)
        hash = hash_text(ls_mending_value(&options->mending, mend), hash);
    return hash_text(options->elements, hash);
}

ls_label_keys ls_settle_keys(const ls_read_options *options) {
    ls_label_keys keys = options->keys;
    const bool names_virial = keys.virial && *keys.virial;
    if (options->transforms.stress_from_virial || (names_virial && !keys.stress))
        keys.stress = "";
    else if (!keys.virial && (keys.stress || options->transforms.flip_stress))
        keys.virial = "";
    return keys;
}

ls_frame_words ls_name_frame(const char *subject, const char *path, size_t number) {
    ls_frame_words words;
    const bool is_subject = strcmp(subject, path) == 0;
    snprintf(words.text, sizeof words.text, "frame %zu%s%s", number, is_subject ? "" : " of ",
             is_subject ? "" : path);
    return words;
}

ls_status ls_sample_blame(const ls_sample *sample, size_t line_in_frame, ls_status status) {
    if (!sample->line) return ls_fail_within(status, "%s: frame %zu", sample->path, sample->number);
    return ls_fail_within(status, "%s: frame %zu, line %zu", sample->path, sample->number,
                          sample->line + line_in_frame);
}
