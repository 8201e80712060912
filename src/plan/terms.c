/* The loss of training_module, and its metrics for the three stages. */
#include "plan/sections.h"

static const char *const field_keys[LS_LABEL_COUNT] = {
    [LS_ENERGY] = "total_energy", [LS_FORCES] = "forces", [LS_STRESS] = "stress"};

/* The standard classes come in the order of the labels that each adds. */
enum { OWN_TERMS = LS_LABEL_COUNT, CLASS_COUNT };

/* Reads what losses and metrics have in common. A MetricsManager uses no label. */
static ls_label_choice read_labels(ls_section *section, const char *const classes[CLASS_COUNT],
                                   const ls_model_spec *spec) {
    const size_t kind = ls_read_target(section, classes, CLASS_COUNT);
    ls_label_choice labels = {0};
    ls_check_type_names(section->reader, ls_key(section, "type_names"), spec);
    if (kind >= OWN_TERMS) return labels;

    ls_section ignored = ls_section_open(section->reader, ls_key(section, "ignore_nan"));
    for (size_t label = 0; label <= kind; label++) {
        labels.uses[label] = true;
        labels.ignore_nan[label] = ls_read_flag(&ignored, field_keys[label], false);
    }
    ls_section_close(&ignored);
    return labels;
}

static void read_own_terms(ls_section *section, const ls_model_spec *spec, ls_terms *terms) {
    ls_node *list = terms->count ? ls_key(section, "extra_metrics") : ls_required_key(section, "metrics");
    LS_EACH_ITEM(item, list) ls_read_term(section->reader, item, spec, terms);
    if (list && !ls_item_count(list) && !terms->count)
        ls_refuse(section->reader, list, "expected some terms");
}

/* A null coefficient only has its term logged. As in nequip, the key must still be there. */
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

    bool all_one = true;
    for (size_t label = 0; label < LS_LABEL_COUNT; label++)
        all_one &= !labels.uses[label] || coefficients[label] == 1;
    ls_mark_default(node, all_one);
}

static void read_loss(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[CLASS_COUNT] = {
        "nequip.train.EnergyOnlyLoss", "nequip.train.EnergyForceLoss", "nequip.train.EnergyForceStressLoss",
        "nequip.train.MetricsManager"};
    ls_section loss = ls_section_open(reader, node);
    const ls_label_choice labels = read_labels(&loss, classes, &plan->model);
    if (!loss.map) return;

    if (labels.uses[LS_ENERGY]) {
        double coefficients[LS_LABEL_COUNT] = {[LS_ENERGY] = 1};
        if (labels.uses[LS_FORCES])
            read_loss_coefficients(reader, ls_key(&loss, "coeffs"), labels, coefficients);
        plan->loss = ls_standard_loss(labels, coefficients, ls_read_flag(&loss, "per_atom_energy", true));
    }

    ls_term *forces = ls_terms_find(&plan->loss, "forces_mse");
    if (forces) {
        forces->type_weights =
            ls_as_type_weights(reader, ls_key(&loss, "per_type_forces_coeffs"), &plan->model);
        forces->per_type = forces->type_weights != NULL;
    }

    read_own_terms(&loss, &plan->model, &plan->loss);
    ls_section_close(&loss);
    if (reader->status == LS_OK) ls_reader_keep(reader, node, ls_terms_check(&plan->loss, true));
}

static void read_metrics(ls_reader *reader, ls_node *node, const ls_model_spec *spec, ls_terms *terms) {
    static const char *const classes[CLASS_COUNT] = {
        "nequip.train.EnergyOnlyMetrics", "nequip.train.EnergyForceMetrics",
        "nequip.train.EnergyForceStressMetrics", "nequip.train.MetricsManager"};

    ls_section metrics = ls_section_open(reader, node);
    const ls_label_choice labels = read_labels(&metrics, classes, spec);
    ls_section coeffs = ls_section_open(reader, labels.uses[LS_ENERGY] ? ls_key(&metrics, "coeffs") : NULL);
    *terms = ls_standard_metrics(labels, !coeffs.map);

    /* A 0 is not marked as a default: giving any coefficient changes the others. */
    for (ls_term *term = terms->terms; term < terms->terms + terms->count; term++)
        term->coefficient =
            ls_as_number(reader, ls_key(&coeffs, term->name), LS_NOT_NEGATIVE, term->coefficient);
    ls_section_close(&coeffs);

    read_own_terms(&metrics, spec, terms);
    ls_section_close(&metrics);
}

/* The labels that the loss uses. With no loss, they are energies and forces. */
static ls_label_choice labels_of(const ls_terms *loss) {
    ls_label_choice labels = {.uses = {[LS_ENERGY] = !loss->count, [LS_FORCES] = !loss->count}};
    for (const ls_term *term = loss->terms; term < loss->terms + loss->count; term++) {
        labels.uses[ls_field_label(term->field)] = true;
        labels.ignore_nan[ls_field_label(term->field)] |= term->ignore_nan;
    }
    return labels;
}

void ls_read_terms(ls_section *module, ls_plan *plan) {
    static const char *const keys[LS_STAGE_COUNT] = {"train_metrics", "val_metrics", "test_metrics"};
    read_loss(module->reader,
              plan->runs[LS_STAGE_TRAIN] ? ls_required_key(module, "loss") : ls_key(module, "loss"), plan);
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        ls_node *node = ls_key(module, keys[stage]);
        if (node)
            read_metrics(module->reader, node, &plan->model, &plan->metrics[stage]);
        else if (stage != LS_STAGE_TRAIN)
            plan->metrics[stage] = ls_standard_metrics(labels_of(&plan->loss), true);
    }
}
