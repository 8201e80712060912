/* nequip's NequIPGNNModel and FullNequIPGNNModel. */
#ifndef LS_POTENTIAL_NEQUIP_NETWORK_H
#define LS_POTENTIAL_NEQUIP_NETWORK_H

#include "potential/program/routines.h"
#include "potential/weights/weights.h"

ls_status ls_nequip_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines);

#endif
