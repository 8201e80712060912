/* The excerpt of a file that the check looks at. Its frames follow from the data alone, and are few
 * however large the file is. */
#ifndef LS_LABELS_EXCERPT_H
#define LS_LABELS_EXCERPT_H

#include "data/dataset.h"

typedef struct {
    ls_sample sample; /* `has` is true only for labels that are finite and count in training */
    bool follows; /* the frame before it has the same atoms and about the same volume, and is no copy of it */
} ls_chosen_frame;

typedef struct {
    ls_chosen_frame *frames;
    size_t count, atoms;
} ls_excerpt;

/* How much of the data to look at. */
typedef struct {
    size_t atoms; /* in all; a few large frames may have several times as many */
    bool uses[LS_LABEL_COUNT];
} ls_scope;

/* Frames of one composition come in short runs, by rising volume. They live in `pool`. */
ls_status ls_choose_frames(const ls_subset *frames, ls_scope scope, ls_pool *pool, ls_excerpt *out);

/* Multiplies the positions and cells of the excerpt, in copies that live in `pool`. */
ls_status ls_scale_lengths(ls_excerpt *excerpt, double factor, ls_pool *pool);

#endif
