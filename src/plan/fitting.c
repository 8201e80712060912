/* Of the `lockstep` section: shifts from the data, and weights of frames */
#include "plan/sections.h"

void ls_read_shift_source(ls_section *own, ls_plan *plan) {
    static const char *const names[] = {[LS_SHIFTS_AS_CONFIGURED] = "model",
                                        [LS_SHIFTS_BY_LEAST_SQUARES] = "least_squares",
                                        [LS_SHIFTS_OF_ISOLATED_ATOMS] = "isolated_atoms"};
    plan->shift_source = (ls_shift_source)ls_read_choice(own, "energy_shifts", names, LS_COUNT(names), 0);
    if (plan->shift_source != LS_SHIFTS_AS_CONFIGURED) plan->pending_statistic = ls_key(own, "energy_shifts");
}

void ls_read_frame_weights(ls_section *own, ls_plan *plan) {
    ls_reader *reader = own->reader;
    ls_frame_weights *rule = &plan->loss.weights;
    rule->uses_key = ls_read_flag(own, "frame_weights", false);
    plan->weights_are_undecided = !ls_key(own, "frame_weights");
    const ls_node *groups = ls_section_open(reader, ls_key(own, "config_type_weights")).map;
    if (!groups) return;
    rule->groups = ls_reader_alloc(reader, groups->count, sizeof *rule->groups);
    rule->group_weights = ls_reader_alloc(reader, groups->count, sizeof *rule->group_weights);
    if (!rule->groups || !rule->group_weights) return;
    LS_EACH_CHILD(entry, groups) {
        rule->groups[rule->group_count] = entry->key;
        rule->group_weights[rule->group_count++] = ls_as_number(reader, entry, LS_NOT_NEGATIVE, 1);
    }
}
