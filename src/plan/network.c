#include "plan/network.h"

#include <string.h>
#include <strings.h>

#include "plan/compatibility.h"
#include "potential/irreps_list.h"

typedef struct {
    ls_model_spec *spec;
    const ls_preset *preset; /* or NULL */
} network_reader;

enum { MOST_PRESETS = 16 };

const ls_preset *ls_read_preset(ls_section *model, const ls_network_row *network) {
    const ls_node *node = ls_required_key(model, "preset");
    if (!node) return NULL;

    const char *names[MOST_PRESETS];
    const size_t count = ls_min_size(network->preset_count, MOST_PRESETS);
    for (size_t i = 0; i < count; i++) {
        names[i] = network->presets[i].name;
        if (strcasecmp(node->text, names[i]) == 0) return &network->presets[i];
    }
    ls_refuse(model->reader, node, "expected %s, not '%s'", ls_phrase_list(names, count, "or").text,
              node->text);
    return NULL;
}

/* The preset's values for the key, or NULL. */
static const double *preset_values(const network_reader *r, const ls_network_key *key) {
    for (size_t i = 0; r->preset && i < LS_MAX_PRESET_KEYS && r->preset->defaults[i].key; i++)
        if (strcmp(r->preset->defaults[i].key, key->name) == 0) return r->preset->defaults[i].values;
    return NULL;
}

/* Some keys follow another by default. For such a key a null overrides the preset, so that it follows the
 * other again. */
static double default_of(const network_reader *r, ls_section *section, const ls_network_key *key) {
    const double *preset = preset_values(r, key);
    if (preset && !(key->follows && ls_key_is_null(section, key->name))) return *preset;
    if (key->choose_fallback) return key->choose_fallback(r->spec);
    return key->follows ? ls_key_get(r->spec, ls_network_key_named(r->spec, key->follows), 0) : key->fallback;
}

static size_t read_count(const network_reader *r, ls_section *section, const ls_network_key *key) {
    const size_t least = ls_key_is_idle(r->spec, key) ? 0 : (size_t)key->least, most = (size_t)key->most;
    if (key->is_required)
        return ls_as_count(section->reader, ls_required_key(section, key->name), least, most, least);
    return ls_read_count(section, key->name, least, most, (size_t)default_of(r, section, key));
}

/* One count for all degrees, or a list. */
static void read_counts_by_l(const network_reader *r, ls_section *section, const ls_network_key *key) {
    ls_reader *reader = section->reader;
    ls_node *node = ls_key(section, key->name);
    const double *preset = preset_values(r, key);
    const size_t l_max = ls_model_spec_l_max(r->spec);
    size_t preset_l_max = 0;
    for (size_t l = 0; l <= LS_MAX_L; l++) {
        ls_key_set(r->spec, key, l, preset ? preset[l] : key->fallback);
        if (preset && preset[l] > 0) preset_l_max = l;
    }

    const bool is_list = node && node->kind == LS_NODE_LIST;
    if (!node && preset && l_max != preset_l_max)
        ls_refuse_mismatch(reader, section->map,
                           "the preset %s has %s for l_max %zu; give them for l_max %zu", r->preset->name,
                           key->name, preset_l_max, l_max);
    if (is_list && node->count != l_max + 1) {
        ls_refuse_mismatch(reader, node, "has %zu entries, but l_max %zu needs %zu", node->count, l_max,
                           l_max + 1);
        return;
    }

    bool is_default = true;
    for (size_t l = 0; l <= l_max; l++) {
        const size_t usual = (size_t)ls_key_get(r->spec, key, l);
        const size_t count = ls_as_count(reader, is_list ? ls_node_item(node, l) : node, (size_t)key->least,
                                         (size_t)key->most, usual);
        ls_key_set(r->spec, key, l, (double)count);
        is_default &= count == usual;
    }
    ls_mark_default(node, is_default);
}

ls_irreps ls_as_irreps(ls_reader *reader, const ls_node *node) {
    ls_irreps list;
    if (ls_irreps_parse(node->text, &list)) return list;

    ls_refuse(reader, node,
              "expected irreps such as 32x0e+16x1o, each once, with l up to %d and at most %d channels, but "
              "found %s",
              LS_MAX_L, LS_MAX_WIDTH, ls_node_quote(node).text);
    return (ls_irreps){0};
}

