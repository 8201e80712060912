/* The section training_module.lr_scheduler. */
#include "plan/sections.h"

#define TORCH_SCHEDULE(name) "torch.optim.lr_scheduler." name

/* The schedule is read once for each of the plan's optimizers, which torch calls parameter groups. */
typedef struct {
    ls_section section;
    size_t optimizer, optimizer_count;
    ls_schedule_options *options;
} scheduler;

/* A number, or a list with one for each optimizer. */
static double as_own_number(scheduler *s, const ls_node *node, ls_range range, double fallback) {
    if (!node || node->kind != LS_NODE_LIST) return ls_as_number(s->section.reader, node, range, fallback);
    if (node->count != s->optimizer_count) {
        ls_refuse(s->section.reader, node, "expected one number for each parameter group, which makes %zu",
                  s->optimizer_count);
        return fallback;
    }

    const ls_node *item = node->first;
    for (size_t skipped = 0; skipped < s->optimizer; skipped++)
        item = item->next;
    return ls_as_number(s->section.reader, item, range, fallback);
}

static double read_own_number(scheduler *s, const char *key, ls_range range, double fallback) {
    const ls_node *node = ls_key(&s->section, key);
    return node && node->kind == LS_NODE_LIST ? as_own_number(s, node, range, fallback)
                                              : ls_read_number(&s->section, key, range, fallback);
}

static size_t read_length(ls_section *section, const char *key) {
    return ls_as_count(section->reader, ls_required_key(section, key), 1, LS_LARGEST_COUNT, 1);
}

static double read_share(ls_section *section, const char *key, ls_range range, double fallback) {
    const ls_node *node = ls_key(section, key);
    const double share = ls_read_number(section, key, range, fallback);
    if (share > 1) ls_refuse(section->reader, node, "expected at most 1, but found %s", node->text);
    return share;
}

static void read_plateau(scheduler *s) {
    static const char *const threshold_modes[] = {"rel", "abs"};
    ls_section *section = &s->section;
    ls_schedule_options *options = s->options;

    options->goal = ls_read_goal(section);
    options->factor = ls_read_number(section, "factor", LS_FRACTION, options->factor);
    options->patience = ls_read_count(section, "patience", 0, LS_LARGEST_COUNT, options->patience);
    options->threshold = ls_read_number(section, "threshold", LS_NOT_NEGATIVE, options->threshold);
    options->absolute_threshold =
        ls_read_choice(section, "threshold_mode", threshold_modes, LS_COUNT(threshold_modes), 0);

    options->cooldown = ls_read_count(section, "cooldown", 0, LS_LARGEST_COUNT, options->cooldown);
    options->min_learning_rate = read_own_number(s, "min_lr", LS_NOT_NEGATIVE, 0);
    options->epsilon = ls_read_number(section, "eps", LS_NOT_NEGATIVE, options->epsilon);
}

static size_t read_cycle_length(ls_section *section) {
    const ls_node *total = ls_key(section, "total_steps"), *epochs = ls_key(section, "epochs"),
                  *steps = ls_key(section, "steps_per_epoch");
    ls_reader *reader = section->reader;
    if (!total && (!epochs || !steps))
        ls_refuse(reader, section->map, "it needs total_steps, or both epochs and steps_per_epoch");
    const size_t product = ls_as_count(reader, epochs, 1, LS_LARGEST_COUNT, 1) *
                           ls_as_count(reader, steps, 1, LS_LARGEST_COUNT, 1);
    return ls_as_count(reader, total, 1, LS_LARGEST_COUNT, product);
}

static void read_one_cycle(scheduler *s) {
    static const char *const shapes[] = {"cos", "linear"};
    ls_section *section = &s->section;
    ls_schedule_options *options = s->options;

    options->max_learning_rate = as_own_number(s, ls_required_key(section, "max_lr"), LS_NOT_NEGATIVE, 0);
    options->period = read_cycle_length(section);
    options->rise = read_share(section, "pct_start", LS_NOT_NEGATIVE, options->rise);
    options->linear = ls_read_choice(section, "anneal_strategy", shapes, LS_COUNT(shapes), 0);

    options->cycle_momentum = ls_read_flag(section, "cycle_momentum", options->cycle_momentum);
    options->min_momentum = read_own_number(s, "base_momentum", LS_FRACTION, options->min_momentum);
    options->max_momentum = read_own_number(s, "max_momentum", LS_FRACTION, options->max_momentum);

    options->start_divisor = ls_read_number(section, "div_factor", LS_POSITIVE, options->start_divisor);
    options->end_divisor = ls_read_number(section, "final_div_factor", LS_POSITIVE, options->end_divisor);
    options->three_phase = ls_read_flag(section, "three_phase", options->three_phase);
}

