/* Allegro's row in the table of networks. */
#ifndef LS_POTENTIAL_NETWORKS_ALLEGRO_ROW_H
#define LS_POTENTIAL_NETWORKS_ALLEGRO_ROW_H

#include "potential/networks/row.h"

extern const ls_network_row ls_allegro_row;

#endif
