/* The mean of the members' predictions for a frame, and their spread. The CPU and devices share this. */
#ifndef LS_POTENTIAL_CONSENSUS_H
#define LS_POTENTIAL_CONSENSUS_H

#include "potential/prediction.h"
#include "potential/spec.h"
#include "potential/system.h"

/* One caller's memory, which grows to the largest frame. A zeroed one is empty. */
typedef struct {
    size_t members;
    ls_system system;
    ls_prediction of_members[LS_MAX_MEMBERS]; /* their numbers; the arrays are not kept */

    double *numbers; /* for the arrays below */
    size_t capacity;
    double *member_forces, *member_energies; /* [atoms, members, 3] and [owned atoms, members] */
    double *forces, *atom_energies, *forces_std;
} ls_consensus;

/* Of the system it uses the counts of atoms, and the exchange. */
ls_status ls_consensus_begin(ls_consensus *self, size_t members, const ls_system *system);

/* Copies a member's prediction. They may come in any order. */
void ls_consensus_add(ls_consensus *self, size_t member, const ls_prediction *prediction);

/* Once all have been added. A system with an exchange takes part in one more. */
ls_prediction ls_consensus_finish(ls_consensus *self, ls_calibration calibration);

void ls_consensus_release(ls_consensus *self);

#endif
