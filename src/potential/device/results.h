/* Brings predictions back from a device. */
#ifndef LS_POTENTIAL_DEVICE_RESULTS_H
#define LS_POTENTIAL_DEVICE_RESULTS_H

#include "potential/consensus.h"
#include "potential/device/wave.h"
#include "potential/model.h"

/* The results of some waves. A zeroed one is empty. */
typedef struct {
    double *sums, *atom_energies, *forces;
    size_t *first_atoms;      /* [expected + 1] */
    size_t expected, fetched; /* frames */
    size_t capacities[5];

    bool has_flux;
    double *atom_fluxes; /* [atoms, 3] */
} ls_device_results;

static inline void ls_device_results_empty(ls_device_results *results) {
    results->expected = results->fetched = 0;
    results->has_flux = false;
}

/* Makes room for one more frame. All come before the first is fetched. */
ls_status ls_device_results_expect(ls_device_results *results, size_t atom_count);
void ls_device_results_release(ls_device_results *results);

/* Adds the next wave's, which are there after the device's next wait. */
void ls_device_results_fetch(ls_device_results *results, const ls_wave *wave);

/* The same two steps for the heat flux, where all the frames are in one wave. */
ls_status ls_device_results_expect_flux(ls_device_results *results);
void ls_device_results_fetch_flux(ls_device_results *results, const ls_buffer *work, size_t atom_fluxes);

ls_prediction ls_device_prediction(const ls_device_results *results, size_t frame, double volume);

/* The same from of_members[members]: a model's prediction, or a committee's, whose arrays are the
 * consensus's. */
ls_status ls_device_consensus(const ls_device_results *of_members, const ls_model *model, size_t index,
                              const ls_frame *frame, ls_consensus *consensus, ls_prediction *prediction);

/* The same for the one domain that they hold. A committee exchanges its members' forces. */
ls_status ls_device_domain_consensus(const ls_device_results *of_members, const ls_model *model,
                                     const ls_system *domain, ls_consensus *consensus,
                                     ls_prediction *prediction);

#endif
