#include "fit/check.h"

#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "data/vetting.h"
#include "fit/compare.h"

typedef enum { UNUSED, OPTIONAL, REQUIRED } need;

static need need_of(const ls_fit_set *set, ls_label label) {
    const ls_terms *tables[] = {set->loss, set->metrics};
    need most = UNUSED;
    for (size_t t = 0; t < LS_COUNT(tables); t++)
        for (size_t k = 0; tables[t] && k < tables[t]->count; k++) {
            const ls_term *term = &tables[t]->terms[k];
            if (ls_field_label(term->field) == label && most != REQUIRED)
                most = term->ignore_nan ? OPTIONAL : REQUIRED;
        }
    return most;
}

static ls_status unknown_element(const ls_model_spec *spec, const ls_sample *sample, size_t atom) {
    ls_text known = {0};
    for (int number = 0; number < LS_ELEMENT_COUNT; number++)
        if (spec->type_of_element[number] != LS_NO_TYPE)
            ls_text_printf(&known, "%s%s", known.length ? ", " : "", ls_element_symbol(number));
    ls_set_error("the model has no type for the element %s; it has %s",
                 ls_element_symbol(sample->frame.atomic_numbers[atom]), ls_text_string(&known));
    ls_text_release(&known);
    return ls_sample_blame(sample, LS_FIRST_ATOM_LINE + atom, LS_ERR_INPUT);
}

ls_status ls_check_elements(const ls_model_spec *spec, const ls_sample *sample) {
    for (size_t atom = 0; atom < sample->frame.atom_count; atom++)
        if (spec->type_of_element[sample->frame.atomic_numbers[atom]] == LS_NO_TYPE)
            return unknown_element(spec, sample, atom);
    return LS_OK;
}

ls_status ls_check_finite(const ls_sample *sample, ls_label label, bool may_be_nan) {
    size_t count;
    const double *values = ls_sample_label(sample, label, &count);
    for (size_t k = 0; k < count; k++) {
        if (isfinite(values[k]) || (may_be_nan && isnan(values[k]))) continue;
        ls_set_error("the %s is not finite (%s)", label == LS_FORCES ? "force" : ls_label_name(label),
                     isnan(values[k]) ? "nan" : "inf");
        return ls_sample_blame(sample, label == LS_FORCES ? LS_FIRST_ATOM_LINE + k / 3 : LS_KEYS_LINE,
                               LS_ERR_INPUT);
    }
    return LS_OK;
}

/* `entries` counts those that are not NaN. */
static ls_status check_label(const ls_dataset *dataset, const ls_sample *sample, ls_label label, need wanted,
                             size_t entries) {
    const bool lacks_volume = label == LS_STRESS && ls_frame_volume(&sample->frame) == 0;
    if (wanted == REQUIRED && !sample->has[label]) {
        ls_set_error("the frame has no %s%s, nor has any other: name the key with --keys or key_mapping, or "
                     "set ignore_nan to leave it out. The file has %s",
                     ls_label_name(label), lacks_volume ? " and no cell volume" : "",
                     ls_dataset_names(dataset));
        return ls_sample_blame(sample, LS_KEYS_LINE, LS_ERR_INPUT);
    }

    if (lacks_volume && entries > 0)
        return ls_sample_blame(sample, LS_KEYS_LINE,
                               ls_fail(LS_ERR_INPUT, "the frame has a stress but no cell volume"));

    const ls_status status = ls_check_finite(sample, label, true);
    if (status != LS_OK || ls_check_finite(sample, label, wanted == OPTIONAL) == LS_OK) return status;
    return ls_fail(LS_ERR_INPUT, "%s: correct it, or set ignore_nan to leave it out", ls_last_error());
}

static bool some_frame_has(const ls_dataset *dataset, ls_label label) {
    for (size_t index = 0; index < ls_dataset_size(dataset); index++)
        if (ls_dataset_sample(dataset, index).has[label]) return true;
    return false;
}

ls_status ls_check_labelled(const ls_subset *frames) {
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        if (sample.has[LS_ENERGY] || sample.has[LS_FORCES] || sample.has[LS_STRESS]) return LS_OK;
    }
    return ls_fail(
        LS_ERR_INPUT,
        "%s: no energy or forces in the file: if it has them under other keys, name those with --keys or "
        "key_mapping. It has %s",
        ls_dataset_path(frames->dataset), ls_dataset_names(frames->dataset));
}

ls_status ls_check_set(const ls_model_spec *spec, const ls_fit_set *set) {
    const ls_subset *frames = &set->frames;
    const need needs[LS_LABEL_COUNT] = {need_of(set, LS_ENERGY), need_of(set, LS_FORCES),
                                        need_of(set, LS_STRESS)};
    if (frames->count > 0 && (set->loss || set->metrics)) {
        const ls_subset file = ls_dataset_whole(frames->dataset);
        LS_CHECK(ls_check_labelled(&file));
    }

    /* A label that some frames lack is left out there. One that all lack is more likely misnamed. */
    need if_absent[LS_LABEL_COUNT];
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if_absent[label] =
            needs[label] == REQUIRED && !some_frame_has(frames->dataset, label) ? REQUIRED : OPTIONAL;

    size_t incomplete[LS_LABEL_COUNT] = {0};
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        LS_CHECK(ls_check_elements(spec, &sample));
        ls_label_counts counts = {0};
        ls_label_counts_add(&counts, &sample);

        for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
            if (needs[label] == UNUSED) continue;
            LS_CHECK(check_label(frames->dataset, &sample, label,
                                 sample.has[label] ? needs[label] : if_absent[label], counts.of[label]));
            size_t entries;
            ls_sample_label(&sample, label, &entries);
            incomplete[label] += counts.of[label] < entries;
        }
    }

    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (incomplete[label])
            ls_log(LS_LOG_NOTICE, "%s: leaving out the absent or NaN %s of %zu of %zu frames",
                   ls_dataset_path(frames->dataset), ls_label_name(label), incomplete[label], frames->count);
    return set->loss ? ls_frame_weights_check(&set->loss->weights, frames) : LS_OK;
}
