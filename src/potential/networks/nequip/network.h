/* nequip's NequIPGNNModel. */
#ifndef LS_POTENTIAL_NEQUIP_NETWORK_H
#define LS_POTENTIAL_NEQUIP_NETWORK_H

#include "potential/networks/nequip/layout.h"
#include "potential/program/routines.h"

/* Its `shapes` are an ls_layer_layout for each layer. */
ls_status ls_nequip_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines);

#endif
