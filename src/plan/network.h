/* The keys of training_module.model that belong to its network, read by that network's table. */
#ifndef LS_PLAN_NETWORK_H
#define LS_PLAN_NETWORK_H

#include "plan/reader.h"
#include "potential/networks/table.h"

/* Reads the keys of the network that `spec` names, except the `settled` ones, whose names stand between
 * spaces. The preset may be NULL. */
void ls_read_network(ls_section *model, const ls_preset *preset, const char *settled, ls_model_spec *spec);

/* Reads irreps in e3nn's notation. The list is empty after a fault. */
ls_irreps ls_as_irreps(ls_reader *reader, const ls_node *node);

/* Reads the key `preset`. It returns NULL after a fault. */
const ls_preset *ls_read_preset(ls_section *model, const ls_network_row *network);

#endif
