/* Brings predictions back from a device. */
#ifndef LS_POTENTIAL_DEVICE_RESULTS_H
#define LS_POTENTIAL_DEVICE_RESULTS_H

#include "potential/device/executor.h"
#include "potential/evaluator.h"

/* The results of some waves. A zeroed one is empty. */
typedef struct {
    double *sums, *atom_energies, *forces;
    size_t *first_atoms;
    size_t frame_count, atom_count;
    size_t capacities[4];
} ls_device_results;

/* Empties them, and makes room for these records' results. */
ls_status ls_device_results_expect(ls_device_results *results, const ls_frame_record *const *records,
                                   size_t count);
void ls_device_results_release(ls_device_results *results);

/* Adds the next wave's, which are there after the device's next wait. */
void ls_device_results_fetch(ls_device_results *results, const ls_wave *wave);

ls_prediction ls_device_prediction(const ls_device_results *results, size_t frame, double volume);

#endif
