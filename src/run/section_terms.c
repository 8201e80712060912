/* training_module.loss, and the three kinds of metrics */
#include "run/sections.h"

static const char *const field_keys[LS_LABEL_COUNT] = {
    [LS_ENERGY] = "total_energy", [LS_FORCES] = "forces", [LS_STRESS] = "stress"};

/* Reads what losses and metrics have in common. classes[1] is the one with stress. */
static ls_label_choice read_labels(ls_section *section, const char *const classes[2],
                                   const ls_model_spec *spec) {
    const bool with_stress = ls_read_target(section, classes, 2);
    ls_label_choice labels = {.uses = {[LS_ENERGY] = true, [LS_FORCES] = true, [LS_STRESS] = with_stress}};
    ls_section ignored = ls_section_open(section->reader, ls_key(section, "ignore_nan"));
    for (size_t label = 0; label < LS_LABEL_COUNT; label++)
        if (labels.uses[label]) labels.ignore_nan[label] = ls_read_flag(&ignored, field_keys[label], false);
    ls_section_close(&ignored);
    ls_check_type_names(section->reader, ls_key(section, "type_names"), spec);
    ls_read_lacked(section, &(ls_lacked_key){"extra_metrics", NULL, NULL}, 1);
    return labels;
}

/* A coefficient that is null only logs its term, but as in nequip it must be there. */
static void read_loss_coefficients(ls_reader *reader, ls_node *node, ls_label_choice labels,
                                   double coefficients[LS_LABEL_COUNT]) {
    ls_section coeffs = ls_section_open(reader, node);
    for (size_t label = 0; label < LS_LABEL_COUNT; label++) {
        const char *key = field_keys[label];
        const bool required = labels.uses[label] && !ls_node_child(coeffs.map, key);
        const ls_node *value = required ? ls_required_key(&coeffs, key) : ls_key(&coeffs, key);
        coefficients[label] = ls_as_number(reader, value, LS_NOT_NEGATIVE, coeffs.map ? 0 : 1);
        if (value && !labels.uses[label])
            ls_remark_on(reader, LS_LOG_WARNING, value,
                         "has no effect, here or in nequip: to train on stress, use EnergyForceStressLoss");
    }
    ls_section_close(&coeffs);
}

static ls_label_choice read_loss(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {"nequip.train.EnergyForceLoss",
                                          "nequip.train.EnergyForceStressLoss"};
    ls_section loss = ls_section_open(reader, node);
    const ls_label_choice labels = read_labels(&loss, classes, &plan->model);
    double coefficients[LS_LABEL_COUNT];
    read_loss_coefficients(reader, ls_key(&loss, "coeffs"), labels, coefficients);
    plan->loss = ls_standard_loss(labels, coefficients, ls_read_flag(&loss, "per_atom_energy", true));
    ls_read_lacked(&loss, &(ls_lacked_key){"per_type_forces_coeffs", NULL, NULL}, 1);
    ls_section_close(&loss);
    ls_reader_keep(reader, node, ls_terms_check(&plan->loss, true));
    return labels;
}

static void read_metrics(ls_reader *reader, ls_node *node, const ls_model_spec *spec, ls_terms *terms) {
    static const char *const classes[] = {"nequip.train.EnergyForceMetrics",
                                          "nequip.train.EnergyForceStressMetrics"};
    ls_section metrics = ls_section_open(reader, node);
    const ls_label_choice labels = read_labels(&metrics, classes, spec);
    ls_section coeffs = ls_section_open(reader, ls_key(&metrics, "coeffs"));
    *terms = ls_standard_metrics(labels, !coeffs.map);
    for (ls_term *term = terms->terms; term < terms->terms + terms->count; term++)
        term->coefficient = ls_read_number(&coeffs, term->name, LS_NOT_NEGATIVE, term->coefficient);
    ls_section_close(&coeffs);
    ls_section_close(&metrics);
}

void ls_read_terms(ls_section *module, ls_plan *plan) {
    static const char *const keys[LS_STAGE_COUNT] = {"train_metrics", "val_metrics", "test_metrics"};
    ls_node *loss = plan->runs[LS_STAGE_TRAIN] ? ls_required_key(module, "loss") : ls_key(module, "loss");
    const ls_label_choice labels = read_loss(module->reader, loss, plan);
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        ls_node *node = ls_key(module, keys[stage]);
        if (node)
            read_metrics(module->reader, node, &plan->model, &plan->metrics[stage]);
        else if (stage != LS_STAGE_TRAIN)
            plan->metrics[stage] = ls_standard_metrics(labels, true);
    }
}
