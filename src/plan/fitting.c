/* The keys of the `lockstep` section for shifts from the data, and for the weights of frames. */
#include <math.h>

#include "plan/sections.h"

void ls_read_shift_source(ls_section *own, ls_plan *plan) {
    static const char *const names[] = {[LS_SHIFTS_AS_CONFIGURED] = "model",
                                        [LS_SHIFTS_BY_LEAST_SQUARES] = "least_squares",
                                        [LS_SHIFTS_OF_ISOLATED_ATOMS] = "isolated_atoms",
                                        [LS_SHIFTS_OF_FREE_ATOMS] = "free_atoms"};
    const ls_node *given = ls_key(own, "e0"), *source = ls_key(own, "energy_shifts");

    const ls_shift_source usual = given ? LS_SHIFTS_OF_FREE_ATOMS : LS_SHIFTS_AS_CONFIGURED;
    plan->shift_source = (ls_shift_source)ls_read_choice(own, "energy_shifts", names, LS_COUNT(names), usual);

    if (given && plan->shift_source != usual)
        ls_refuse_mismatch(own->reader, source, "must be free_atoms, since lockstep.e0 gives their energies");
    if (plan->shift_source != LS_SHIFTS_AS_CONFIGURED) plan->pending_statistic = source ? source : given;
}

void ls_read_given_atoms(ls_section *own, ls_plan *plan) {
    const ls_model_spec *spec = &plan->model;
    ls_section atoms = ls_section_open(own->reader, spec->type_count ? ls_key(own, "e0") : NULL);
    plan->given_atoms.count = atoms.map ? spec->type_count : 0;
    for (size_t type = 0; type < plan->given_atoms.count; type++)
        plan->given_atoms.values[type] =
            ls_as_number(own->reader, ls_key(&atoms, spec->type_names[type]), LS_ANY_FINITE, NAN);
    ls_section_close(&atoms);
}

void ls_read_frame_weights(ls_section *own, ls_plan *plan) {
    ls_reader *reader = own->reader;
    ls_frame_weights *rule = &plan->loss.weights;
    rule->uses_key = ls_read_flag(own, "frame_weights", false);
    plan->weights_are_undecided = !ls_key(own, "frame_weights");
    const ls_node *config_types = ls_section_open(reader, ls_key(own, "config_type_weights")).map;
    if (!config_types) return;

    rule->config_types = ls_reader_alloc(reader, config_types->count, sizeof *rule->config_types);
    rule->config_type_weights =
        ls_reader_alloc(reader, config_types->count, sizeof *rule->config_type_weights);
    if (!rule->config_types || !rule->config_type_weights) return;
    LS_EACH_CHILD(entry, config_types) {
        rule->config_types[rule->config_type_count] = entry->key;
        rule->config_type_weights[rule->config_type_count++] =
            ls_as_number(reader, entry, LS_NOT_NEGATIVE, 1);
    }
}
