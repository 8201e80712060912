/* A quick look at how well a model fits some frames. It is local, and gives every rank the same bits. */
#ifndef LS_FIT_PROBE_H
#define LS_FIT_PROBE_H

#include "base/memory.h"
#include "data/dataset.h"
#include "potential/model.h"

/* Chooses frames spread evenly over those that are `wanted`, or over all if that is NULL. It adds more,
 * until each element is in a few. Isolated atoms are left out. The indices live in `pool`. */
ls_status ls_choose_probes(const ls_subset *frames, bool (*wanted)(const ls_sample *), size_t most_frames,
                           size_t most_atoms, ls_pool *pool, ls_subset *probes);

/* Mean absolute values over the entries that have a label, or NaN if none has. */
typedef struct {
    double energy; /* per atom */
    double forces;
    double force_size;  /* of the labels themselves, which is the error of predicting none */
    double least_share; /* of any one frame: its force error over the size of its forces */
} ls_mean_errors;

/* Uses the working weights last prepared. Unless it is NULL, residuals[probes] gets each frame's energy less
 * the predicted one. A prediction that is not finite is infinitely wrong. */
ls_status ls_probe_model(const ls_model *model, const ls_subset *probes, size_t threads, double *residuals,
                         ls_mean_errors *errors);

/* For each type, the energy that the model gives an atom with no neighbour, or NaN if no element has the
 * type. */
ls_status ls_probe_free_atoms(const ls_model *model, ls_per_type *energies);

#endif
