#include "cli/passes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "cli/bar.h"
#include "cli/launch/rank.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "data/meter.h"
#include "lockstep/stop.h"

/* Times, in seconds. */
static const double BRIEF = 0.2; /* a pass that ends sooner is not shown */
static const double LEAST_PATIENCE = 5;

static struct {
    bool speaks, has_started_up, was_stopped;
    ls_meter first; /* the latest pass's first report; its texts may be gone, so only compare the pointers */
    size_t done;
    double began;
} passes;

static void show(const ls_meter *meter, double seconds) {
    const char *slash = strrchr(meter->path, '/'), *unit = meter->in_bytes ? "MB"
                                                           : meter->unit   ? meter->unit
                                                                           : "frames";
    const double scale = meter->in_bytes ? 1e-6 : 1,
                 rate = (double)(meter->done - passes.first.done) / seconds;

    ls_phrase label;
    snprintf(label.text, sizeof label.text, "%s %s", meter->doing,
             slash && slash[1] ? slash + 1 : meter->path);

    ls_bar bar = {.label = label.text,
                  .fraction = meter->total ? (double)meter->done / (double)meter->total : NAN};
    if (!meter->total)
        snprintf(bar.notes[0].text, sizeof bar.notes[0].text, "%.0f %s", scale * (double)meter->done, unit);
    else if (rate > 0 && meter->done <= meter->total)
        snprintf(bar.notes[0].text, sizeof bar.notes[0].text, "%.32s left",
                 ls_duration((double)(meter->total - meter->done) / rate).text);
    snprintf(bar.notes[1].text, sizeof bar.notes[1].text, "%.32s %s/s", ls_rate(scale * rate).text, unit);

    ls_bar_show(&bar);
}

static ls_status watch(const ls_meter *meter) {
    if (ls_stop_signal() && !passes.has_started_up) {
        passes.was_stopped = true;
        return ls_fail(LS_ERR_INPUT, "stopped by a signal");
    }
    if (!passes.speaks) return LS_OK;

    /* A report with other texts, or a count that has gone back, begins a new pass. */
    if (meter->doing != passes.first.doing || meter->path != passes.first.path || meter->done < passes.done) {
        passes.first = *meter;
        passes.began = ls_now();
    }
    passes.done = meter->done;

    const double seconds = ls_now() - passes.began;
    if (seconds >= BRIEF && ls_bar_is_due(fmax(LEAST_PATIENCE, seconds / 2))) show(meter, seconds);
    return LS_OK;
}

void ls_watch_passes(const ls_world *world) {
    passes.speaks = ls_world_rank(world) == 0;
    ls_meter_set_watcher(watch);
}

void ls_end_start_up(void) {
    passes.has_started_up = true;
}

ls_status ls_excuse_stopped_pass(ls_world *world, ls_status outcome) {
    bool was_stopped = false;
    if (outcome == LS_ERR_INPUT) LS_CHECK(ls_world_any(world, passes.was_stopped, &was_stopped));
    if (!was_stopped) return outcome;

    ls_rank_note_stop();
    if (passes.speaks)
        ls_print_notice("stopped by a signal while reading the data, before anything was changed");
    return LS_OK;
}
