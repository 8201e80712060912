/* A model cannot be fine-tuned on labels in another unit than its own: its forces, its repulsion and its
 * cohesive energies would all be off by the ratio of the units. All of this is local. */
#ifndef LS_RUN_PARENT_UNIT_H
#define LS_RUN_PARENT_UNIT_H

#include "run/state.h"

/* Sets the run's parent_unit and has_described_parent, while its saved models are still open. */
void ls_note_parents_unit(ls_run *run);

/* Whether the parent's file says what its unit is, and that is a known one. */
bool ls_parent_fixes_unit(const ls_run *run);

/* Refuses a run that records another known unit than its parent does. */
ls_status ls_check_parents_unit(const ls_run *run);

/* For a parent that another program has trained, and whose unit is only assumed. Refuses training frames
 * whose forces point as the parent's do, but are several times as large or as small. */
ls_status ls_check_parents_forces(const ls_run *run);

#endif
