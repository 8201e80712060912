/* Totals and ranges over a data set, which show how it was understood. */
#ifndef LS_DATA_OVERVIEW_H
#define LS_DATA_OVERVIEW_H

#include "atoms/elements.h"
#include "data/dataset.h"

/* Of values that are not NaN. */
typedef struct {
    size_t count;
    double sum, least, most;
} ls_spread;

typedef struct {
    size_t atoms_of[LS_ELEMENT_COUNT];
    size_t frames_by_periodic_axes[4];
    size_t labelled[LS_LABEL_COUNT]; /* frames with a label that is not NaN throughout */
    ls_spread atoms, weights, energies, energies_per_atom, force_sizes, stress_traces, stress_xy;
    ls_spread distances; /* of the pairs within the cutoff, each taken once */
} ls_overview;

/* With a cutoff of 0, no pairs are looked for. Otherwise a frame in which they cannot be found is refused. */
ls_status ls_overview_take(const ls_dataset *dataset, double cutoff, ls_overview *overview);

#endif
