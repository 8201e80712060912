/* A schedule's options, and its life from creation on. Its rates come from curves.c, except for the
 * plateau's. */
#include "engine/optim/schedule.h"

#include "base/memory.h"
#include "base/team.h"
#include "engine/optim/curves.h"
#include "engine/optim/goal.h"
#include "engine/options.h"

struct ls_schedule {
    ls_pool pool;
    ls_engine *engine;
    size_t optimizer;
    ls_schedule_options options;
    double base_rate;
    ls_schedule_state *state;
};

static ls_status check_plateau(const ls_schedule_options *options) {
    LS_CHECK(ls_goal_check(options->goal));
    LS_CHECK(ls_option_fraction("the plateau schedule's factor", options->factor));
    LS_CHECK(ls_option_not_negative("the plateau schedule's threshold", options->threshold));
    return ls_option_not_negative("the plateau schedule's epsilon", options->epsilon);
}

static ls_status check_one_cycle(const ls_schedule_options *options) {
    LS_CHECK(ls_option_not_negative("the cycle's highest learning rate", options->max_learning_rate));
    LS_CHECK(ls_option_check(options->rise >= 0 && options->rise <= 1, "the cycle's rising share",
                             options->rise, "from 0 to 1"));
    LS_CHECK(ls_option_positive("the cycle's first divisor", options->start_divisor));
    LS_CHECK(ls_option_positive("the cycle's last divisor", options->end_divisor));
    LS_CHECK(ls_option_fraction("the cycle's lowest momentum", options->min_momentum));
    return ls_option_fraction("the cycle's highest momentum", options->max_momentum);
}

static ls_status check_options(const ls_schedule_options *options) {
    LS_CHECK(ls_option_not_negative("the schedule's least learning rate", options->min_learning_rate));
    LS_CHECK(ls_option_not_negative("the schedule's factor", options->factor));

    const bool has_period = options->kind == LS_SCHEDULE_COSINE || options->kind == LS_SCHEDULE_RESTARTS ||
                            options->kind == LS_SCHEDULE_STEP || options->kind == LS_SCHEDULE_ONE_CYCLE;
    if (has_period) LS_CHECK(ls_option_positive("the schedule's period", (double)options->period));

    switch (options->kind) {
    case LS_SCHEDULE_PLATEAU: return check_plateau(options);
    case LS_SCHEDULE_ONE_CYCLE: return check_one_cycle(options);
    case LS_SCHEDULE_RESTARTS: return ls_option_positive("the period's growth", (double)options->growth);
    case LS_SCHEDULE_LINEAR: return ls_option_not_negative("the schedule's last factor", options->end_factor);
    case LS_SCHEDULE_COSINE:
    case LS_SCHEDULE_CONSTANT:
    case LS_SCHEDULE_EXPONENTIAL:
    case LS_SCHEDULE_STEP:
    case LS_SCHEDULE_MULTISTEP:
    case LS_SCHEDULE_SEQUENCE: return LS_OK;
    default: return ls_fail(LS_ERR_ARG, "%d is no ls_schedule_kind", (int)options->kind);
    }
}

static ls_status copy_options(ls_pool *pool, const ls_schedule_options *given, ls_schedule_options *copy) {
    *copy = (ls_schedule_options)LS_SCHEDULE_DEFAULTS;
    LS_CHECK(ls_options_read(copy, given, "ls_schedule_options"));
    LS_CHECK(check_options(copy));
    return ls_options_copy_list(pool, &copy->milestones, copy->milestone_count);
}

