#include "engine/trainer/trainer.h"

#include <stdarg.h>

#include "base/clock.h"
#include "lockstep/stop.h"

const ls_progress *ls_trainer_progress(const ls_trainer *trainer) {
    return &trainer->progress;
}

void ls_trainer_emit(ls_trainer *trainer, ls_event event) {
    if (trainer->fitting) trainer->progress.seconds = ls_now() - trainer->began;
    if (trainer->pending == LS_OK && trainer->options.observe)
        trainer->pending =
            trainer->options.observe(trainer->options.observer_context, event, &trainer->progress);
}

void ls_trainer_stop(ls_trainer *trainer, ls_stop_reason reason, const char *format, ...) {
    if (trainer->progress.stop_reason != LS_STOP_NONE) return;
    trainer->progress.stop_reason = reason;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trainer->stop_message, sizeof trainer->stop_message, format, arguments);
    va_end(arguments);
}

void ls_trainer_interrupt(ls_trainer *trainer) {
    trainer->progress.stop_reason = LS_STOP_NONE;
    ls_trainer_stop(trainer, LS_STOP_SIGNAL, "a signal asked to stop");
}

ls_status ls_trainer_ask_for_signals(ls_trainer *trainer) {
    bool any;
    LS_CHECK(ls_world_any(trainer->world, ls_stop_signal() != 0, &any));
    if (any) ls_trainer_interrupt(trainer);
    return LS_OK;
}

const char *ls_stop_reason_name(ls_stop_reason reason) {
    switch (reason) {
    case LS_STOP_MAX_EPOCHS: return "max_epochs";
    case LS_STOP_MAX_STEPS: return "max_steps";
    case LS_STOP_MAX_TIME: return "max_time";
    case LS_STOP_PATIENCE:
    case LS_STOP_THRESHOLD:
    case LS_STOP_DIVERGED:
    case LS_STOP_NOT_FINITE: return "early_stopping";
    case LS_STOP_SIGNAL: return "signal";
    default: return "none";
    }
}
