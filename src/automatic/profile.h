/* What the choice of a config needs to know of the data. Every rank and machine finds the same. */
#ifndef LS_AUTOMATIC_PROFILE_H
#define LS_AUTOMATIC_PROFILE_H

#include "atoms/elements.h"
#include "automatic/files.h"
#include "data/dataset.h"
#include "lockstep/world.h"
#include "plan/plan.h"

enum { LS_SHELLS_PER_ANGSTROM = 10, LS_SHELL_COUNT = 12 * LS_SHELLS_PER_ANGSTROM };

typedef struct {
    size_t file_count;
    ls_data_file *files;
    size_t frames[LS_STAGE_COUNT];
    uint64_t fingerprint;
    size_t wild_labels; /* which are left out of all that follows */
    ls_liberties liberties;
    bool has_element[LS_ELEMENT_COUNT];

    /* The rest is of the training frames alone. */
    bool has_label[LS_LABEL_COUNT];
    bool has_isolated_atoms; /* of every element, with their energies */
    double atoms;            /* in a frame, on average */
    double force_rms;        /* or 0 if they are only noise */
    bool has_huge_forces;    /* a few would dominate that RMS, so they were capped for it */
    double energy_spread;    /* the RMS energy per atom, less the shifts */
    double binding;          /* of an atom, in eV, as the tables have it */
    /* The mean number of neighbours within k / LS_SHELLS_PER_ANGSTROM, in a sample of the frames. */
    double neighbours[LS_SHELL_COUNT + 1];
    size_t reach; /* the last k that was measured */
    size_t bond;  /* the first k at which an atom has a neighbour on average, or else the reach */
} ls_data_profile;

/* Collective. The profile lives in `pool`. Pairs are counted to `cutoff` at least. Frames are held out as
 * ls_hold_out_fairly() does it. */
ls_status ls_profile_data(ls_world *world, const ls_named_data *named, const ls_read_options *options,
                          const ls_mark_set *seen, double cutoff, bool is_for_committee, ls_pool *pool,
                          ls_data_profile *profile);

#endif