static void read_irreps(const network_reader *r, ls_section *section, const ls_network_key *key) {
    const ls_node *list = ls_required_key(section, key->name);
    const size_t layers = ls_model_spec_layers(r->spec);
    if (!list) return;
    if (list->kind != LS_NODE_LIST || list->count != layers) {
        ls_refuse_mismatch(section->reader, list, "expected a list with the irreps of each of the %zu layers",
                           layers);
        return;
    }

    for (size_t k = 0; k < layers; k++) {
        const ls_irreps irreps = ls_as_irreps(section->reader, ls_node_item(list, k));
        ls_key_set_irreps(r->spec, key, k, &irreps);
    }
}

static ls_nonlinearity read_nonlinearity(const network_reader *r, ls_section *section,
                                         const ls_network_key *key) {
    ls_node *node = ls_key(section, key->name);
    const bool is_silu = node && strcmp(node->text, ls_nonlinearity_names[LS_SILU]) == 0;
    ls_mark_default(node, is_silu);
    if (is_silu || ls_key_is_idle(r->spec, key)) return LS_SILU;
    if (!node) return ls_key_is_null(section, key->name) ? LS_IDENTITY : LS_SILU;
    if (strcmp(node->text, ls_nonlinearity_names[LS_TANH]) == 0) return LS_TANH;

    ls_refuse(section->reader, node, "'%s' is not supported; use silu, tanh, or null for none", node->text);
    return LS_SILU;
}

static size_t read_word(const network_reader *r, ls_section *section, const ls_network_key *key) {
    const char *names[LS_MAX_VARIANTS];
    for (size_t i = 0; i < LS_MAX_VARIANTS; i++)
        names[i] = key->variants[i].name;
    return ls_read_choice(section, key->name, names, ls_variant_count(key),
                          (size_t)default_of(r, section, key));
}

static void read_key(const network_reader *r, ls_section *section, const ls_network_key *key);

/* Reads a nested section, whose class chooses a variant, and the keys of that variant. */
static void read_variant(const network_reader *r, ls_section *section, const ls_network_key *owner) {
    const char *classes[LS_MAX_VARIANTS];
    for (size_t i = 0; i < LS_MAX_VARIANTS; i++)
        classes[i] = owner->variants[i].class_name;
    ls_section nested = ls_section_open(section->reader, ls_required_key(section, owner->name));
    ls_key_set(r->spec, owner, 0, (double)ls_read_target(&nested, classes, ls_variant_count(owner)));

    LS_EACH_NETWORK_KEY(key, r->spec) {
        if (key->within && strcmp(key->within, owner->name) == 0 && ls_model_has_key(r->spec, key))
            read_key(r, &nested, key);
    }
    ls_section_close(&nested);
}

static void read_key(const network_reader *r, ls_section *section, const ls_network_key *key) {
    double value = 0;
    switch (key->kind) {
    case LS_HOLDS_IRREPS: read_irreps(r, section, key); return;
    case LS_HOLDS_COUNTS_BY_L: read_counts_by_l(r, section, key); return;
    case LS_HOLDS_VARIANT:
        if (key->variants[0].class_name) {
            read_variant(r, section, key);
            return;
        }
        value = (double)read_word(r, section, key);
        break;
    case LS_HOLDS_COUNT: value = (double)read_count(r, section, key); break;
    case LS_HOLDS_NONLINEARITY: value = read_nonlinearity(r, section, key); break;
    case LS_HOLDS_FLAG: value = ls_read_flag(section, key->name, default_of(r, section, key) != 0); break;
    case LS_HOLDS_NUMBER:
        value = ls_read_number(section, key->name, key->least > 0 ? LS_POSITIVE : LS_ANY_FINITE,
                               default_of(r, section, key));
        break;
    }
    ls_key_set(r->spec, key, 0, value);
}

void ls_read_network(ls_section *model, const ls_preset *preset, const char *settled, ls_model_spec *spec) {
    const network_reader r = {spec, preset};

    /* A key whose default is another's value waits for a second round. */
    for (int round = 0; round < 2; round++) {
        LS_EACH_NETWORK_KEY(key, spec) {
            if (round == (key->follows != NULL) && !key->within && !ls_is_among(key->name, settled))
                read_key(&r, model, key);
        }
    }

    const ls_network_row *network = ls_network_of(spec);
    for (const ls_fixed_key *key = network->fixed_keys; key < network->fixed_keys + network->fixed_key_count;
         key++)
        ls_read_lacked(model, &(ls_lacked_key){key->name, key->value, NULL}, 1);
}
