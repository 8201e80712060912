/* A frame with all that it takes to write it again. */
#ifndef LS_DATA_WHOLE_FRAME_H
#define LS_DATA_WHOLE_FRAME_H

#include "data/dataset.h"
#include "data/span.h"

/* A view. */
typedef struct {
    ls_sample sample;
    ls_span text; /* its line of keys and its rows, if it came as extended XYZ; more may follow */
    ls_shown keys[LS_LABEL_COUNT]; /* that the labels came from */
    bool is_converted;             /* so the units that its text states are no longer true */
} ls_whole_frame;

/* Of a data set that was read with its text. */
ls_whole_frame ls_dataset_whole_frame(const ls_dataset *dataset, size_t index);

/* The copy's arrays and texts live in the pool. */
ls_status ls_whole_frame_copy(const ls_whole_frame *frame, ls_pool *pool, ls_whole_frame *copy);

#endif
