/* Choosing, frame by frame, which fields and columns of a file are its labels. */
#ifndef LS_DATA_XYZ_LABELS_H
#define LS_DATA_XYZ_LABELS_H

#include "data/records.h"
#include "data/spellings.h"
#include "data/xyz/header.h"

typedef struct {
    const char *named;                              /* by the user, or NULL */
    size_t first_frame;                             /* that has the label, from 1, or 0 */
    const char *family;                             /* of that frame's spelling */
    ls_shown first_name, unusual_name, passed_over; /* the last two may be empty */
} ls_key_choice;

typedef struct {
    const ls_read_options *options;
    ls_key_choice choices[LS_LABEL_KEY_COUNT];
    ls_shown taken[LS_LABEL_COUNT];           /* the first key of each */
    size_t frame;                             /* the current one, from 1 */
    bool took_virial;                         /* for its stress */
    size_t disagreements, first_disagreement; /* frames whose stress and virial differ */
} ls_xyz_labels;

ls_xyz_labels ls_xyz_labels_start(const ls_read_options *options);

/* Takes the next frame's energy and stress into a record that has its cell, and finds its forces column,
 * or NULL. */
ls_status ls_xyz_labels_take(ls_xyz_labels *labels, const ls_xyz_header *header, ls_record *record,
                             const ls_xyz_item **forces);

/* Says what was chosen, unless that was plain. `last` is the last frame's header. */
ls_status ls_xyz_labels_finish(const ls_xyz_labels *labels, const ls_xyz_header *last, ls_reading *reading);

#endif
