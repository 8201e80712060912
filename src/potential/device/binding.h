/* Where the operands of a routine's calls lie on a device. */
#ifndef LS_POTENTIAL_DEVICE_BINDING_H
#define LS_POTENTIAL_DEVICE_BINDING_H

#include "potential/cpu/placement.h"
#include "potential/device/layout.h"
#include "potential/device/schedule.h"
#include "potential/device/tensors.h"

/* The terms of a derived tensor: a row for each frame, or for each key that a frame has. */
typedef struct {
    ls_address at; /* or nothing, if frames do not touch it */
    size_t row_bytes;
    ls_keying key; /* with one, this is the first key's tensor, and stands for all */
} ls_term_rows;

/* A wave's rows of each kind, and what all its routines share. */
typedef struct {
    ls_job_rows rows[LS_ROW_KINDS];
    ls_wave_graph graph;
    ls_address frame_keys[LS_KEY_KINDS];
    ls_term_rows *terms;     /* [derived] */
    ls_job_view edge_powers; /* for the heat flux */
} ls_wave_arrays;

/* All that is needed to turn a call's operands into addresses. A user leaves zero what it does not need. */
typedef struct {
    ls_schedule *schedule;
    const ls_model_layout *layout;

    const ls_routine *routine;
    ls_address *arrays; /* each is taken when it is first needed */
    ls_job_rows rows[LS_ROW_SPACES];
    ls_wave_arrays *wave;

    const ls_placement *placement; /* if the rows are a block's */
    int links;                     /* and then LS_RECEIVED or LS_SENT: which edges those are */

    const ls_device_places *engine;
    size_t group;
} ls_binding;

static inline bool ls_is_block_array(const ls_binding *binding, size_t array) {
    return binding->placement && binding->placement->places[array].bank <= LS_BLOCK_EDGE_BANK;
}

static inline int ls_keyed_rows(ls_keying key) {
    return LS_KEYED_ROWS + (int)key - LS_BY_TYPE;
}

/* The operand, of which a job touches `width` channels of so many components. A width of 0 stands for all. */
ls_job_view ls_bind(const ls_binding *binding, ls_operand operand, size_t components, size_t width);

/* The whole of one of the routine's arrays. */
ls_job_view ls_bind_array(const ls_binding *binding, size_t array);

/* Takes the terms of a derived tensor, with room for `count` elements each. */
ls_job_view ls_bind_terms(const ls_binding *binding, size_t derived, ls_keying key, size_t count);

/* A new array with so many bytes for each row, and a stride of so many elements. */
ls_job_view ls_take_view(const ls_job_rows *rows, size_t row_bytes, size_t row_stride);

/* A new array of `width` numbers for each row, in the model's precision or in float64. */
ls_job_view ls_take_reals(const ls_binding *binding, const ls_job_rows *rows, size_t width);
ls_job_view ls_take_doubles(const ls_job_rows *rows, size_t width);

#endif
