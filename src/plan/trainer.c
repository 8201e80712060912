/* The `trainer` section, except for its callbacks, loggers and strategy. */
#include <string.h>

#include "plan/sections.h"

static const char NO_SUCH_TOOL[] = "has no effect: it is a debugging aid of Lightning's";

static const ls_lacked_key lacked_keys[] = {
    {"default_root_dir", NULL, "output goes to the run's folder, which --out sets"},
    {"enable_autolog_hparams", LS_ANY_VALUE, NULL}, /* the run's folder always has its config */
    {"model_registry", NULL, "checkpoints are kept as files, and sent nowhere"},
    {"profiler", NULL, NO_SUCH_TOOL},
    {"detect_anomaly", "false", NO_SUCH_TOOL},
    {"barebones", "false", NO_SUCH_TOOL},
    {"enable_model_summary", "true", "the start-up summary is always shown"},
    {"deterministic", "true", "every run is deterministic"},
    {"benchmark", "false", "has no effect: it tunes GPU libraries"},
    {"sync_batchnorm", LS_ANY_VALUE, NULL}, /* the models have no batch norm */
    {"use_distributed_sampler", "true", NULL},
    {"reload_dataloaders_every_n_epochs", "0", NULL},
    {"inference_mode", NULL, NULL},
    {"fast_dev_run", "false", NULL},
    {"overfit_batches", "0.0", NULL},
    {"limit_predict_batches", LS_ANY_VALUE, NULL},
};

static bool is_minus_one(const ls_node *node) {
    return node && strcmp(node->text, "-1") == 0;
}

size_t ls_as_limit(ls_reader *reader, const ls_node *node, size_t fallback) {
    return is_minus_one(node) ? LS_UNLIMITED : ls_as_count(reader, node, 0, LS_LARGEST_COUNT, fallback);
}

double ls_as_seconds(ls_reader *reader, ls_node *node) {
    static const char *const names[] = {"days", "hours", "minutes", "seconds"};
    static const double lengths[] = {86400, 3600, 60, 1};
    double seconds = 0;
    if (node->kind == LS_NODE_MAP) {
        ls_section span = ls_section_open(reader, node);
        if (ls_key(&span, "_target_")) ls_expect_target(&span, "datetime.timedelta");
        seconds = 7 * lengths[0] * ls_read_number(&span, "weeks", LS_NOT_NEGATIVE, 0);
        for (size_t i = 0; i < LS_COUNT(names); i++)
            seconds += lengths[i] * ls_read_number(&span, names[i], LS_NOT_NEGATIVE, 0);
        ls_section_close(&span);
        return seconds;
    }

    const char *at = node->text;
    for (size_t i = 0; i < LS_COUNT(lengths); i++) {
        const size_t digits = strspn(at, "0123456789");
        if (!digits || at[digits] != (i + 1 < LS_COUNT(lengths) ? ':' : '\0')) {
            ls_refuse(reader, node, "expected a time as DD:HH:MM:SS, but found %s", ls_node_quote(node).text);
            break;
        }
        seconds += lengths[i] * strtod(at, NULL);
        at += digits + 1;
    }
    return seconds;
}

/* As in Lightning, 1000 epochs is the limit only if there is no other. */
static void read_limits(ls_section *trainer, ls_trainer_options *training) {
    ls_reader *reader = trainer->reader;
    ls_node *max_time = ls_incidental_key(trainer, "max_time");
    training->max_seconds = max_time ? ls_as_seconds(reader, max_time) : -1;
    training->max_steps = ls_as_limit(reader, ls_incidental_key(trainer, "max_steps"), LS_UNLIMITED);
    const bool limited = max_time || training->max_steps != LS_UNLIMITED;
    training->max_epochs =
        ls_as_limit(reader, ls_incidental_key(trainer, "max_epochs"), limited ? LS_UNLIMITED : 1000);
}

static const char *next_in_list(const char *at) {
    return at + strspn(at, ", ");
}

/* Lightning reads the text '2' as a count, and '0,1' as a list. This returns the number of devices, or 0
 * if the text is neither. */
static size_t count_in_text(const char *text) {
    if (text[strspn(text, "0123456789, ")]) return 0;
    if (!strchr(text, ',')) {
        char *end;
        const size_t count = strtoul(text, &end, 10);
        return end[strspn(end, " ")] ? 0 : count;
    }

    size_t count = 0;
    for (const char *at = next_in_list(text); *at; at = next_in_list(at + strcspn(at, ",")))
        count++;
    return count;
}

