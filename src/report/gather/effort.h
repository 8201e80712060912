/* How much work a report may take. */
#ifndef LS_REPORT_GATHER_EFFORT_H
#define LS_REPORT_GATHER_EFFORT_H

#include "base/clock.h"
#include "base/device/choose.h"
#include "data/dataset.h"
#include "lockstep/stop.h"

typedef struct {
    size_t threads;
    double deadline;           /* by ls_now(); may be INFINITY */
    size_t training_frames;    /* the most to run the model on */
    const ls_devices *devices; /* that may help, or NULL */
} ls_effort;

static inline bool ls_effort_is_spent(ls_effort effort) {
    return ls_stop_signal() || ls_now() > effort.deadline;
}

/* The same with only a share of the time that is left. */
static inline ls_effort ls_effort_share(ls_effort effort, double share) {
    const double now = ls_now();
    effort.deadline = now + share * (effort.deadline - now);
    return effort;
}

/* An order of a set's frames in which every beginning is spread evenly over the whole set. */
typedef struct {
    const ls_subset *frames;
    size_t stride, next;
} ls_even_order;

ls_even_order ls_even_order_of(const ls_subset *frames);

/* The first frames->count calls give each frame once. */
ls_sample ls_even_order_next(ls_even_order *order);

#endif
