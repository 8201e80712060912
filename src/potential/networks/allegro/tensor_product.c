#include "potential/networks/allegro/tensor_product.h"

/* Irreps as a set of bits. */
typedef unsigned irrep_set;

static bool has(irrep_set set, size_t irrep) {
    return set >> irrep & 1;
}

/* The irreps that a path joins to one of `set`. Paths can be walked either way. */
static irrep_set joined_to(irrep_set set, size_t l_max) {
    irrep_set joined = 0;
    for (size_t a = 0; a < LS_IRREPS; a++)
        for (size_t b = 0; b < LS_IRREPS; b++)
            if (has(set, a) && ls_irreps_connect(a, l_max, b)) joined |= 1U << b;
    return joined;
}

/* tensors[k] has the irreps that are allowed, that the layers before can make, and that the layers after can
 * use. */
static void choose_irreps(const ls_allegro_spec *spec, irrep_set *tensors) {
    irrep_set harmonics = 0;
    for (size_t l = 0; l <= spec->l_max; l++)
        harmonics |= 1U << ls_harmonic_irrep(l);
    const irrep_set allowed = spec->parity ? (1U << 2 * (spec->l_max + 1)) - 1 : harmonics;

    tensors[0] = harmonics;
    for (size_t k = 1; k < spec->num_layers; k++)
        tensors[k] = allowed & joined_to(tensors[k - 1], spec->l_max);
    tensors[spec->num_layers] = 1U << LS_EVEN_SCALARS;

    for (size_t k = spec->num_layers; k-- > 0;)
        tensors[k] &= joined_to(tensors[k + 1], spec->l_max);
}

static size_t components_before(irrep_set set, size_t irrep) {
    size_t count = 0;
    for (size_t earlier = 0; earlier < irrep; earlier++)
        count += has(set, earlier) ? ls_components(ls_degree(earlier)) : 0;
    return count;
}

/* In allegro's order, which is that of their weights. */
static void plan_paths(size_t l_max, irrep_set ins, irrep_set outs, ls_tensor_product *product) {
    product->in_components = components_before(ins, LS_IRREPS);
    product->out_components = components_before(outs, LS_IRREPS);
    for (size_t out = 0; out < LS_IRREPS; out++)
        for (size_t in = 0; in < LS_IRREPS; in++)
            for (size_t l2 = 0; l2 <= l_max; l2++) {
                if (!has(ins, in) || !has(outs, out) || !ls_is_path(in, l2, out)) continue;
                const ls_coupling *coupling = &ls_couplings[ls_degree(in)][l2][ls_degree(out)];
                product->paths[product->path_count++] =
                    (ls_allegro_path){coupling, l2, components_before(ins, in), components_before(outs, out),
                                      product->slot_count};
                product->slot_count += coupling->slot_count;
            }
}

/* Stored as [channel, path]. A lone path has no axis, and neither have channels that share their weights. */
static ls_status declare_path_weights(ls_weights *weights, const ls_allegro_spec *spec, size_t index,
                                      ls_tensor_product *product) {
    const size_t paths = product->path_count, channels = spec->num_tensor_features;
    const bool by_channel = spec->tp_path_channel_coupling;
    const ls_tensor_request request = {
        .module = ls_pool_format(&weights->pool, "allegro.tps.%zu", index),
        .name = "weights",
        .rows = by_channel ? channels : paths,
        .columns = by_channel && paths > 1 ? paths : 0,
        .scalar = !by_channel && paths == 1,
        .draw = LS_DRAW_UNIFORM,
    };
    if (!request.module) return LS_ERR_MEMORY;
    LS_CHECK(ls_linear_add_parameter(weights, &product->path_weights, request));

    const ls_spans row = ls_whole(1);
    ls_spans columns = {0};
    for (size_t p = 0; p < paths; p++)
        columns.at[columns.count++] = (ls_cut_span){p, channels, by_channel ? paths : 0};
    LS_CHECK(ls_packing_add(weights, &product->path_weights.packing,
                            (ls_cut){.scale = 1, .rows = &row, .columns = &columns}, &product->path_matrix));
    return ls_linear_finish(weights, &product->path_weights, 0);
}

/* A term that joins up to three components. */
enum { PLACES = 3 };

typedef struct {
    size_t at[PLACES];
    double coefficient;
} entry;

typedef struct {
    entry *at;
    size_t count;
} entries;

