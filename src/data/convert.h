/* Bringing a frame that a reader has put together to eV, Å and our signs. */
#ifndef LS_DATA_CONVERT_H
#define LS_DATA_CONVERT_H

#include "data/records.h"

/* The size of the unit that each quantity is written in, or 0 where nobody has said. */
typedef struct {
    double of[LS_QUANTITY_COUNT];
    double virial; /* an energy */
} ls_unit_sizes;

ls_unit_sizes ls_unit_sizes_of(const ls_mending *mending);

/* Whether the user has said anything of the stress. */
bool ls_mends_stress(const ls_mending *mending);

/* The factor for a stress as it is written, or for -virial / volume as those are. A virial is in the unit of
 * the energy, unless it has one of its own. */
double ls_stress_factor(const ls_unit_sizes *sizes, bool is_from_virial);

void ls_convert_frame(const ls_mending *mending, const ls_unit_sizes *sizes, ls_next_frame *frame);

#endif
