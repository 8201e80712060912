/* The callbacks of trainer.callbacks that are nequip's own. */
#include <string.h>

#include "fit/schedule.h"
#include "plan/sections.h"

/* Adds a change to the coefficients in `node`, a map by the names of the loss's terms. */
static void add_change(ls_reader *reader, ls_node *node, size_t epoch, size_t transition_epochs,
                       ls_terms *loss) {
    ls_coefficient_change *change = node && loss->count ? ls_reader_alloc(reader, 1, sizeof *change) : NULL;
    ls_terms *target = change ? ls_reader_alloc(reader, 1, sizeof *target) : NULL;
    if (!target) return;
    *change = (ls_coefficient_change){.epoch = epoch, .transition_epochs = transition_epochs};
    *target = *loss;

    ls_section coeffs = ls_section_open(reader, node);
    for (size_t k = 0; k < loss->count; k++) {
        const ls_node *value = ls_key(&coeffs, loss->terms[k].name);
        change->is_named[k] = value != NULL;
        change->targets[k] = target->terms[k].coefficient = ls_as_number(reader, value, LS_NOT_NEGATIVE, 0);
    }
    ls_section_close(&coeffs);
    if (reader->status == LS_OK) ls_reader_keep(reader, node, ls_terms_check(target, true));

    ls_coefficient_change **end = &loss->changes;
    while (*end)
        end = &(*end)->next;
    *end = change;
}

static size_t epoch_of_key(ls_reader *reader, const ls_node *entry) {
    const size_t digits = strspn(entry->key, "0123456789");
    if (digits && digits <= 9 && !entry->key[digits]) return strtoul(entry->key, NULL, 10);
    ls_refuse(reader, entry, "expected an epoch, counted from 0, as the key");
    return 0;
}

void ls_read_coefficient_steps(ls_section *callback, ls_plan *plan) {
    const ls_node *schedule = ls_section_open(callback->reader, ls_required_key(callback, "schedule")).map;
    for (ls_node *entry = schedule ? schedule->first : NULL; entry; entry = entry->next)
        add_change(callback->reader, entry, epoch_of_key(callback->reader, entry), 0, &plan->loss);
    ls_section_close(callback);
}

void ls_read_coefficient_ramp(ls_section *callback, ls_plan *plan) {
    const size_t start = ls_read_count(callback, "start_epoch", 0, LS_LARGEST_COUNT, 0);
    const size_t length =
        ls_as_count(callback->reader, ls_required_key(callback, "transition_epochs"), 1, LS_LARGEST_COUNT, 1);
    add_change(callback->reader, ls_required_key(callback, "final_coeffs"), start, length, &plan->loss);
    ls_section_close(callback);
}

void ls_read_coefficient_monitor(ls_section *callback, ls_plan *plan) {
    static const char *const intervals[] = {"batch", "epoch"};
    size_t *periods[] = {&plan->loss.logs_coefficients_every_steps,
                         &plan->loss.logs_coefficients_every_epochs};
    const size_t interval = ls_as_choice(callback->reader, ls_required_key(callback, "interval"), intervals,
                                         LS_COUNT(intervals), 0);
    *periods[interval] =
        ls_as_count(callback->reader, ls_required_key(callback, "frequency"), 1, LS_LARGEST_COUNT, 1);
    ls_section_close(callback);
}

void ls_read_tf32_schedule(ls_section *callback) {
    ls_reader *reader = callback->reader;
    const ls_node *schedule = ls_section_open(reader, ls_required_key(callback, "schedule")).map;
    for (const ls_node *entry = schedule ? schedule->first : NULL; entry; entry = entry->next)
        epoch_of_key(reader, entry);
    ls_pass_over(reader, callback->map, "has no effect: Lockstep never computes in TF32");
    ls_section_close(callback);
}

/* The files have all the predictions and labels that there are, so the lists of fields are only checked. */
void ls_read_prediction_writer(ls_section *callback, ls_plan *plan) {
    ls_reader *reader = callback->reader;
    const ls_node *stem = ls_required_key(callback, "out_file");
    if (stem && stem->kind != LS_NODE_PENDING) ls_as_text(reader, stem, NULL);
    if (plan->predictions)
        ls_refuse(reader, callback->map, "one TestTimeXYZFileWriter writes all there is: remove this one");
    plan->predictions = stem;

    ls_node *labels = ls_key(callback, "output_fields_from_original_dataset");
    LS_EACH_ITEM(item, labels) ls_as_text(reader, item, NULL);
    ls_node *extra = ls_key(callback, "extra_fields");
    LS_EACH_ITEM(item, extra) {
        if (!ls_is_among(item->text, " total_energy atomic_energy forces stress "))
            ls_remark_on(reader, LS_LOG_WARNING, item,
                         "is not written: the predictions are energies, forces and stress");
    }

    ls_key(callback, "chemical_symbols"); /* the frames keep their own */
    if (!plan->runs[LS_STAGE_TEST])
        ls_remark_on(reader, LS_LOG_NOTICE, callback->map, "writes nothing, as there is no `test` stage");
    ls_section_close(callback);
}
