/* Bringing a frame that a reader has put together to the model's units and our signs. */
#ifndef LS_DATA_CONVERT_H
#define LS_DATA_CONVERT_H

#include "data/records.h"

/* What each quantity is to be multiplied by, or 0 where nobody has named its unit. */
typedef struct {
    double of[LS_QUANTITY_COUNT];
    double virial; /* an energy */
} ls_unit_sizes;

/* Those that the user has named. */
ls_unit_sizes ls_unit_sizes_of(const ls_read_options *options);

/* Takes the unit that a file's `key` states for one of its labels, or for LS_KEY_POSITIONS, unless the user
 * has named another. An unknown unit is LS_ERR_INPUT. */
ls_status ls_take_stated_unit(const ls_read_options *options, ls_key_kind kind, ls_span key, ls_span unit,
                              ls_unit_sizes *sizes, ls_reading *reading);

/* Whether the user has said anything of the stress. */
bool ls_mends_stress(const ls_mending *mending);

/* The factor that converts a stress: one as it was written, or else -virial / volume in the file's units.
 * A virial is in the unit of the energy, unless it has one of its own. */
double ls_stress_factor(const ls_unit_sizes *sizes, bool is_from_virial);

/* LS_ERR_INPUT unless it has atoms, and its positions and cell are finite. */
ls_status ls_next_frame_check(const ls_next_frame *frame);

/* Leaves out the frame's placeholders, converts the rest, and adds it to the reading. */
ls_status ls_convert_and_add(const ls_read_options *options, const ls_unit_sizes *sizes, ls_next_frame *frame,
                             ls_reading *reading);

#endif