/* A count, a list of device numbers, or `auto` or -1, which count as 1. */
static size_t as_device_count(ls_reader *reader, const ls_node *node) {
    enum { MOST_DEVICES = 1 << 15 };
    if (!node || is_minus_one(node) || strcmp(node->text, "auto") == 0) return 1;
    const size_t spelt = node->kind == LS_NODE_STRING ? count_in_text(node->text) : 0;
    if (spelt >= 1 && spelt <= MOST_DEVICES) return spelt;
    if (node->kind != LS_NODE_LIST || node->count == 0) return ls_as_count(reader, node, 1, MOST_DEVICES, 1);
    LS_EACH_CHILD(device, node) ls_as_count(reader, device, 0, MOST_DEVICES, 0);
    return node->count;
}

static size_t read_device_count(ls_section *trainer, const char *key) {
    ls_node *node = ls_key(trainer, key);
    const size_t count = as_device_count(trainer->reader, node);
    ls_mark_default(node, count == 1);
    return count;
}

static uint64_t device_bit(double number) {
    return number >= 0 && number < 64 ? (uint64_t)1 << (int)number : 0;
}

static uint64_t listed_devices(const ls_node *node) {
    uint64_t numbers = 0;
    if (!node) return 0;
    LS_EACH_CHILD(device, node) numbers |= device_bit(device->number);
    if (!strchr(node->text, ',')) return numbers;

    for (const char *at = next_in_list(node->text); *at; at = next_in_list(at + strcspn(at, ",")))
        numbers |= device_bit(strtod(at, NULL));
    return numbers;
}

static void read_hardware(ls_section *trainer, ls_plan *plan) {
    enum { CPU, AUTO };
    static const char *const accelerators[] = {"cpu", "auto", "gpu", "cuda", "mps", "tpu", "xpu", "hpu"};
    ls_reader *reader = trainer->reader;
    const size_t accelerator = ls_as_choice(reader, ls_incidental_key(trainer, "accelerator"), accelerators,
                                            LS_COUNT(accelerators), AUTO);
    plan->hardware.keeps_to_cpu = accelerator == CPU;
    plan->hardware.expects_gpu = accelerator > AUTO;

    plan->hardware.devices = read_device_count(trainer, "devices");
    plan->hardware.listed_devices = listed_devices(ls_key(trainer, "devices"));
    plan->configured_ranks = plan->hardware.devices * read_device_count(trainer, "num_nodes");
}

/* A whole number of batches, or a share of them. */
static const ls_node *as_portion(ls_reader *reader, ls_node *node, size_t least) {
    if (node && node->kind == LS_NODE_INT)
        ls_as_count(reader, node, least, LS_LARGEST_COUNT, least);
    else if (ls_as_number(reader, node, LS_NOT_NEGATIVE, 0) > 1)
        ls_refuse(reader, node, "expected a whole number of batches, or a share from 0.0 to 1.0");
    const bool is_all = !node || (node->kind == LS_NODE_FLOAT && node->number == 1);
    ls_mark_default(node, is_all);
    return is_all ? NULL : node;
}

/* Only under a limit does the size of a validation batch bear on the result. */
static void read_batch_limits(ls_section *trainer, ls_plan *plan) {
    static const char *const loaders[] = {
        [LS_STAGE_VALIDATE] = "val_dataloader", [LS_STAGE_TEST] = "test_dataloader"};
    ls_reader *reader = trainer->reader;
    plan->batch_limits[LS_STAGE_TRAIN] = as_portion(reader, ls_key(trainer, "limit_train_batches"), 0);
    plan->batch_limits[LS_STAGE_VALIDATE] = as_portion(reader, ls_key(trainer, "limit_val_batches"), 0);
    plan->batch_limits[LS_STAGE_TEST] =
        as_portion(reader, ls_incidental_key(trainer, "limit_test_batches"), 0);

    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        ls_node *loader = ls_node_child(ls_node_child(plan->root, "data"), loaders[stage]);
        const ls_node *size = ls_node_child(loader, "batch_size");
        const size_t frames =
            size && size->number >= 1 && size->number <= LS_LARGEST_COUNT ? (size_t)size->number : 1;
        plan->evaluation_batches[stage] = frames * plan->configured_ranks;
        if (loader && stage == LS_STAGE_VALIDATE && plan->batch_limits[stage]) loader->incidental = false;
    }
}

