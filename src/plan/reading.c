/* The keys of the `lockstep` section that say how to read every data file. */
#include <string.h>

#include "base/text.h"
#include "config/config.h"
#include "plan/read.h"
#include "plan/sections.h"

static void read_mending(ls_section *own, ls_mending *mending) {
    for (ls_mend mend = 0; mend <= LS_STRESS_ORDER; mend++) {
        const ls_node *node = ls_key(own, ls_mend_keys[mend]);
        const char *value = ls_as_text(own->reader, node, NULL);
        ls_reader_keep(own->reader, node, ls_mend_check(mend, value));
        *(mend == LS_STRESS_ORDER ? &mending->stress_order : &mending->units[mend]) = value;
    }

    mending->negate_forces = ls_read_flag(own, ls_mend_keys[LS_NEGATE_FORCES], false);
    mending->negate_stress = ls_read_flag(own, ls_mend_keys[LS_NEGATE_STRESS], false);
}

void ls_read_reading_keys(ls_section *own, ls_plan *plan) {
    ls_incidental_key(own, "trust_labels");
    plan->labels.are_trusted = ls_read_flag(own, "trust_labels", false);
    plan->labels.drops_wild = ls_read_flag(own, "drop_wild_labels", false);
    plan->labels.shifts_files = ls_read_flag(own, "shift_files", false);
    read_mending(own, &plan->mending);
    plan->liberties = (ls_liberties){.guesses_keys = ls_read_flag(own, "guess_keys", false),
                                     .prefers_free_energy = ls_read_flag(own, "prefer_free_energy", false),
                                     .uses_weights = plan->loss.weights.uses_key};

    if (!plan->mending.units[LS_QUANTITY_ENERGY] && !plan->mending.units[LS_QUANTITY_FORCE]) return;

    /* Converted labels are in eV, or in a parent's unit. If the model recorded another unit, its results
     * would be converted a second time. */
    const bool is_parents = plan->parent && ls_unit_size(LS_QUANTITY_ENERGY, plan->model.energy_unit) != 0;
    const char *unit = is_parents ? ls_pool_format(own->reader->pool, "%s", plan->model.energy_unit) : NULL;
    plan->data_energy_unit = unit ? unit : "eV";
    const ls_node *recorded = ls_node_child(own->map, "energy_unit");
    if (recorded && recorded->kind == LS_NODE_STRING &&
        ls_unit_size(LS_QUANTITY_ENERGY, recorded->text) !=
            ls_unit_size(LS_QUANTITY_ENERGY, plan->data_energy_unit))
        ls_refuse(own->reader, recorded, "converted labels are in %s: either convert them, or record %s",
                  plan->data_energy_unit, ls_node_quote(recorded).text);
}

ls_status ls_plan_reading(ls_tree *tree, const char *const *overrides, size_t count,
                          ls_read_options *options) {
    static const char START[] = "lockstep: {}";
    ls_node *root = NULL;
    LS_CHECK(ls_config_parse(tree, "the chosen config", START, strlen(START), &root));

    for (size_t i = 0; i < count; i++)
        if (ls_starts_with(overrides[i] + strspn(overrides[i], "+"), "lockstep."))
            LS_CHECK(ls_config_override(tree, root, overrides[i]));

    ls_reader reader = {.pool = &tree->pool};
    ls_section own = ls_section_open(&reader, ls_node_child(root, "lockstep"));
    read_mending(&own, &options->mending);
    options->prefers_free_energy = ls_read_flag(&own, "prefer_free_energy", true);
    options->uses_weights = ls_read_flag(&own, "frame_weights", true);
    const char *unit = ls_as_text(&reader, ls_key(&own, "energy_unit"), NULL);
    if (unit) options->energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, unit);
    return ls_reader_status(&reader);
}
