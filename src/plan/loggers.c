/* The loggers of trainer.logger, and the callback that logs the learning rate. */
#include "plan/sections.h"

/* Unlike other names, these may be empty. */
static const char *read_part(ls_section *logger, const char *key, const char *fallback) {
    const ls_node *node = ls_key(logger, key);
    if (node && node->kind == LS_NODE_STRING) return node->text;
    return ls_as_text(logger->reader, node, fallback);
}

static void read_logger(ls_section *section, ls_logger_kind kind, ls_logger_plan *logger) {
    static const char FLUSHED[] = "every row of a log is flushed at once";
    static const ls_lacked_key csv_keys[] = {{"flush_logs_every_n_steps", "100", FLUSHED}};
    static const ls_lacked_key tensorboard_keys[] = {
        {"flush_secs", "120", FLUSHED},
        {"max_queue", "10", FLUSHED},
        {"log_graph", "false", "TensorBoard gets scalars only"},
        {"default_hp_metric", "false", "TensorBoard gets scalars only"},
        {"filename_suffix", "''", "an event file's name is its time and process"}};
    /* The folder of the run, which save_dir often is, is known only later. */
    const ls_node *root = ls_required_key(section, "save_dir");
    const bool named = root && root->kind != LS_NODE_PENDING;
    const bool unnamed = ls_node_child(section->map, "name") && !ls_key(section, "name");

    *logger = (ls_logger_plan){.node = section->map,
                               .kind = kind,
                               .root = named ? read_part(section, "save_dir", "") : "",
                               .name = read_part(section, "name", unnamed ? "" : "lightning_logs"),
                               .version = read_part(section, "version", NULL),
                               .prefix = read_part(section, "prefix", "")};

    const ls_node *version = ls_key(section, "version");
    logger->is_numbered = version && version->kind == LS_NODE_INT;
    if (kind == LS_LOGGER_CSV) {
        ls_read_lacked(section, csv_keys, LS_COUNT(csv_keys));
    } else {
        logger->subfolder = read_part(section, "sub_dir", NULL);
        ls_read_lacked(section, tensorboard_keys, LS_COUNT(tensorboard_keys));
    }
    ls_section_close(section);
}

void ls_read_loggers(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {[LS_LOGGER_CSV] = "lightning.pytorch.loggers.CSVLogger",
                                          [LS_LOGGER_TENSORBOARD] =
                                              "lightning.pytorch.loggers.TensorBoardLogger",
                                          "lightning.pytorch.loggers.WandbLogger",
                                          "lightning.pytorch.loggers.MLFlowLogger",
                                          "lightning.pytorch.loggers.CometLogger",
                                          "lightning.pytorch.loggers.NeptuneLogger",
                                          "lightning.pytorch.loggers.LitLogger"};
    if (node && node->kind == LS_NODE_BOOL) return;
    plan->loggers = ls_reader_alloc(reader, ls_item_count(node), sizeof *plan->loggers);
    if (!plan->loggers) return;

    LS_EACH_ITEM(item, node) {
        ls_section section = ls_section_open(reader, item);
        const size_t kind = ls_read_target(&section, classes, LS_COUNT(classes));
        if (kind > LS_LOGGER_TENSORBOARD)
            ls_pass_over(reader, item,
                         "nothing is sent to a logging service: values are in the run's metrics.csv");
        else if (section.map)
            read_logger(&section, (ls_logger_kind)kind, &plan->loggers[plan->logger_count++]);
    }
}

/* As in Lightning, the rate is logged as often as its schedule steps unless the monitor says otherwise. */
void ls_read_rate_monitor(ls_section *callback, ls_plan *plan) {
    static const ls_lacked_key lacked[] = {{"log_momentum", "false", "only the learning rate is logged"},
                                           {"log_weight_decay", "false", "only the learning rate is logged"}};
    plan->logs_rates = true;
    plan->rate_interval = ls_read_interval(callback, "logging_interval", plan->schedule.interval);
    ls_read_lacked(callback, lacked, LS_COUNT(lacked));
    ls_section_close(callback);
}
