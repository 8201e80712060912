/* The section training_module.optimizer. */
#include "plan/sections.h"

static void read_betas(ls_section *section, ls_optimizer_options *adam) {
    ls_reader *reader = section->reader;
    ls_node *node = ls_key(section, "betas");
    if (!node) return;
    if (node->kind != LS_NODE_LIST || node->count != 2) {
        ls_refuse(reader, node, "expected two numbers, such as [0.9, 0.999]");
        return;
    }

    ls_mark_default(node, node->first->number == adam->beta1 && node->last->number == adam->beta2);
    adam->beta1 = ls_as_number(reader, node->first, LS_FRACTION, adam->beta1);
    adam->beta2 = ls_as_number(reader, node->last, LS_FRACTION, adam->beta2);
}

/* Reads the keys that torch's classes and Muon's parameter groups share. The rule holds their defaults. */
static void read_rule(ls_section *section, ls_optimizer_options *rule) {
    rule->learning_rate = ls_read_number(section, "lr", LS_NOT_NEGATIVE, rule->learning_rate);
    rule->weight_decay = ls_read_number(section, "weight_decay", LS_NOT_NEGATIVE, rule->weight_decay);
    if (rule->kind == LS_SGD || rule->kind == LS_MUON) {
        rule->momentum = ls_read_number(section, "momentum", LS_FRACTION, rule->momentum);
    } else {
        read_betas(section, rule);
        rule->epsilon = ls_read_number(section, "eps", LS_POSITIVE, rule->epsilon);
    }
}

static void read_torch_optimizer(ls_section *section, ls_optimizer_options *rule) {
    static const char ONE_KERNEL[] = "the optimizer always runs as one fused kernel";
    static const ls_lacked_key lacked[] = {
        {"foreach", NULL, ONE_KERNEL},
        {"fused", "true", ONE_KERNEL},
        {"capturable", "false", ONE_KERNEL},
        {"differentiable", "false", NULL},
        {"maximize", "false", NULL},
        {"param_groups", "{_target_: nequip.train.lightning._default_param_group_factory}", NULL}};

    if (rule->kind == LS_ADAMW) rule->weight_decay = 0.01;
    read_rule(section, rule);
    if (rule->kind == LS_ADAM || rule->kind == LS_ADAMW)
        rule->amsgrad = ls_read_flag(section, "amsgrad", false);
    if (rule->kind == LS_ADAM || rule->kind == LS_RADAM)
        rule->decoupled_decay = ls_read_flag(section, "decoupled_weight_decay", false);
    if (rule->kind == LS_SGD) {
        rule->dampening = ls_read_number(section, "dampening", LS_NOT_NEGATIVE, 0);
        rule->nesterov = ls_read_flag(section, "nesterov", false);
        if (rule->nesterov && (rule->momentum == 0 || rule->dampening != 0))
            ls_refuse_mismatch(section->reader, ls_key(section, "nesterov"),
                               "it needs a momentum and no dampening");
    }

    ls_read_lacked(section, lacked, LS_COUNT(lacked));
}

static void read_parameter_group(ls_section *groups, const char *key, ls_optimizer_options *rule) {
    ls_section group = ls_section_open(groups->reader, ls_required_key(groups, key));
    rule->missing_is_zero = true;
    read_rule(&group, rule);
    ls_section_close(&group);
}

/* As in nequip, any network's class may split any model. Networks that share a rule are listed once. */
static void read_muon_rule(ls_section *groups, ls_plan *plan) {
    const char *classes[LS_ARCHITECTURE_COUNT];
    const ls_network_row *rules[LS_ARCHITECTURE_COUNT] = {0};
    size_t count = 0;
    for (size_t row = 0; row < LS_ARCHITECTURE_COUNT; row++) {
        rules[count] = ls_networks[row];
        classes[count] = rules[count]->muon_class;
        size_t first = 0;
        while (rules[first]->is_for_muon != rules[count]->is_for_muon)
            first++;
        count += first == count;
    }

    plan->muon_groups = groups->map;
    plan->muon_rule = rules[ls_read_target(groups, classes, count)];
}

static void read_muon(ls_section *optimizer, ls_plan *plan) {
    ls_optimizer_options *muon = &plan->optimizers[0], *adam = &plan->optimizers[1];
    plan->optimizer_count = 2;
    muon->learning_rate = 0.02;
    muon->momentum = 0.95;
    *adam = (ls_optimizer_options)LS_OPTIMIZER_DEFAULTS;
    adam->kind = LS_ADAMW;
    adam->learning_rate = 3e-4;
    adam->beta2 = 0.95;
    adam->epsilon = 1e-10;

    ls_section groups = ls_section_open(optimizer->reader, ls_required_key(optimizer, "param_groups"));
    read_muon_rule(&groups, plan);
    read_parameter_group(&groups, "muon", muon);
    read_parameter_group(&groups, "adam", adam);
    ls_section_close(&groups);
}

void ls_read_optimizer(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {[LS_ADAM] = "torch.optim.Adam",
                                          [LS_ADAMW] = "torch.optim.AdamW",
                                          [LS_RADAM] = "torch.optim.RAdam",
                                          [LS_SGD] = "torch.optim.SGD",
                                          [LS_MUON] = "nequip.train.MuonWithAuxAdam"};
    static const char *const rate_names[] = {[LS_ADAM] = "lr-Adam",
                                             [LS_ADAMW] = "lr-AdamW",
                                             [LS_RADAM] = "lr-RAdam",
                                             [LS_SGD] = "lr-SGD",
                                             [LS_MUON] = "lr-MuonWithAuxAdam"}; /* Lightning's */

    ls_section optimizer = ls_section_open(reader, node);
    ls_optimizer_options *rule = &plan->optimizers[0];
    *rule = (ls_optimizer_options)LS_OPTIMIZER_DEFAULTS;
    rule->kind = (ls_optimizer_kind)ls_read_target(&optimizer, classes, LS_COUNT(classes));
    plan->optimizer_count = 1;
    plan->engine.optimizer = rule;
    plan->training.learning_rate_name = rate_names[rule->kind];

    if (rule->kind == LS_MUON)
        read_muon(&optimizer, plan);
    else
        read_torch_optimizer(&optimizer, rule);
    ls_section_close(&optimizer);
}
