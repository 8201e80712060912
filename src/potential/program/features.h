/* An atom's features: the numbers that a network's last weights multiply. They are invariant, and the atom's
 * energy is a linear function of them. They follow from the list of operations, so no network names them. */
#ifndef LS_POTENTIAL_PROGRAM_FEATURES_H
#define LS_POTENTIAL_PROGRAM_FEATURES_H

#include "potential/program/net.h"

typedef struct {
    ls_routine routine; /* the VALUE pass alone. Its output has a padded part for each readout */
    size_t count;
    size_t *columns; /* [count], in that output */
} ls_atom_features;

/* From a finished network of atoms, which stays as it is. The result lives in the pool. */
ls_status ls_lower_features(ls_pool *pool, const ls_net *net, ls_atom_features *features);

/* Sets picked[atoms, features->count] from the routine's output. */
void ls_pick_features(const ls_atom_features *features, ls_dtype dtype, const void *rows, size_t atom_count,
                      double *picked);

#endif
