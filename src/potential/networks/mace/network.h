/* mace-torch's ScaleShiftMACE, with one head. */
#ifndef LS_POTENTIAL_MACE_NETWORK_H
#define LS_POTENTIAL_MACE_NETWORK_H

#include "potential/program/routines.h"
#include "potential/weights/weights.h"

ls_status ls_mace_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines);

#endif
