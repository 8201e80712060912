/* NequIP's rows in the table of networks, and what SevenNet's shares with them. */
#ifndef LS_POTENTIAL_NETWORKS_NEQUIP_ROW_H
#define LS_POTENTIAL_NETWORKS_NEQUIP_ROW_H

#include "potential/networks/row.h"

extern const ls_network_row ls_nequip_row, ls_full_nequip_row;

/* The radial networks' matrices, and the linear maps on both sides of each convolution. */
bool ls_nequip_is_for_muon(const ls_named_array *parameter);

/* Four keys, for a network that lists its layers' irreps. */
// clang-format off
#define LS_LAYER_IRREPS_KEYS                                                                                 \
    {LS_COUNT_AT("num_layers", nequip.num_layers, 1, LS_MAX_LAYERS), .is_required = true},                   \
    {LS_COUNT_AT("l_max", nequip.l_max, 0, LS_MAX_L), .is_required = true},                                  \
    {LS_KEY_AT("even_harmonics", FLAG, layers.even_harmonics), .fallback = false},                           \
    {LS_KEY_AT("feature_irreps_hidden", IRREPS, layers.irreps), .is_required = true}
// clang-format on

#endif
