#include "plan/full_models.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "plan/network.h"

enum { IRREP_COUNT = 2 * (LS_MAX_L + 1) };

typedef struct {
    size_t channels[IRREP_COUNT]; /* at 2 l, plus 1 if odd */
    size_t place[IRREP_COUNT];    /* in the text, from 0 */
} irreps;

/* The irrep of a spherical harmonic. */
static size_t natural(size_t l) {
    return 2 * l + l % 2;
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " ");
}

/* One term of e3nn's notation: 32x1o, or 1o for one channel, or 1y for the parity of a harmonic. */
static bool parse_term(const char **at, size_t *channels, size_t *irrep) {
    char *end;
    if (!isdigit((unsigned char)**at)) return false;
    size_t l = strtoul(*at, &end, 10);
    *channels = 1;
    if (*end == 'x' && isdigit((unsigned char)end[1])) {
        *channels = l;
        l = strtoul(end + 1, &end, 10);
    }
    if (l > LS_MAX_L || *channels > LS_MAX_WIDTH || !*end || !strchr("eoy", *end)) return false;

    *irrep = *end == 'y' ? natural(l) : 2 * l + (*end == 'o');
    *at = skip_spaces(end + 1);
    return true;
}

static irreps as_irreps(ls_reader *reader, const ls_node *node) {
    irreps result = {0};
    const char *at = skip_spaces(node->text);
    for (size_t place = 0, channels, irrep; parse_term(&at, &channels, &irrep) && !result.channels[irrep];
         place++) {
        result.channels[irrep] = channels;
        result.place[irrep] = place;
        if (!*at) return result;
        if (*at != '+') break;
        at = skip_spaces(at + 1);
    }
    ls_refuse(reader, node,
              "expected irreps such as 32x0e+16x1o, each once, with l up to %d and at most %d channels, but "
              "found %s",
              LS_MAX_L, LS_MAX_WIDTH, ls_node_quote(node).text);
    return result;
}

static ls_phrase spell(const irreps *list) {
    ls_text text = {0};
    for (size_t i = 0; i < IRREP_COUNT; i++)
        if (list->channels[i])
            ls_text_printf(&text, "%s%zux%zu%c", text.length ? "+" : "", list->channels[i], i / 2,
                           "eo"[i % 2]);

    ls_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s", ls_text_string(&text));
    ls_text_release(&text);
    return phrase;
}

static bool have_same_channels(const irreps *a, const irreps *b) {
    return memcmp(a->channels, b->channels, sizeof a->channels) == 0;
}

static bool is_in_order(const irreps *list) {
    size_t least = 0;
    for (size_t i = 0; i < IRREP_COUNT; i++) {
        if (!list->channels[i]) continue;
        if (list->place[i] < least) return false;
        least = list->place[i];
    }
    return true;
}

static size_t read_l_max(ls_section *model) {
    ls_reader *reader = model->reader;
    const ls_node *node = ls_required_key(model, "irreps_edge_sh");
    if (!node || node->kind != LS_NODE_STRING) return ls_as_count(reader, node, 0, LS_MAX_L, 0);

    const irreps given = as_irreps(reader, node);
    irreps harmonics = {0};
    size_t l_max = LS_MAX_L;
    while (l_max > 0 && !given.channels[2 * l_max] && !given.channels[2 * l_max + 1])
        l_max--;
    for (size_t l = 0; l <= l_max; l++)
        harmonics.channels[natural(l)] = 1;

    if (!have_same_channels(&given, &harmonics) || !is_in_order(&given))
        ls_refuse(reader, node,
                  "%s is not supported; only the spherical harmonics are, with their own parities: %s",
                  ls_node_quote(node).text, spell(&harmonics).text);
    return l_max;
}

/* nequip drops from a layer the irreps that no product of its input and a harmonic gives, so two lists are
 * compared by what is left of them. */
static irreps reachable(irreps wanted, const irreps *input, size_t l_max) {
    for (size_t out = 0; out < IRREP_COUNT; out++) {
        bool has_path = false;
        for (size_t in = 0; in < IRREP_COUNT; in++)
            for (size_t l = 0; input->channels[in] && l <= l_max; l++)
                has_path |= (in + l + out) % 2 == 0 && out / 2 <= in / 2 + l && in / 2 <= out / 2 + l &&
                            l <= in / 2 + out / 2;
        if (!has_path) wanted.channels[out] = 0;
    }
    return wanted;
}

/* What NequIPGNNModel asks of a layer. The last one keeps only the even scalars. */
static irreps usual_layer(const ls_nequip_spec *nequip, bool is_last) {
    irreps wanted = {.channels = {nequip->num_features[0]}};
    for (size_t i = 0; !is_last && i < 2 * (nequip->l_max + 1); i++)
        if (nequip->parity || i == natural(i / 2)) wanted.channels[i] = nequip->num_features[i / 2];
    return wanted;
}

