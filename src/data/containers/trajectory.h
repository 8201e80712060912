/* The reader of ASE's trajectories. */
#ifndef LS_DATA_CONTAINERS_TRAJECTORY_H
#define LS_DATA_CONTAINERS_TRAJECTORY_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_trajectory_starts(ls_span start);
ls_status ls_trajectory_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