/* Sorts the entries by their place order[0], which is below `count`. The other two places are the factors. */
static ls_status make_map(ls_pool *pool, entries list, size_t count, const size_t order[PLACES],
                          ls_sparse_map *map) {
    map->component_count = count;
    LS_CHECK(LS_POOL_ALLOC(pool, map->starts, count + 2));
    LS_CHECK(LS_POOL_ALLOC(pool, map->entries, list.count));
    LS_CHECK(LS_POOL_ALLOC(pool, map->coefficients, list.count));

    /* Counts go two places up, so that filling leaves the starts in place. */
    for (const entry *e = list.at; e < list.at + list.count; e++)
        map->starts[e->at[order[0]] + 2]++;
    for (size_t m = 0; m < count; m++)
        map->starts[m + 2] += map->starts[m + 1];

    for (const entry *e = list.at; e < list.at + list.count; e++) {
        const uint32_t place = map->starts[e->at[order[0]] + 1]++;
        map->entries[place] = (struct ls_sparse_entry){(uint32_t)e->at[order[1]], (uint32_t)e->at[order[2]]};
        map->coefficients[place] = e->coefficient;
    }
    return LS_OK;
}

/* Each slot is a combination of the environment's harmonics. `list` is empty, with room. */
static ls_status map_slots(ls_pool *pool, entries list, ls_tensor_product *product) {
    enum { SLOT, HARMONIC, NONE };
    for (const ls_allegro_path *path = product->paths; path < product->paths + product->path_count; path++) {
        const size_t harmonics = ls_components(path->l2);
        for (size_t i = 0; i < path->coupling->slot_count * harmonics; i++)
            if (path->coupling->coefficients[i] != 0)
                list.at[list.count++] =
                    (entry){{path->first_slot + i / harmonics, path->l2 * path->l2 + i % harmonics},
                            path->coupling->coefficients[i]};
    }

    ls_combination *maps = &product->to_slots;
    LS_CHECK(make_map(pool, list, product->slot_count, (size_t[]){SLOT, HARMONIC, NONE}, &maps->forward));
    return make_map(pool, list, product->harmonic_count, (size_t[]){HARMONIC, SLOT, NONE}, &maps->reverse);
}

/* Each entry of the matrix is a slot. */
static ls_status map_matrix(ls_pool *pool, entries list, ls_tensor_product *product) {
    enum { IN, OUT, SLOT };
    for (const ls_allegro_path *path = product->paths; path < product->paths + product->path_count; path++)
        for (size_t i = 0; i < path->coupling->entry_count; i++) {
            const struct ls_coupling_entry e = path->coupling->entries[i];
            list.at[list.count++] = (entry){{path->in + e.a, path->out + e.k, path->first_slot + e.slot}, 1};
        }

    ls_contraction *maps = &product->contraction;
    LS_CHECK(make_map(pool, list, product->out_components, (size_t[]){OUT, IN, SLOT}, &maps->to_out));
    LS_CHECK(make_map(pool, list, product->in_components, (size_t[]){IN, OUT, SLOT}, &maps->to_in));
    return make_map(pool, list, product->slot_count, (size_t[]){SLOT, OUT, IN}, &maps->to_slots);
}

ls_status ls_tensor_product_declare(ls_weights *weights, const ls_allegro_spec *spec, size_t layer,
                                    ls_tensor_product *product) {
    irrep_set tensors[LS_MAX_LAYERS + 1];
    choose_irreps(spec, tensors);
    product->width = ls_padded(spec->num_tensor_features);
    product->harmonic_count = ls_harmonic_count(spec->l_max);
    plan_paths(spec->l_max, tensors[layer], tensors[layer + 1], product);

    entries list = {0};
    LS_CHECK(
        LS_ALLOC(list.at, product->path_count * LS_MAX_COMPONENTS * LS_MAX_COMPONENTS * LS_MAX_COMPONENTS));
    ls_status status = map_slots(&weights->pool, list, product);
    if (status == LS_OK) status = map_matrix(&weights->pool, list, product);
    free(list.at);
    return status == LS_OK ? declare_path_weights(weights, spec, layer, product) : status;
}

ls_slice ls_net_tensor_product(ls_net *net, const ls_tensor_product *product, ls_slice in,
                               ls_slice environment, ls_slice scales) {
    const size_t width = product->width;
    const ls_slice path_weights = ls_net_rows(net, LS_ATOMS, product->path_count * width);
    ls_net_linear(net, scales, 1, product->path_weights.packed, product->path_matrix, LS_NO_KEY,
                  path_weights);

    const ls_slice slots = ls_net_combine(net, environment, width, &product->to_slots);
    const ls_slice weighted = ls_net_rows(net, LS_ATOMS, product->slot_count * width);
    for (size_t p = 0; p < product->path_count; p++) {
        const size_t first = product->paths[p].first_slot * width;
        ls_net_multiply(net, ls_part(slots, first, width), product->paths[p].coupling->slot_count, width,
                        ls_part(path_weights, p * width, 0), ls_part(weighted, first, width));
    }
    return ls_net_contract(net, in, width, weighted, &product->contraction);
}
