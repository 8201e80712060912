/* sevenn's model: NequIP's layers in another form, and a readout of two linear maps. */
#ifndef LS_POTENTIAL_SEVENNET_NETWORK_H
#define LS_POTENTIAL_SEVENNET_NETWORK_H

#include "potential/program/routines.h"
#include "potential/weights/weights.h"

ls_status ls_sevennet_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines);

#endif
