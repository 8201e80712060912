/* Compares waves of predictions with their labels on a device, with the bits that compare.h gives on the CPU.
 * Calls only queue their work. */
#ifndef LS_FIT_DEVICE_COMPARER_H
#define LS_FIT_DEVICE_COMPARER_H

#include "fit/compare.h"
#include "fit/device/feeder.h"
#include "fit/set.h"

typedef struct ls_comparer ls_comparer;

/* What is measured on some waves. The bins are the shared ones, then the loss's own, then the metrics'. */
typedef struct {
    const ls_terms *loss, *metrics; /* either may be NULL */
} ls_measures;

typedef struct {
    ls_sample sample;
    const ls_batch_counts *batch; /* these two are read only with a loss */
    double weight;
} ls_compared_frame;

/* The device memory that it takes for these sets, where the trainer's statistics have `bins` bins. */
size_t ls_comparer_bytes(const ls_model_spec *spec, const ls_fit_sets *sets, size_t bins);

ls_status ls_comparer_create(ls_device *device, const ls_model_spec *spec, const ls_fit_sets *sets,
                             size_t bins, ls_comparer **out);
void ls_comparer_destroy(ls_comparer *self); /* accepts NULL */

/* Starts a new tally, with the terms of one of the sets. */
void ls_comparer_begin(ls_comparer *self, ls_measures measures);

/* Tallies the next wave's errors, and with a loss sets its slopes. */
void ls_comparer_add_wave(ls_comparer *self, const ls_wave *wave, const ls_compared_frame *frames);

/* Queues the download of the tallies, after the last of one or more waves. */
void ls_comparer_fetch(ls_comparer *self);

/* Call it after the device's next wait. It adds the tallies to `statistics`. As in
 * ls_comparison_check_finite(), a loss that is not finite is LS_ERR_NUMERIC, and *frame is then the first
 * frame to blame, counted through the waves. */
ls_status ls_comparer_finish(ls_comparer *self, ls_statistics *statistics, size_t *frame);

#endif
