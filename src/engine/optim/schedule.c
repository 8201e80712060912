#include "base/memory.h"
#include "base/team.h"
#include "engine/optim/goal.h"
#include "engine/options.h"

struct ls_schedule {
    ls_plateau_options options;
    double best;
    size_t bad_steps, cooldown_left;
};

ls_status ls_schedule_create_plateau(const ls_plateau_options *options, ls_schedule **out) {
    *out = NULL;
    ls_plateau_options plateau = LS_PLATEAU_DEFAULTS;
    LS_CHECK(ls_options_read(&plateau, options, "ls_plateau_options"));
    LS_CHECK(ls_goal_check(plateau.goal));
    LS_CHECK(ls_option_fraction("the plateau schedule's factor", plateau.factor));
    LS_CHECK(ls_option_not_negative("the plateau schedule's threshold", plateau.threshold));
    LS_CHECK(ls_option_not_negative("the plateau schedule's least learning rate", plateau.min_learning_rate));
    LS_CHECK(ls_option_not_negative("the plateau schedule's epsilon", plateau.epsilon));
    LS_CHECK(LS_ALLOC(*out, 1));
    **out = (ls_schedule){.options = plateau, .best = ls_goal_worst(plateau.goal)};
    return LS_OK;
}

void ls_schedule_destroy(ls_schedule *schedule) {
    free(schedule);
}

static bool improves(const ls_schedule *schedule, double value) {
    const ls_plateau_options *options = &schedule->options;
    if (options->absolute_threshold)
        return ls_goal_prefers(options->goal, value, schedule->best, options->threshold);
    const double ratio = options->goal == LS_MINIMIZE ? 1 - options->threshold : 1 + options->threshold;
    return ls_goal_prefers(options->goal, value, schedule->best * ratio, 0);
}

static double step_plateau(ls_schedule *schedule, double learning_rate, double monitored) {
    const ls_plateau_options *options = &schedule->options;
    schedule->bad_steps++;
    if (improves(schedule, monitored)) {
        schedule->best = monitored;
        schedule->bad_steps = 0;
    }
    if (schedule->cooldown_left > 0) {
        schedule->cooldown_left--;
        schedule->bad_steps = 0;
    }
    if (schedule->bad_steps <= options->patience) return learning_rate;

    schedule->cooldown_left = options->cooldown;
    schedule->bad_steps = 0;
    const double lowered = fmax(learning_rate * options->factor, options->min_learning_rate);
    return learning_rate - lowered > options->epsilon ? lowered : learning_rate;
}

double ls_schedule_step(ls_schedule *schedule, double learning_rate, double monitored) {
    const fenv_t modes = ls_float_modes_enter();
    const double next = step_plateau(schedule, learning_rate, monitored);
    ls_float_modes_leave(&modes);
    return next;
}
