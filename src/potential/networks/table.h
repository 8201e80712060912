/* The networks, and a model's values by the keys of its network. */
#ifndef LS_POTENTIAL_NETWORKS_TABLE_H
#define LS_POTENTIAL_NETWORKS_TABLE_H

#include "potential/networks/row.h"

extern const ls_network_row *const ls_networks[LS_ARCHITECTURE_COUNT];

static inline const ls_network_row *ls_network_of(const ls_model_spec *spec) {
    return ls_networks[spec->architecture];
}

/* Visits all keys of the spec's network, also those that ls_model_has_key() denies. */
#define LS_EACH_NETWORK_KEY(key, spec)                                                                       \
    for (const ls_network_key *key = ls_network_of(spec)->keys;                                              \
         key < ls_network_of(spec)->keys + ls_network_of(spec)->key_count; key++)

/* NULL if the network has no key of that name. */
const ls_network_key *ls_network_key_named(const ls_model_spec *spec, const char *name);

/* False for a key of a variant that the model has not chosen. */
bool ls_model_has_key(const ls_model_spec *spec, const ls_network_key *key);

/* Whether the key is of an MLP with no hidden layer. A count may then be 0. */
bool ls_key_is_idle(const ls_model_spec *spec, const ls_network_key *key);

size_t ls_variant_count(const ls_network_key *key);

/* How many values the key has: one, or one for each l. */
size_t ls_key_length(const ls_model_spec *spec, const ls_network_key *key);

/* For a key of irreps, which has a list for each layer. */
const ls_irreps *ls_key_irreps(const ls_model_spec *spec, const ls_network_key *key);
void ls_key_set_irreps(ls_model_spec *spec, const ls_network_key *key, size_t layer, const ls_irreps *list);

/* A value of any other kind, as a number. Irreps read as the count of the last layer's even scalars. */
double ls_key_get(const ls_model_spec *spec, const ls_network_key *key, size_t index);
void ls_key_set(ls_model_spec *spec, const ls_network_key *key, size_t index, double value);

/* Copies the values that shape nothing in either model, so that the rest can be compared. */
void ls_copy_idle_values(const ls_model_spec *from, ls_model_spec *to);

#endif
