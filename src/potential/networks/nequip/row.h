#ifndef LS_POTENTIAL_NETWORKS_NEQUIP_ROW_H
#define LS_POTENTIAL_NETWORKS_NEQUIP_ROW_H

#include "potential/networks/row.h"

extern const ls_network_row ls_nequip_row;

#endif
