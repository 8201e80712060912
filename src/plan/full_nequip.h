/* FullNequIPGNNModel spells out each layer. It is taken wherever its layers are those of some NequIPGNNModel.
 */
#ifndef LS_PLAN_FULL_NEQUIP_H
#define LS_PLAN_FULL_NEQUIP_H

#include "plan/reader.h"
#include "potential/spec.h"

/* As ls_read_network(). */
void ls_read_full_nequip(ls_section *model, ls_model_spec *spec);

#endif
