/* Choosing the frames of a pool that are most worth labelling. docs/selection.md has the method. The pool is
 * read once, in memory that does not grow with it, and threads change nothing of the choice. */
#ifndef LS_SELECT_SELECT_H
#define LS_SELECT_SELECT_H

#include <stdio.h>

#include "data/dataset.h"
#include "potential/model.h"

enum { LS_MOST_SELECTED = 20000 }; /* ranking takes time in proportion to its square */

typedef struct {
    const ls_model *model;
    const ls_subset *known; /* frames that have labels already */
    size_t known_count;
    const char *const *paths; /* of the pool */
    size_t path_count;
    ls_read_options reading;
    size_t wanted, threads;
} ls_selection_request;

typedef struct {
    size_t frames, selected;
    size_t known;                 /* frames that the pool was compared with */
    size_t trained_on, collapsed; /* frames of the pool that were left out */
    /* A committee's mean max_forces_std: over all usable frames of the pool, and over those selected. */
    double pool_spread, spread;
} ls_selection;

/* Writes the frames to `stream` as extended XYZ, the best first. */
ls_status ls_select(const ls_selection_request *request, FILE *stream, ls_selection *selection);

#endif
