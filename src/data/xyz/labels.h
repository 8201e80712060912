/* Choosing, frame by frame, which fields and columns of a file are its labels. */
#ifndef LS_DATA_XYZ_LABELS_H
#define LS_DATA_XYZ_LABELS_H

#include "data/convert.h"
#include "data/spellings.h"
#include "data/xyz/search.h"

typedef struct {
    const char *named;                              /* by the user, or NULL */
    size_t first_frame;                             /* that has the label under a usual name, from 1, or 0 */
    const char *family;                             /* of that frame's spelling */
    ls_shown first_name, unusual_name, passed_over; /* the last two may be empty */
    ls_key_search search;                           /* in the other frames */
} ls_key_choice;

typedef struct {
    const ls_read_options *options;
    ls_reading *reading;
    ls_key_choice choices[LS_LABEL_KEY_COUNT];
    ls_some_frames disagreements; /* between the stress and the virial */
    ls_some_frames lost_virials;  /* for want of a cell volume */
    bool has_unnamed_vectors;     /* a frame with no forces has values that Properties does not name */
    size_t name_bytes;            /* in the last frame whose names were listed */
    ls_unit_sizes units;          /* of the current frame */
    bool is_known_prediction;     /* its container says that one of our models gave its results */
} ls_xyz_labels;

ls_xyz_labels ls_xyz_labels_start(const ls_read_options *options, ls_reading *reading);

/* Takes the next frame's energy and stress into a frame that has its cell, and finds its forces column,
 * or NULL. */
ls_status ls_xyz_labels_take(ls_xyz_labels *labels, const ls_xyz_header *header, ls_next_frame *frame,
                             const ls_xyz_item **forces);

/* Says what was chosen, unless that was plain. `last` is the last frame's header. */
ls_status ls_xyz_labels_finish(ls_xyz_labels *labels, const ls_xyz_header *last);

#endif
