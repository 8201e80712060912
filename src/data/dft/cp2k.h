/* The reader of CP2K's positions, with the forces and the cell that lie beside them. */
#ifndef LS_DATA_DFT_CP2K_H
#define LS_DATA_DFT_CP2K_H

#include "data/records.h"
#include "data/xyz/lines.h"

/* Whether it is a trajectory, of positions, forces or velocities, or a cell file. */
bool ls_cp2k_starts(ls_span start);

/* Reads the whole run, whichever of its files is open. */
ls_status ls_cp2k_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

/* For the row of formats.h. */
void ls_cp2k_find_principal(const char *path, ls_span start, ls_text *principal);
void ls_cp2k_list_sources(const char *path, ls_text *paths);

#endif
