/* Frames of any format as extended XYZ, in eV and Å, with their labels under the plain names. */
#ifndef LS_DATA_XYZ_WRITE_FRAME_H
#define LS_DATA_XYZ_WRITE_FRAME_H

#include "base/text.h"
#include "data/whole_frame.h"

typedef struct {
    bool sets_labels_aside;       /* as previous_*, since they may be a model's and are yet to be computed */
    bool names_source;            /* in source_file and source_frame */
    const double *max_forces_std; /* or NULL */
} ls_frame_style;

/* Appends the frame, with every other field and column of its text. One that would pass for a label, or
 * state a unit that is no longer true, gets the prefix previous_. */
ls_status ls_xyz_format_frame(const ls_whole_frame *frame, const ls_frame_style *style, ls_text *out);

#endif
