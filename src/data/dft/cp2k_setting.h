/* What CP2K's trajectories do not say: the cell at each step, the periodic axes, and whether atoms are fixed.
 */
#ifndef LS_DATA_DFT_CP2K_SETTING_H
#define LS_DATA_DFT_CP2K_SETTING_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct {
    double step, vectors[3][3]; /* Å */
} ls_cp2k_cell;

typedef struct {
    bool periodic[3], may_fix_atoms, varies;
    ls_cp2k_cell *cells;
    size_t count, capacity, next;
} ls_cp2k_setting;

/* Reads the cell file and the restart file of the run that `path` belongs to. Release it after a failure too.
 */
ls_status ls_cp2k_setting_read(const char *path, ls_cp2k_setting *setting);
void ls_cp2k_setting_release(ls_cp2k_setting *setting);

/* NULL if the cell varies, and was not written for that step. Ask in the order of the run. */
const ls_cp2k_cell *ls_cp2k_cell_at(ls_cp2k_setting *setting, double step);

#endif
