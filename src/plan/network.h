/* The keys of training_module.model that belong to its network, as that one's table has them. */
#ifndef LS_PLAN_NETWORK_H
#define LS_PLAN_NETWORK_H

#include "plan/reader.h"
#include "potential/networks/table.h"

/* Reads those of the network that `spec` names, but for the `settled` ones, which stand between spaces. The
 * preset may be NULL. */
void ls_read_network(ls_section *model, const ls_preset *preset, const char *settled, ls_model_spec *spec);

/* In e3nn's notation. Empty after a fault. */
ls_irreps ls_as_irreps(ls_reader *reader, const ls_node *node);

/* The key `preset`. NULL after a fault. */
const ls_preset *ls_read_preset(ls_section *model, const ls_network_row *network);

#endif