static ls_status copy_parts(ls_pool *pool, ls_schedule_options *sequence) {
    const size_t count = sequence->milestone_count + 1;
    if (!sequence->parts) return ls_fail(LS_ERR_ARG, "the sequence's list of %zu parts is NULL", count);
    for (size_t m = 1; m < sequence->milestone_count; m++)
        if (sequence->milestones[m] < sequence->milestones[m - 1])
            return ls_fail(LS_ERR_INPUT, "a sequence's milestones must rise, but %zu follows %zu",
                           sequence->milestones[m], sequence->milestones[m - 1]);

    ls_schedule_options *copies;
    const ls_schedule_options **parts;
    LS_CHECK(LS_POOL_ALLOC(pool, copies, count));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(pool, parts, count));

    for (size_t k = 0; k < count; k++) {
        LS_CHECK(copy_options(pool, sequence->parts[k], &copies[k]));
        const ls_schedule_kind kind = copies[k].kind;
        if (kind == LS_SCHEDULE_PLATEAU || kind == LS_SCHEDULE_ONE_CYCLE || kind == LS_SCHEDULE_SEQUENCE)
            return ls_fail(LS_ERR_INPUT, "part %zu of a sequence cannot be a plateau, a cycle or a sequence",
                           k);
        parts[k] = &copies[k];
    }
    sequence->parts = parts;
    return LS_OK;
}

static ls_status follow_curve(const ls_schedule *schedule) {
    const ls_schedule_options *options = &schedule->options;
    if (options->kind == LS_SCHEDULE_ONE_CYCLE && options->cycle_momentum)
        LS_CHECK(ls_engine_set_momentum(schedule->engine, schedule->optimizer,
                                        ls_curve_momentum(options, schedule->state->steps)));
    return ls_engine_set_learning_rate(schedule->engine, schedule->optimizer,
                                       ls_curve_rate(options, schedule->base_rate, schedule->state->steps));
}

static ls_status set_up(ls_schedule *schedule, const ls_schedule_options *options) {
    LS_CHECK(copy_options(&schedule->pool, options, &schedule->options));
    if (schedule->options.kind == LS_SCHEDULE_SEQUENCE)
        LS_CHECK(copy_parts(&schedule->pool, &schedule->options));

    LS_CHECK(ls_engine_keep_schedule(schedule->engine, schedule->optimizer, &schedule->state));
    schedule->base_rate = ls_engine_learning_rate(schedule->engine, schedule->optimizer);
    schedule->state->best = ls_goal_worst(schedule->options.goal);
    return follow_curve(schedule);
}

ls_status ls_schedule_create(ls_engine *engine, size_t optimizer, const ls_schedule_options *options,
                             ls_schedule **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    **out = (ls_schedule){.engine = engine, .optimizer = optimizer};

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = set_up(*out, options);
    ls_float_modes_leave(&modes);

    if (status != LS_OK) {
        ls_schedule_destroy(*out);
        *out = NULL;
    }
    return status;
}

void ls_schedule_destroy(ls_schedule *schedule) {
    if (!schedule) return;
    ls_pool_release(&schedule->pool);
    free(schedule);
}

static bool improves(const ls_schedule *schedule, double value) {
    const ls_schedule_options *options = &schedule->options;
    if (options->absolute_threshold)
        return ls_goal_prefers(options->goal, value, schedule->state->best, options->threshold);
    const double ratio = options->goal == LS_MINIMIZE ? 1 - options->threshold : 1 + options->threshold;
    return ls_goal_prefers(options->goal, value, schedule->state->best * ratio, 0);
}

static ls_status watch_plateau(ls_schedule *schedule, double monitored) {
    const ls_schedule_options *options = &schedule->options;
    schedule->state->bad_steps++;
    if (improves(schedule, monitored)) {
        schedule->state->best = monitored;
        schedule->state->bad_steps = 0;
    }

    if (schedule->state->cooldown_left > 0) {
        schedule->state->cooldown_left--;
        schedule->state->bad_steps = 0;
    }
    if (schedule->state->bad_steps <= options->patience) return LS_OK;

    schedule->state->cooldown_left = options->cooldown;
    schedule->state->bad_steps = 0;
    const double rate = ls_engine_learning_rate(schedule->engine, schedule->optimizer);
    const double lowered = fmax(rate * options->factor, options->min_learning_rate);
    if (rate - lowered <= options->epsilon) return LS_OK;
    return ls_engine_set_learning_rate(schedule->engine, schedule->optimizer, lowered);
}

ls_status ls_schedule_step(ls_schedule *schedule, double monitored) {
    schedule->state->steps++;
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = schedule->options.kind == LS_SCHEDULE_PLATEAU
                                 ? watch_plateau(schedule, monitored)
                                 : follow_curve(schedule);
    ls_float_modes_leave(&modes);
    return status;
}