/* The first layer sets the channels. Any irrep of the other parity asks for all of them. */
static void choose_features(const irreps *outputs, ls_nequip_spec *nequip) {
    for (size_t l = 0; l <= nequip->l_max; l++) {
        const size_t channels = outputs[0].channels[natural(l)];
        nequip->num_features[l] = channels ? channels : ls_max_size(outputs[0].channels[0], 1);
    }
    for (size_t k = 0; k + 1 < nequip->num_layers; k++)
        for (size_t l = 0; l <= nequip->l_max; l++)
            nequip->parity |= outputs[k].channels[natural(l) ^ 1] > 0;
}

static void read_layers(ls_reader *reader, const ls_node *list, ls_nequip_spec *nequip) {
    irreps inputs[LS_MAX_LAYERS + 1] = {{.channels = {1}}}, *outputs = inputs + 1;
    for (size_t k = 0; k < list->count; k++)
        outputs[k] = reachable(as_irreps(reader, ls_node_item(list, k)), &inputs[k], nequip->l_max);
    nequip->num_layers = list->count;
    choose_features(outputs, nequip);

    for (size_t k = 0; k < list->count; k++) {
        const ls_node *item = ls_node_item(list, k);
        const irreps usual = reachable(usual_layer(nequip, k + 1 == list->count), &inputs[k], nequip->l_max);
        if (!have_same_channels(&outputs[k], &usual))
            ls_refuse_mismatch(
                reader, item,
                "%s is not supported: each l up to that of irreps_edge_sh must have one count in all layers "
                "and parities, and the last layer only that of 0e. Here that is %s",
                ls_node_quote(item).text, spell(&usual).text);
        else if (reader->has_weights && !is_in_order(&outputs[k]))
            ls_refuse_mismatch(reader, item, "weights are read only for irreps in the order %s",
                               spell(&usual).text);
    }
}

/* A list with the same count for every layer. */
static size_t read_shared_count(ls_section *model, const char *key, size_t least, size_t most,
                                size_t layers) {
    ls_reader *reader = model->reader;
    const ls_node *list = ls_required_key(model, key);
    if (!list) return least;
    if (list->kind != LS_NODE_LIST || list->count != layers) {
        ls_refuse_mismatch(reader, list, "expected a list with one count for each of the %zu layers", layers);
        return least;
    }

    const size_t count = ls_as_count(reader, list->first, least, most, least);
    LS_EACH_CHILD(item, list) {
        if (ls_as_count(reader, item, least, most, count) != count)
            ls_refuse(reader, item,
                      "layers with different radial networks are not supported; the first has %zu", count);
    }
    return count;
}

void ls_read_full_nequip(ls_section *model, ls_model_spec *spec) {
    ls_nequip_spec *nequip = &spec->nequip;
    spec->architecture = LS_NEQUIP;
    nequip->l_max = read_l_max(model);

    const ls_node *hidden = ls_required_key(model, "feature_irreps_hidden");
    if (hidden && hidden->kind == LS_NODE_LIST && hidden->count >= 1 && hidden->count <= LS_MAX_LAYERS)
        read_layers(model->reader, hidden, nequip);
    else if (hidden)
        ls_refuse(model->reader, hidden, "expected a list with the irreps of 1 to %d layers", LS_MAX_LAYERS);

    ls_mlp_spec *radial = &nequip->radial_mlp;
    radial->depth = read_shared_count(model, "radial_mlp_depth", 0, LS_MAX_HIDDEN_LAYERS, nequip->num_layers);
    radial->width =
        read_shared_count(model, "radial_mlp_width", radial->depth > 0, LS_MAX_WIDTH, nequip->num_layers);
    ls_read_network(model, NULL, " num_layers l_max parity num_features radial_mlp_depth radial_mlp_width ",
                    spec);
}

void ls_read_full_allegro(ls_section *model, ls_model_spec *spec) {
    ls_allegro_spec *allegro = &spec->allegro;
    spec->architecture = LS_ALLEGRO;
    allegro->l_max = read_l_max(model);

    irreps harmonics = {0}, both = {0};
    for (size_t l = 0; l <= allegro->l_max; l++)
        harmonics.channels[natural(l)] = both.channels[2 * l] = both.channels[2 * l + 1] = 1;

    const ls_node *node = ls_required_key(model, "tensor_track_allowed_irreps");
    const irreps given = node ? as_irreps(model->reader, node) : harmonics;
    allegro->parity = have_same_channels(&given, &both);
    if (!allegro->parity && !have_same_channels(&given, &harmonics))
        ls_refuse_mismatch(model->reader, node, "%s is not supported; only %s and %s are",
                           ls_node_quote(node).text, spell(&harmonics).text, spell(&both).text);
    else if (model->reader->has_weights && !is_in_order(&given))
        ls_refuse_mismatch(model->reader, node, "weights are read only for irreps in the order %s",
                           spell(&given).text);
    ls_read_network(model, NULL, " l_max parity ", spec);
}
