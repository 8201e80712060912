#include "potential/networks/table.h"

#include <string.h>

#include "potential/networks/allegro/row.h"
#include "potential/networks/mace/row.h"
#include "potential/networks/nequip/row.h"
#include "potential/networks/sevennet/row.h"

const ls_network_row *const ls_networks[] = {
    [LS_NEQUIP] = &ls_nequip_row,           [LS_ALLEGRO] = &ls_allegro_row,   [LS_MACE] = &ls_mace_row,
    [LS_FULL_NEQUIP] = &ls_full_nequip_row, [LS_SEVENNET] = &ls_sevennet_row,
};

const ls_network_key *ls_network_key_named(const ls_model_spec *spec, const char *name) {
    LS_EACH_NETWORK_KEY(key, spec) {
        if (strcmp(key->name, name) == 0) return key;
    }
    return NULL;
}

static size_t count_named(const ls_model_spec *spec, const char *name) {
    const ls_network_key *key = ls_network_key_named(spec, name);
    return key ? (size_t)ls_key_get(spec, key, 0) : 0;
}

bool ls_model_has_key(const ls_model_spec *spec, const ls_network_key *key) {
    return !key->within || count_named(spec, key->within) == key->variant;
}

bool ls_key_is_idle(const ls_model_spec *spec, const ls_network_key *key) {
    return key->depth && count_named(spec, key->depth) == 0;
}

size_t ls_variant_count(const ls_network_key *key) {
    size_t count = 0;
    while (count < LS_MAX_VARIANTS && key->variants[count].name)
        count++;
    return count;
}

size_t ls_key_length(const ls_model_spec *spec, const ls_network_key *key) {
    return key->kind == LS_HOLDS_COUNTS_BY_L ? ls_model_spec_l_max(spec) + 1 : 1;
}

const ls_irreps *ls_key_irreps(const ls_model_spec *spec, const ls_network_key *key) {
    return (const ls_irreps *)((const char *)spec + key->offset);
}

void ls_key_set_irreps(ls_model_spec *spec, const ls_network_key *key, size_t layer, const ls_irreps *list) {
    ((ls_irreps *)((char *)spec + key->offset))[layer] = *list;
}

double ls_key_get(const ls_model_spec *spec, const ls_network_key *key, size_t index) {
    const void *field = (const char *)spec + key->offset;
    switch (key->kind) {
    case LS_HOLDS_FLAG: return *(const bool *)field;
    case LS_HOLDS_NUMBER: return *(const double *)field;
    case LS_HOLDS_NONLINEARITY:
    case LS_HOLDS_VARIANT: return *(const unsigned *)field;
    case LS_HOLDS_IRREPS: return (double)ls_key_irreps(spec, key)[spec->nequip.num_layers - 1].channels[0];
    default: return (double)((const size_t *)field)[index];
    }
}

void ls_key_set(ls_model_spec *spec, const ls_network_key *key, size_t index, double value) {
    void *field = (char *)spec + key->offset;
    switch (key->kind) {
    case LS_HOLDS_FLAG: *(bool *)field = value != 0; break;
    case LS_HOLDS_NUMBER: *(double *)field = value; break;
    case LS_HOLDS_NONLINEARITY:
    case LS_HOLDS_VARIANT: *(unsigned *)field = (unsigned)value; break;
    default: ((size_t *)field)[index] = (size_t)value;
    }
}

void ls_copy_idle_values(const ls_model_spec *from, ls_model_spec *to) {
    if (from->architecture != to->architecture) return;

    LS_EACH_NETWORK_KEY(key, to) {
        if (ls_key_is_idle(from, key) && ls_key_is_idle(to, key))
            ls_key_set(to, key, 0, ls_key_get(from, key, 0));
    }
    if (ls_network_of(to)->copy_idle_values) ls_network_of(to)->copy_idle_values(from, to);
}

size_t ls_model_spec_l_max(const ls_model_spec *spec) {
    return count_named(spec, "l_max");
}

size_t ls_model_spec_layers(const ls_model_spec *spec) {
    return count_named(spec, "num_layers");
}

bool ls_model_spec_has_bessels(const ls_model_spec *spec) {
    const ls_network_key *key = ls_network_key_named(spec, "num_bessels");
    return key && ls_model_has_key(spec, key);
}
