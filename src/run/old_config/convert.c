#include "run/old_config/convert.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "run/old_config/converter.h"

bool ls_is_old_config(const ls_node *root) {
    static const char *const keys[] = {"model_builders", "dataset_file_name", "loss_coeffs", "n_train"};
    if (ls_node_child(root, "training_module") || ls_node_child(root, "defaults")) return false;
    for (size_t i = 0; i < LS_COUNT(keys); i++)
        if (ls_node_child(root, keys[i])) return true;
    return false;
}

bool ls_is_old_config_file(const char *path) {
    char error[LS_ERROR_CAPACITY];
    snprintf(error, sizeof error, "%s", ls_last_error());

    ls_tree tree = {.is_lenient = true};
    ls_node *root = NULL;
    struct stat info;
    const bool reads_again = stat(path, &info) == 0 && S_ISREG(info.st_mode); /* as a pipe does not */

    const bool is_old = reads_again && ls_config_load(&tree, path, &root) == LS_OK && ls_is_old_config(root);
    ls_pool_release(&tree.pool);

    ls_set_error("%s", error);
    return is_old;
}

static void list_left_out(ls_converter *c) {
    bool any = false;
    LS_EACH_CHILD(entry, c->old) {
        if (entry->incidental || entry->kind == LS_NODE_NULL) continue;
        ls_text_printf(c->differences, "%s%s",
                       any ? ", " : "left out, for want of a counterpart: ", entry->key);
        any = true;
    }
    if (any) ls_text_append(c->differences, "\n", 1);
}

static void convert(ls_converter *c) {
    ls_text_printf(c->out, "run: [train]\nmonitored: val0_epoch/weighted_sum\n");
    const char *monitored = ls_old_text(c, "metrics_key", "validation_loss");
    if (strcmp(monitored, "validation_loss") != 0)
        ls_differs(c, "monitored: is the validation loss, and not %s", monitored);

    ls_copy_setting(c, "r_max", "r_max", "???");
    ls_convert_data(c);
    ls_convert_trainer(c);

    const bool averages = ls_old_flag(c, "use_ema", false);
    ls_text_printf(c->out, "\ntraining_module:\n  _target_: nequip.train.%sLightningModule\n",
                   averages ? "EMA" : "NequIP");
    if (averages) ls_copy_setting(c, "  ema_decay", "ema_decay", "0.999");

    ls_convert_loss(c);
    ls_convert_optimizer(c);
    ls_convert_model(c);

    list_left_out(c);
}

ls_status ls_convert_config(const char *path, ls_text *config, ls_text *differences) {
    ls_converter c = {.tree = {.is_lenient = true}, .path = path, .out = config, .differences = differences};
    ls_status status = LS_OK;
    LS_TRY(ls_config_load(&c.tree, path, &c.old));
    if (!ls_is_old_config(c.old))
        LS_TRY(ls_fail(LS_ERR_INPUT,
                       "%s is not a flat config of nequip 0.6 or earlier; `lockstep train` reads later ones",
                       path));

    convert(&c);
    LS_TRY(ls_text_status(config));
    status = ls_text_status(differences);
done:
    ls_pool_release(&c.tree.pool);
    return status;
}
