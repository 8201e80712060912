#include "data/vetting.h"

#include <stdio.h>

#include "base/log.h"
#include "data/records.h"

static const ls_file_facts *facts_of(const ls_dataset *dataset) {
    while (dataset->joined)
        dataset = dataset->joined[0].dataset;
    return dataset->contents.facts;
}

const char *ls_dataset_names(const ls_dataset *dataset) {
    return facts_of(dataset)->names.text;
}

static bool any_file(const ls_dataset *dataset, bool (*holds)(const ls_file_facts *facts)) {
    if (!dataset->joined) return holds(dataset->contents.facts);
    const ls_subset *subset = dataset->joined;
    for (size_t seen = 0; seen < dataset->size; seen += subset++->count)
        if (any_file(subset->dataset, holds)) return true;
    return false;
}

static bool has_weights(const ls_file_facts *facts) {
    return facts->weighted.count > 0;
}

bool ls_dataset_has_weights(const ls_dataset *dataset) {
    return any_file(dataset, has_weights);
}

static bool gives_free_energy(const ls_file_facts *facts) {
    return strcasestr(facts->keys[LS_ENERGY].text, "free_energy") != NULL;
}

bool ls_dataset_gives_free_energy(const ls_dataset *dataset) {
    return any_file(dataset, gives_free_energy);
}

static ls_status check_key(const ls_dataset *dataset, ls_label label, bool guesses) {
    const ls_file_facts *facts = facts_of(dataset);
    const char *name = ls_label_name(label), *rivals = facts->rivals[label].text;
    if (*rivals)
        return ls_fail(LS_ERR_INPUT,
                       "%s: it is not clear whether the %s %s under %s: " LS_HOW_TO_CHOOSE
                       ", or do without by --keys %s=",
                       dataset->path, name, label == LS_FORCES ? "are" : "is", rivals, name);
    if (!facts->is_guessed[label] || guesses) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "%s: no usual key has the %s, but %s may: name it with --keys or key_mapping, or set "
                   "lockstep.guess_keys=true. The file has %s",
                   dataset->path, name, facts->keys[label].text, facts->names.text);
}

static ls_status check_not_predicted(const ls_dataset *dataset) {
    const ls_file_facts *facts = facts_of(dataset);
    if (!facts->predictions.count) return LS_OK;

    ls_text advice = {0};
    for (ls_label label = 0; label < LS_LABEL_COUNT && strstr(facts->names.text, "original_dataset_");
         label++) {
        char original[32];
        snprintf(original, sizeof original, "original_dataset_%s", ls_label_name(label));
        ls_text_printf(&advice, "%s%s=%s", label ? "," : ". Its labels are read with --keys ",
                       ls_label_name(label), strstr(facts->names.text, original) ? original : "");
    }

    ls_set_error("%s: these are predictions, and not labels, in %zu of %zu frames, first in %s. To use "
                 "them all the same, give --trust-labels or --keys energy=energy%s",
                 dataset->path, (size_t)facts->predictions.count, dataset->contents.frame_count,
                 ls_name_first(&facts->predictions, dataset->collection).text, ls_text_string(&advice));
    ls_text_release(&advice);
    return LS_ERR_INPUT;
}

static ls_status check_no_zero_weight(const ls_dataset *dataset, const bool uses[LS_LABEL_COUNT]) {
    for (size_t index = 0; index < ls_dataset_size(dataset); index++) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
            if (!uses[label] || !sample.has[label]) continue;
            if (sample.weight != 0 && sample.label_weights[label] != 0) continue;
            ls_set_error("the %s has a weight of 0, which nequip would train on all the same: set "
                         "lockstep.frame_weights=true to use the file's weights, or false to ignore them",
                         sample.weight == 0   ? "frame"
                         : label == LS_FORCES ? "force"
                                              : ls_label_name(label));
            return ls_sample_blame(&sample, LS_KEYS_LINE, LS_ERR_INPUT);
        }
    }
    return LS_OK;
}

ls_status ls_dataset_vet(const ls_dataset *dataset, const ls_demands *demands) {
    if (dataset->is_read_as_in_0_1) return LS_OK;
    const ls_file_facts *facts = facts_of(dataset);
    if (!demands->takes_predictions) LS_CHECK(check_not_predicted(dataset));
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (demands->uses[label]) LS_CHECK(check_key(dataset, label, demands->guesses_keys));

    if (demands->has_no_config && *facts->other_energies.text && !facts->predictions.count)
        return ls_fail(
            LS_ERR_INPUT,
            "%s has more than one set of labels, since %s differs from %s, and one may be a model's: choose "
            "with --keys energy=KEY,forces=KEY among %s",
            dataset->path, facts->other_energies.text, facts->keys[LS_ENERGY].text, facts->names.text);
    if (demands->has_fixed_shifts && facts->converts_energy)
        return ls_fail(LS_ERR_INPUT,
                       "%s states its units (%s), but the config does not: set lockstep.energy_unit to the "
                       "unit of the model's shifts, and the labels are converted to that",
                       dataset->path, facts->units.text);
    if (demands->trains && dataset->weighs_nothing)
        return ls_fail(LS_ERR_INPUT, "%s: every training frame weighs 0, so there is nothing to train",
                       dataset->path);
    return demands->refuses_zero_weights ? check_no_zero_weight(dataset, demands->uses) : LS_OK;
}

void ls_dataset_warn(const ls_dataset *dataset) {
    if (check_not_predicted(dataset) != LS_OK) ls_log(LS_LOG_WARNING, "%s", ls_last_error());
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (check_key(dataset, label, true) != LS_OK) ls_log(LS_LOG_WARNING, "%s", ls_last_error());
}

void ls_liberties_add(ls_liberties *liberties, const ls_dataset *dataset) {
    if (dataset->is_read_as_in_0_1) return;
    const ls_file_facts *facts = facts_of(dataset);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        liberties->guesses_keys |= facts->is_guessed[label] != 0;
    liberties->prefers_free_energy |= facts->free_energies.count > 0;
    liberties->uses_weights |= facts->weighted.count > 0;
}
