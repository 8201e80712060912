/* The old config's limits, loss, optimizer and schedule. */
#include <math.h>
#include <string.h>

#include "plan/reader.h"
#include "run/old_config/converter.h"

/* Takes one entry out of an old map, so that the others are still listed as left out. */
static const ls_node *take_entry(ls_converter *c, const char *key, const char *name) {
    ls_node *map = ls_node_child(c->old, key), *entry = ls_node_child(map, name);
    if (!entry) return NULL;
    ls_node_remove(entry);
    map->incidental = map->count == 0;
    return entry;
}

void ls_convert_trainer(ls_converter *c) {
    ls_text_printf(c->out, "\ntrainer:\n  _target_: lightning.Trainer\n");
    ls_copy_setting(c, "  max_epochs", "max_epochs", "1000000");
    const ls_node *clip = ls_old_value(c, "max_gradient_norm"); /* a saved config has .inf for none */
    if (clip && !isinf(clip->number)) ls_put_entry(c, "  ", "gradient_clip_val", clip);
    ls_copy_setting(c, "  log_every_n_steps", "log_batch_freq", NULL);
    const ls_node *wall = take_entry(c, "early_stopping_upper_bounds", "cumulative_wall");
    if (wall && wall->number < 1e10) ls_text_printf(c->out, "  max_time: {seconds: %.0f}\n", wall->number);

    ls_text_printf(c->out, "  callbacks:\n    - _target_: lightning.pytorch.callbacks.ModelCheckpoint\n"
                           "      dirpath: ${hydra:runtime.output_dir}\n      monitor: ${monitored}\n");

    const ls_node *patience = take_entry(c, "early_stopping_patiences", "validation_loss");
    if (!patience) return;
    ls_text_printf(
        c->out, "    - _target_: lightning.pytorch.callbacks.EarlyStopping\n      monitor: ${monitored}\n");
    ls_put_entry(c, "      ", "patience", patience);
}

/* `how` is a coefficient, a loss's name, or a list of those and a map of options. It may be NULL. */
static void convert_term(ls_converter *c, const char *field, ls_node *how) {
    const char *coefficient = "1", *name = "MSELoss";
    const ls_node *options = NULL;
    LS_EACH_ITEM(item, how) {
        if (item->kind == LS_NODE_INT || item->kind == LS_NODE_FLOAT) coefficient = item->text;
        if (item->kind == LS_NODE_STRING) name = item->text;
        if (item->kind == LS_NODE_MAP) options = item;
    }

    const char *metric = strstr(name, "L1Loss")  ? "MeanAbsoluteError"
                         : strstr(name, "Huber") ? "HuberLoss"
                                                 : "MeanSquaredError";
    if (strcmp(metric, "MeanSquaredError") == 0 && !strstr(name, "MSELoss"))
        ls_differs(c, "training_module.loss: %s is a mean squared error, and not %s", field, name);
    else if (strcmp(metric, "MeanSquaredError") != 0)
        ls_differs(c, "training_module.loss: %s of %s now sees unscaled errors: check its coefficient", name,
                   field);

    if (strstr(name, "PerAtom"))
        ls_text_printf(c->out, "      - field: {_target_: nequip.data.PerAtomModifier, field: %s}\n", field);
    else
        ls_text_printf(c->out, "      - field: %s\n", field);
    ls_text_printf(c->out, "        metric: {_target_: nequip.train.%s}\n        coeff: %s\n", metric,
                   coefficient);
    if (strstr(name, "PerSpecies")) ls_text_printf(c->out, "        per_type: true\n");
    const ls_node *ignores = ls_node_child(options, "ignore_nan");
    if (ignores && ignores->integer) ls_text_printf(c->out, "        ignore_nan: true\n");
}

void ls_convert_loss(ls_converter *c) {
    ls_node *coefficients = ls_old_value(c, "loss_coeffs");
    ls_text_printf(
        c->out,
        "  loss:\n    _target_: nequip.train.MetricsManager\n    type_names: ${type_names}\n    metrics:\n");
    bool has_forces = ls_node_child(coefficients, "forces");
    if (!coefficients) {
        convert_term(c, "total_energy", NULL);
    } else if (coefficients->kind == LS_NODE_MAP) {
        LS_EACH_CHILD(entry, coefficients) convert_term(c, entry->key, entry);
    } else {
        LS_EACH_ITEM(item, coefficients) {
            convert_term(c, item->text, NULL);
            has_forces |= strcmp(item->text, "forces") == 0;
        }
    }

    ls_text_printf(
        c->out,
        "  val_metrics:\n    _target_: nequip.train.Energy%sMetrics\n    type_names: ${type_names}\n"
        "    coeffs: {}\n    extra_metrics: ${training_module.loss.metrics}\n"
        "  test_metrics: ${training_module.val_metrics}\n",
        has_forces ? "Force" : "Only");

    ls_differs(
        c, "training_module.loss: labels are not divided by a global scale, and coefficients are divided by "
           "their total, so losses, gradient limits and thresholds have another size");
}

static bool is_map_of_options(const ls_node *entry, const char *prefix) {
    return ls_starts_with(entry->key, prefix) && ls_is_among(entry->key + strlen(prefix), " kwargs params ");
}

static bool is_in_a_map(const ls_converter *c, const char *prefix, const char *name) {
    LS_EACH_CHILD(entry, c->old) {
        if (is_map_of_options(entry, prefix) && ls_node_child(entry, name)) return true;
    }
    return false;
}

/* Writes the options that were given as PREFIXname, or in PREFIXkwargs, which wins. */
static void copy_options(ls_converter *c, const char *indent, const char *prefix) {
    LS_EACH_CHILD(entry, c->old) {
        if (entry->incidental || !ls_starts_with(entry->key, prefix)) continue;
        entry->incidental = true;
        const char *name = entry->key + strlen(prefix);
        if (!is_map_of_options(entry, prefix) && !is_in_a_map(c, prefix, name))
            ls_put_entry(c, indent, name, entry);
        else if (is_map_of_options(entry, prefix) && entry->kind == LS_NODE_MAP)
            LS_EACH_CHILD(option, entry) ls_put_entry(c, indent, option->key, option);
    }
}

void ls_convert_optimizer(ls_converter *c) {
    ls_text_printf(c->out, "  optimizer:\n    _target_: torch.optim.%s\n",
                   ls_old_text(c, "optimizer_name", "Adam"));
    ls_copy_setting(c, "    lr", "learning_rate", "0.01");
    copy_options(c, "    ", "optimizer_");

    const char *schedule = ls_old_text(c, "lr_scheduler_name", "none");
    if (strcmp(schedule, "none") == 0) return;
    const bool restarts = strcmp(schedule, "CosineAnnealingWarmRestarts") == 0;
    const bool counts_epochs = restarts || strcmp(schedule, "ReduceLROnPlateau") == 0;
    if (restarts)
        ls_differs(c,
                   "training_module.lr_scheduler: T_0 is still in epochs, but the rate now changes once an "
                   "epoch, where it changed after every batch");
    else if (!counts_epochs)
        ls_differs(c,
                   "training_module.lr_scheduler: old nequip never stepped %s, and it now steps after every "
                   "batch: check its lengths",
                   schedule);

    ls_text_printf(c->out,
                   "  lr_scheduler:\n    monitor: ${monitored}\n    interval: %s\n    frequency: 1\n"
                   "    scheduler:\n      _target_: torch.optim.lr_scheduler.%s\n",
                   counts_epochs ? "epoch" : "step", schedule);
    copy_options(c, "      ", "lr_scheduler_");
}