static void read_milestones(ls_section *section, ls_schedule_options *options) {
    ls_node *node = ls_required_key(section, "milestones");
    size_t *milestones = ls_reader_alloc(section->reader, ls_item_count(node), sizeof *milestones);
    if (!milestones) return;
    options->milestones = milestones;
    LS_EACH_ITEM(item, node) {
        milestones[options->milestone_count++] = ls_as_count(section->reader, item, 0, LS_LARGEST_COUNT, 0);
    }
}

static void read_curve(ls_section *section, ls_schedule_options *options) {
    const ls_schedule_kind kind = options->kind;
    if (kind == LS_SCHEDULE_COSINE || kind == LS_SCHEDULE_RESTARTS) {
        options->period = read_length(section, kind == LS_SCHEDULE_COSINE ? "T_max" : "T_0");
        options->min_learning_rate = ls_read_number(section, "eta_min", LS_NOT_NEGATIVE, 0);
        if (kind == LS_SCHEDULE_RESTARTS)
            options->growth = ls_read_count(section, "T_mult", 1, LS_LARGEST_COUNT, 1);
    } else if (kind == LS_SCHEDULE_LINEAR || kind == LS_SCHEDULE_CONSTANT) {
        options->period = ls_read_count(section, "total_iters", 0, LS_LARGEST_COUNT, 5);
        options->factor = read_share(section, kind == LS_SCHEDULE_LINEAR ? "start_factor" : "factor",
                                     LS_NOT_NEGATIVE, 1.0 / 3);
        if (kind == LS_SCHEDULE_LINEAR)
            options->end_factor = read_share(section, "end_factor", LS_NOT_NEGATIVE, 1);
    } else {
        if (kind == LS_SCHEDULE_EXPONENTIAL) ls_required_key(section, "gamma");
        options->factor = ls_read_number(section, "gamma", LS_NOT_NEGATIVE, options->factor);
        if (kind == LS_SCHEDULE_STEP) options->period = read_length(section, "step_size");
        if (kind == LS_SCHEDULE_MULTISTEP) read_milestones(section, options);
    }
}

static ls_section open_scheduler(ls_reader *reader, ls_node *node, ls_schedule_options *options) {
    static const char *const classes[] = {[LS_SCHEDULE_PLATEAU] = TORCH_SCHEDULE("ReduceLROnPlateau"),
                                          [LS_SCHEDULE_COSINE] = TORCH_SCHEDULE("CosineAnnealingLR"),
                                          [LS_SCHEDULE_RESTARTS] =
                                              TORCH_SCHEDULE("CosineAnnealingWarmRestarts"),
                                          [LS_SCHEDULE_LINEAR] = TORCH_SCHEDULE("LinearLR"),
                                          [LS_SCHEDULE_CONSTANT] = TORCH_SCHEDULE("ConstantLR"),
                                          [LS_SCHEDULE_EXPONENTIAL] = TORCH_SCHEDULE("ExponentialLR"),
                                          [LS_SCHEDULE_STEP] = TORCH_SCHEDULE("StepLR"),
                                          [LS_SCHEDULE_MULTISTEP] = TORCH_SCHEDULE("MultiStepLR"),
                                          [LS_SCHEDULE_ONE_CYCLE] = TORCH_SCHEDULE("OneCycleLR"),
                                          [LS_SCHEDULE_SEQUENCE] = TORCH_SCHEDULE("SequentialLR")};
    static const ls_lacked_key lacked[] = {{"verbose", "false", "each epoch's line shows the learning rate"},
                                           {"last_epoch", "-1", NULL}};
    ls_section section = ls_section_open(reader, node);
    *options = (ls_schedule_options)LS_SCHEDULE_DEFAULTS;
    options->kind = (ls_schedule_kind)ls_read_target(&section, classes, LS_COUNT(classes));
    ls_read_lacked(&section, lacked, LS_COUNT(lacked));
    return section;
}

static const ls_schedule_options *read_part(ls_reader *reader, ls_node *node) {
    ls_schedule_options *part = ls_reader_alloc(reader, 1, sizeof *part);
    if (!part) return NULL;

    ls_section section = open_scheduler(reader, node, part);
    if (!section.map) return part;
    if (part->kind == LS_SCHEDULE_PLATEAU || part->kind == LS_SCHEDULE_ONE_CYCLE ||
        part->kind == LS_SCHEDULE_SEQUENCE) {
        const ls_node *target = ls_key(&section, "_target_");
        ls_refuse(reader, target, "%s cannot be a part of SequentialLR", target->text);
        return part;
    }

    read_curve(&section, part);
    ls_section_close(&section);
    return part;
}

