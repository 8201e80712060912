/* SevenNet's row in the table of networks. */
#ifndef LS_POTENTIAL_NETWORKS_SEVENNET_ROW_H
#define LS_POTENTIAL_NETWORKS_SEVENNET_ROW_H

#include "potential/networks/row.h"

extern const ls_network_row ls_sevennet_row;

#endif
