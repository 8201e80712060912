/* Going through data of any size once, with one frame in memory. */
#ifndef LS_DATA_STREAM_H
#define LS_DATA_STREAM_H

#include "data/whole_frame.h"

/* The frame lasts until it returns. */
typedef ls_status (*ls_frame_visitor)(void *context, const ls_whole_frame *frame);

/* Reads what ls_dataset_read() does, as for prediction. Nothing is left out as a copy, and no transform is
 * applied. A visitor's failure ends it, and is returned as it is. */
ls_status ls_stream_frames(const char *path, const ls_read_options *options, ls_frame_visitor visit,
                           void *context);

#endif
