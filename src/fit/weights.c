#include "fit/weights.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/random.h"
#include "data/vetting.h"

/* The index of the frame's config_type in the rule, or the rule's count if it is not there. */
static size_t place_in_rule(const ls_frame_weights *rule, const ls_sample *sample) {
    for (size_t place = 0; place < rule->config_type_count; place++)
        if (strcmp(rule->config_types[place], sample->config_type) == 0) return place;
    return rule->config_type_count;
}

double ls_frame_weight(const ls_frame_weights *rule, const ls_sample *sample) {
    const size_t place = place_in_rule(rule, sample);
    const double own = rule->uses_key ? sample->weight : 1;
    return place < rule->config_type_count ? own * rule->config_type_weights[place] : own;
}

double ls_label_weight(const ls_frame_weights *rule, const ls_sample *sample, ls_label label) {
    return ls_frame_weight(rule, sample) * (rule->uses_key ? sample->label_weights[label] : 1);
}

static void remark_on_key(const ls_frame_weights *rule, const ls_subset *frames, size_t weighted) {
    const char *path = ls_dataset_path(frames->dataset);
    if (weighted && !rule->uses_key)
        ls_log(LS_LOG_NOTICE,
               "%s: the `weight` of %zu training frames is not used, here or in nequip; "
               "lockstep.frame_weights=true uses it",
               path, weighted);
    if (rule->uses_key && weighted < frames->count && (weighted || !ls_dataset_has_weights(frames->dataset)))
        ls_log(weighted ? LS_LOG_NOTICE : LS_LOG_WARNING,
               "%s: %zu of %zu training frames have no `weight`, and so weigh 1", path,
               frames->count - weighted, frames->count);
}

static ls_status check_weight(const ls_frame_weights *rule, const ls_sample *sample, ls_label label) {
    const bool is_frame_sound = sample->weight >= 0 && isfinite(sample->weight);
    const double shown = is_frame_sound ? sample->label_weights[label] : sample->weight;
    if (!rule->uses_key || (shown >= 0 && isfinite(ls_label_weight(rule, sample, label)))) return LS_OK;
    ls_set_error(
        "the weight is %g, expected a finite number that is not negative; lockstep.frame_weights=false "
        "ignores the weights",
        shown);
    return ls_sample_blame(sample, LS_KEYS_LINE, LS_ERR_INPUT);
}

ls_status ls_frame_weights_check(const ls_frame_weights *rule, const ls_subset *frames) {
    ls_status status = LS_OK;
    bool *is_seen = NULL, any_counts = false;
    size_t weighted = 0;
    LS_TRY(LS_ALLOC(is_seen, rule->config_type_count + 1));

    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        bool is_weighted = sample.has_weight;
        for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
            LS_TRY(check_weight(rule, &sample, label));
            any_counts |= ls_label_weight(rule, &sample, label) > 0;
            is_weighted |= sample.has[label] && sample.label_weights[label] != 1;
        }
        weighted += is_weighted;
        is_seen[place_in_rule(rule, &sample)] = true;
    }

    const char *path = ls_dataset_path(frames->dataset);
    if (frames->count && !any_counts)
        LS_TRY(
            ls_fail(LS_ERR_INPUT, "%s: every training frame weighs 0, so there is nothing to train", path));
    remark_on_key(rule, frames, weighted);

    for (size_t place = 0; place < rule->config_type_count; place++)
        if (!is_seen[place])
            ls_log(LS_LOG_WARNING,
                   "%s: no training frame has the config_type '%s', so its weight is not used", path,
                   rule->config_types[place]);
done:
    free(is_seen);
    return status;
}

/* 3 u^2 for a uniform u has the variance 0.8, near the 1 of a draw with replacement, and drops no frame. */
double ls_bootstrap_weight(size_t member, size_t frame) {
    const double uniform = ((double)(ls_random_derive(member, frame) >> 32) + 0.5) / 0x1p32;
    return 3 * uniform * uniform;
}