static void read_sequence(ls_section *section, ls_schedule_options *options) {
    ls_reader *reader = section->reader;
    ls_node *list = ls_required_key(section, "schedulers");
    read_milestones(section, options);

    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    const ls_schedule_options **parts = ls_reader_alloc(reader, ls_item_count(list), sizeof *parts);
    if (!parts) return;
    options->parts = parts;
    LS_EACH_ITEM(item, list) *parts++ = read_part(reader, item);

    const ls_node *milestones = ls_key(section, "milestones");
    if (list && ls_item_count(list) == 0)
        ls_refuse(reader, list, "expected some schedulers");
    else if (list && milestones && ls_item_count(list) != options->milestone_count + 1)
        ls_refuse(reader, milestones, "expected %zu, one fewer than the schedulers, but found %zu",
                  ls_item_count(list) - 1, options->milestone_count);
}

static void read_scheduler(ls_reader *reader, ls_node *node, size_t optimizer, ls_plan *plan) {
    ls_schedule_options *options = &plan->schedule.options[optimizer];
    scheduler s = {open_scheduler(reader, node, options), optimizer, plan->optimizer_count, options};
    if (!s.section.map) return;
    plan->schedule.scheduler = node;

    switch (options->kind) {
    case LS_SCHEDULE_PLATEAU: read_plateau(&s); break;
    case LS_SCHEDULE_ONE_CYCLE: read_one_cycle(&s); break;
    case LS_SCHEDULE_SEQUENCE: read_sequence(&s.section, options); break;
    default: read_curve(&s.section, options);
    }
    ls_section_close(&s.section);
}

ls_interval ls_read_interval(ls_section *section, const char *key, ls_interval fallback) {
    static const char *const intervals[] = {[LS_EVERY_EPOCH] = "epoch", [LS_EVERY_STEP] = "step"};
    return (ls_interval)ls_read_choice(section, key, intervals, LS_COUNT(intervals), fallback);
}

void ls_read_schedule(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const ls_lacked_key lacked[] = {
        {"strict", "true", LS_ALWAYS_STRICT},
        {"reduce_on_plateau", LS_ANY_VALUE, NULL}}; /* Lightning, too, goes by the scheduler's class */

    ls_schedule_plan *schedule = &plan->schedule;
    ls_section section = ls_section_open(reader, node);
    ls_node *scheduler_node = ls_required_key(&section, "scheduler");
    for (size_t optimizer = 0; optimizer < plan->optimizer_count; optimizer++)
        read_scheduler(reader, scheduler_node, optimizer, plan);
    if (schedule->scheduler && schedule->options[0].kind == LS_SCHEDULE_PLATEAU) {
        schedule->monitor = ls_required_key(&section, "monitor");
        ls_as_text(reader, schedule->monitor, NULL);
    } else {
        ls_read_lacked(&section, &(ls_lacked_key){"monitor", NULL, "only ReduceLROnPlateau monitors a value"},
                       1);
    }

    schedule->interval = ls_read_interval(&section, "interval", LS_EVERY_EPOCH);
    schedule->frequency = ls_read_count(&section, "frequency", 1, LS_LARGEST_COUNT, 1);
    plan->training.learning_rate_name =
        ls_as_text(reader, ls_key(&section, "name"), plan->training.learning_rate_name);
    ls_read_lacked(&section, lacked, LS_COUNT(lacked));
    ls_section_close(&section);
}

/* The optimizer steps that a OneCycleLR by step lasts, or 0. */
static size_t cycle_steps(const ls_schedule_plan *schedule) {
    const bool has_cycle = schedule->scheduler && schedule->options[0].kind == LS_SCHEDULE_ONE_CYCLE &&
                           schedule->interval == LS_EVERY_STEP && schedule->frequency == 1;
    return has_cycle ? schedule->options[0].period : 0;
}

void ls_check_cycle_length(ls_reader *reader, const ls_plan *plan) {
    const size_t cycle = cycle_steps(&plan->schedule), steps = plan->training.max_steps;
    if (cycle && steps != LS_UNLIMITED && steps > cycle)
        ls_remark_on(reader, LS_LOG_WARNING, plan->schedule.scheduler,
                     "ends before trainer.max_steps, and the later steps stay at its last rate: raise "
                     "total_steps too");
}

bool ls_cuts_cycle_short(const ls_plan *plan, size_t steps) {
    return steps > 0 && (double)steps < 0.9 * (double)cycle_steps(&plan->schedule);
}
