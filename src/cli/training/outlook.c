#include "cli/training/outlook.h"

#include <math.h>

void ls_tempo_observe(ls_tempo *tempo, ls_event event, const ls_progress *progress) {
    if (event == LS_EVENT_BEFORE_FORWARD && !tempo->has_begun)
        *tempo = (ls_tempo){.has_begun = true, .first = *progress};
    if (event != LS_EVENT_STEP_END) return;
    tempo->epoch_steps = progress->total;
    tempo->epoch_steps_left = progress->total - progress->done;
}

double ls_tempo_frames_per_second(const ls_tempo *tempo, const ls_progress *progress) {
    return (double)(progress->train_samples - tempo->first.train_samples) /
           (progress->train_seconds - tempo->first.train_seconds);
}

/* The time of a step includes its share of validating and saving. fmin() and fmax() pass over NaN. */
ls_outlook ls_outlook_of(const ls_tempo *tempo, const ls_run *run, const ls_progress *progress) {
    const ls_trainer_options *limits = &run->plan->training;
    const double steps = (double)progress->steps;
    double steps_left = limits->max_steps == LS_UNLIMITED ? NAN : (double)limits->max_steps - steps;
    if (limits->max_epochs != LS_UNLIMITED) {
        const double later_epochs = (double)limits->max_epochs - (double)progress->epoch - 1;
        steps_left =
            fmin(steps_left, later_epochs * (double)tempo->epoch_steps + (double)tempo->epoch_steps_left);
    }

    const double per_step = (progress->seconds - tempo->first.seconds) / (steps - (double)tempo->first.steps);
    const double time_limit = fmin(limits->max_seconds < 0 ? NAN : limits->max_seconds,
                                   run->request.time_limit > 0 ? run->request.time_limit : NAN);
    const double seconds_left = fmin(steps_left * per_step, time_limit - progress->seconds);
    return (ls_outlook){.fraction = fmax(steps / (steps + steps_left), progress->seconds / time_limit),
                        .seconds_left = seconds_left < 0 ? 0 : seconds_left};
}
