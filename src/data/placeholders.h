/* Numbers that programs write where they have no label. */
#ifndef LS_DATA_PLACEHOLDERS_H
#define LS_DATA_PLACEHOLDERS_H

#include "data/records.h"

/* Whether a label, as it is written, is such as -1e6 throughout, which no calculation gives. */
bool ls_is_placeholder(const double *values, size_t count);

/* Takes those labels out of a frame, and a stress of zero that cannot be one, and counts them. The reader has
 * judged a virial already, before it divided that by the volume. */
void ls_drop_placeholders(ls_next_frame *frame, ls_reading *reading);

#endif
