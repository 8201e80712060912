/* A frame as a device reads it: its graph and its labels, in one block of bytes. The graph depends on the
 * frame alone, so a record that has been sent can serve in every epoch. */
#ifndef LS_POTENTIAL_DEVICE_RECORD_H
#define LS_POTENTIAL_DEVICE_RECORD_H

#include "atoms/frame.h"
#include "atoms/neighbours.h"
#include "potential/device/job.h"
#include "potential/geometry/type_set.h"
#include "potential/model.h"

/* A zeroed one is empty. */
typedef struct {
    size_t rows[LS_ROW_KINDS];
    size_t ghost_count; /* the last of a domain's atoms */
    double volume;
    ls_type_set types;
    int32_t *keys; /* those that it has of each kind, in rising order, and kind after kind */

    char *bytes; /* until it has been stored on the device */
    size_t byte_count;
    ls_address stored; /* or nothing */
} ls_frame_record;

/* They reach the wave's arrays as they are. */
typedef struct {
    double energy;
    const double *forces, *stress; /* [atoms, 3] and [3, 3] */
} ls_record_labels;

/* One thread's working memory. */
typedef struct ls_recorder ls_recorder;

ls_status ls_recorder_create(const ls_model *model, ls_recorder **out);
void ls_recorder_destroy(ls_recorder *recorder); /* accepts NULL */

/* Overwrites a record, given the frame's neighbours within the model's r_max. `labels` may be NULL. An
 * element that the model lacks is LS_ERR_INPUT. */
ls_status ls_record_make(ls_recorder *recorder, const ls_frame *frame, const ls_neighbours *neighbours,
                         const ls_record_labels *labels, ls_frame_record *record);
void ls_record_release(ls_frame_record *record);

#endif
