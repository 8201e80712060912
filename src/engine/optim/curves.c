#include "engine/optim/curves.h"

#include <stdint.h>

#include "base/elementary.h"
#include "base/memory.h"

/* Half a cosine wave, as `share` goes from 0 to 1. */
static double glide(double from, double to, double share) {
    double sine, cosine;
    ls_sincospi(share, &sine, &cosine);
    return to + (from - to) / 2 * (1 + cosine);
}

static double share_since_restart(const ls_schedule_options *options, size_t steps) {
    size_t period = options->period;
    if (options->growth == 1) steps %= period;
    while (steps >= period) {
        steps -= period;
        if (__builtin_mul_overflow(period, options->growth, &period)) period = SIZE_MAX;
    }
    return (double)steps / (double)period;
}

static size_t milestones_reached(const ls_schedule_options *options, size_t steps) {
    size_t reached = 0;
    for (size_t m = 0; m < options->milestone_count; m++)
        reached += options->milestones[m] <= steps;
    return reached;
}

/* A value that goes from `start` to `turn`, back to `start` if there are three phases, and then to `end`,
 * where it stays. */
static double cycle(const ls_schedule_options *options, size_t steps, double start, double turn, double end) {
    const double rising = options->rise * (double)options->period, last = (double)(options->period - 1);
    const double t = (double)ls_min_size(steps, options->period - 1);

    struct {
        double begins, ends, from, to;
    } phase = {0, rising - 1, start, turn};
    if (options->three_phase && t > phase.ends) {
        phase.begins = phase.ends, phase.ends = 2 * rising - 2;
        phase.from = turn, phase.to = start;
    }
    if (t > phase.ends) {
        phase.begins = phase.ends, phase.ends = last;
        phase.from = phase.to, phase.to = end;
    }

    const double share = phase.ends > phase.begins ? (t - phase.begins) / (phase.ends - phase.begins) : 1;
    return options->linear ? phase.from + (phase.to - phase.from) * share
                           : glide(phase.from, phase.to, share);
}

double ls_curve_momentum(const ls_schedule_options *options, size_t steps) {
    return cycle(options, steps, options->max_momentum, options->min_momentum, options->max_momentum);
}

static double multiplier(const ls_schedule_options *options, size_t steps) {
    const double factor = options->factor;
    switch (options->kind) {
    case LS_SCHEDULE_LINEAR:
        if (steps >= options->period) return options->period ? options->end_factor : factor;
        return factor + (options->end_factor - factor) * (double)steps / (double)options->period;
    case LS_SCHEDULE_CONSTANT: return steps < options->period ? factor : 1;
    case LS_SCHEDULE_EXPONENTIAL: return ls_pow(factor, (double)steps);
    case LS_SCHEDULE_STEP: {
        const size_t cuts = steps / options->period;
        return ls_pow(factor, (double)cuts);
    }
    case LS_SCHEDULE_MULTISTEP: return ls_pow(factor, (double)milestones_reached(options, steps));
    default: return 1;
    }
}

double ls_curve_rate(const ls_schedule_options *options, double base_rate, size_t steps) {
    if (options->kind == LS_SCHEDULE_SEQUENCE) {
        const size_t part = milestones_reached(options, steps);
        if (part > 0) steps -= options->milestones[part - 1];
        options = options->parts[part];
    }

    switch (options->kind) {
    case LS_SCHEDULE_COSINE:
        return glide(base_rate, options->min_learning_rate, (double)steps / (double)options->period);
    case LS_SCHEDULE_RESTARTS:
        return glide(base_rate, options->min_learning_rate, share_since_restart(options, steps));
    case LS_SCHEDULE_ONE_CYCLE: {
        const double start = options->max_learning_rate / options->start_divisor;
        return cycle(options, steps, start, options->max_learning_rate, start / options->end_divisor);
    }
    default: return base_rate * multiplier(options, steps);
    }
}