/* A null check_val_every_n_epoch is not the same as an absent one: it has batches counted across epochs. */
static void read_validation(ls_section *trainer, ls_plan *plan) {
    static const char EVERY_N_EPOCHS[] = "check_val_every_n_epoch";
    ls_reader *reader = trainer->reader;
    const bool is_null = ls_key_is_null(trainer, EVERY_N_EPOCHS);
    plan->training.validate_every_n_epochs =
        ls_read_count(trainer, EVERY_N_EPOCHS, 1, LS_LARGEST_COUNT, !is_null);
    if (plan->runs[LS_STAGE_TRAIN] && plan->set_counts[LS_STAGE_VALIDATE] && plan->training.max_epochs > 0 &&
        plan->training.validate_every_n_epochs > plan->training.max_epochs)
        ls_remark_on(reader, LS_LOG_WARNING, ls_key(trainer, EVERY_N_EPOCHS),
                     "is more than max_epochs, so no epoch is validated");

    ls_node *interval = ls_key(trainer, "val_check_interval");
    if (interval && (interval->kind == LS_NODE_MAP || strchr(interval->text, ':')))
        ls_refuse(reader, interval,
                  "a time would make the result depend on the machine; give a number of batches");
    else
        plan->validation_interval = as_portion(reader, interval, 1);
    if (is_null && plan->validation_interval && plan->validation_interval->kind != LS_NODE_INT)
        ls_refuse(reader, interval, "it must be a whole number when %s is null", EVERY_N_EPOCHS);

    const size_t trial = ls_as_limit(reader, ls_incidental_key(trainer, "num_sanity_val_steps"), 0);
    if (__builtin_mul_overflow(trial, plan->evaluation_batches[LS_STAGE_VALIDATE],
                               &plan->training.trial_samples))
        plan->training.trial_samples = LS_UNLIMITED;
}

/* As in Lightning, a limit of 0 clips nothing. */
static void read_clipping(ls_section *trainer, ls_engine_options *engine) {
    static const char *const algorithms[] = {"norm", "value"};
    const size_t by_value =
        ls_read_choice(trainer, "gradient_clip_algorithm", algorithms, LS_COUNT(algorithms), 0);
    engine->clip_limit = ls_read_number(trainer, "gradient_clip_val", LS_NOT_NEGATIVE, 0);
    if (engine->clip_limit > 0) engine->clipping = by_value ? LS_CLIP_VALUE : LS_CLIP_NORM;
}

/* min_epochs and min_steps only hold back early stopping, which cannot come before the first validation. */
static void read_minimum(ls_section *trainer, const char *key, size_t before_validation,
                         const ls_plan *plan) {
    const ls_node *node = ls_incidental_key(trainer, key);
    if (ls_as_count(trainer->reader, node, 0, LS_LARGEST_COUNT, 0) > before_validation &&
        plan->stopping_count)
        ls_refuse(trainer->reader, node,
                  "is not supported together with EarlyStopping: raise its patience instead");
}

void ls_read_trainer(ls_reader *reader, ls_node *node, ls_plan *plan) {
    ls_trainer_options *training = &plan->training;
    ls_section trainer = ls_section_open(reader, node);
    ls_expect_target(&trainer, "lightning.Trainer");
    read_limits(&trainer, training);
    read_hardware(&trainer, plan);

    ls_read_strategy(reader, ls_incidental_key(&trainer, "strategy"), &plan->engine);
    ls_read_precision(reader, ls_incidental_key(&trainer, "precision"), plan->model.dtype);
    ls_read_plugins(reader, ls_incidental_key(&trainer, "plugins"));

    read_clipping(&trainer, &plan->engine);
    training->accumulation = ls_read_count(&trainer, "accumulate_grad_batches", 1, LS_LARGEST_COUNT, 1);
    read_batch_limits(&trainer, plan);
    read_validation(&trainer, plan);

    training->log_every_n_steps =
        ls_as_count(reader, ls_incidental_key(&trainer, "log_every_n_steps"), 0, LS_LARGEST_COUNT, 50);
    /* These flags are asked for twice, the first time only to mark them as incidental. */
    ls_incidental_key(&trainer, "enable_progress_bar");
    plan->progress_bar = ls_read_flag(&trainer, "enable_progress_bar", true);
    ls_incidental_key(&trainer, "enable_checkpointing");
    plan->checkpoints.is_on = ls_read_flag(&trainer, "enable_checkpointing", true);

    ls_read_loggers(reader, ls_incidental_key(&trainer, "logger"), plan);
    ls_read_callbacks(reader, ls_key(&trainer, "callbacks"), plan);
    read_minimum(&trainer, "min_epochs", !plan->validation_interval, plan);
    read_minimum(&trainer, "min_steps", 0, plan);

    ls_read_lacked(&trainer, lacked_keys, LS_COUNT(lacked_keys));
    ls_section_close(&trainer);
}
