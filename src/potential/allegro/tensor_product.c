#include "potential/allegro/tensor_product.h"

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

/* Stored as [channel, path], without the axis of a lone path, or that of channels which share their weights.
 */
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
    return ls_linear_finish(weights, &product->path_weights);
}

/* The three places of an entry of the matrix. */
enum { IN, OUT, SLOT, PLACES };

/* Sorts the entries by one place, and keeps the other two as the factors. */
static ls_status make_map(ls_pool *pool, const ls_tensor_product *product, size_t count,
                          const size_t order[PLACES], ls_sparse_map *map) {
    map->component_count = count;
    LS_CHECK(LS_POOL_ALLOC(pool, map->starts, count + 2));
    for (int fills = 0; fills < 2; fills++) {
        for (const ls_allegro_path *path = product->paths; path < product->paths + product->path_count;
             path++)
            for (size_t i = 0; i < path->coupling->entry_count; i++) {
                const struct ls_coupling_entry entry = path->coupling->entries[i];
                const size_t at[PLACES] = {path->in + entry.a, path->out + entry.k,
                                           path->first_slot + entry.slot};
                if (fills)
                    map->entries[map->starts[at[order[0]] + 1]++] =
                        (struct ls_sparse_entry){(uint32_t)at[order[1]], (uint32_t)at[order[2]]};
                else
                    map->starts[at[order[0]] + 2]++;
            }
        if (fills) break;
        for (size_t m = 0; m < count; m++)
            map->starts[m + 2] += map->starts[m + 1];
        LS_CHECK(LS_POOL_ALLOC(pool, map->entries, map->starts[count + 1]));
    }
    return LS_OK;
}

ls_status ls_tensor_product_declare(ls_weights *weights, const ls_allegro_spec *spec, size_t layer,
                                    ls_tensor_product *product) {
    irrep_set tensors[LS_MAX_LAYERS + 1];
    choose_irreps(spec, tensors);
    product->width = ls_padded(spec->num_tensor_features);
    product->harmonic_count = ls_harmonic_count(spec->l_max);
    plan_paths(spec->l_max, tensors[layer], tensors[layer + 1], product);
    ls_pool *pool = &weights->pool;
    LS_CHECK(make_map(pool, product, product->out_components, (size_t[]){OUT, IN, SLOT}, &product->to_out));
    LS_CHECK(make_map(pool, product, product->in_components, (size_t[]){IN, OUT, SLOT}, &product->to_in));
    LS_CHECK(make_map(pool, product, product->slot_count, (size_t[]){SLOT, OUT, IN}, &product->to_slots));
    return declare_path_weights(weights, spec, layer, product);
}

/* Passes */

void ls_tensor_product_lay_out(ls_tensor_product_work *work, const ls_layout *layout,
                               const ls_tensor_product *product, const ls_block_pass *block) {
    const size_t atoms = block->atom_count, width = product->width;
    ls_quantity_lay_out(&work->environment, layout, atoms, product->harmonic_count * width);
    ls_learned_lay_out(&work->path_weights, layout, atoms, product->path_count * width);
    ls_quantity_lay_out(&work->slots, layout, atoms, product->slot_count * width);
    ls_quantity_lay_out(&work->weighted, layout, atoms, product->slot_count * width);
    ls_quantity_lay_out(&work->out, layout, block->edge_count, product->out_components * width);
}

static ls_quantity component(const ls_tensor_product *product, ls_quantity whole, size_t index) {
    return ls_slice(whole, index * product->width, product->width);
}

static void form_slots(const ls_block_pass *block, const ls_tensor_product *product,
                       const ls_tensor_product_work *work, ls_quantity scales) {
    const ls_packed *packed = &product->path_weights.packed;
    const ls_sweep atoms = ls_block_sweep(block, block->atom_count, NULL);
    ls_apply_matrix(ls_block_sweep(block, block->atom_count, packed), packed, product->path_matrix, scales,
                    work->path_weights, false);
    ls_clear(atoms, ls_is_forward(block->pass) ? &work->slots : &work->environment);
    for (const ls_allegro_path *path = product->paths; path < product->paths + product->path_count; path++) {
        const size_t harmonics = ls_components(path->l2);
        for (size_t i = 0; i < path->coupling->slot_count * harmonics; i++)
            if (path->coupling->coefficients[i] != 0)
                ls_apply_scaled(atoms, product->width, path->coupling->coefficients[i],
                                component(product, work->environment, path->l2 * path->l2 + i % harmonics),
                                component(product, work->slots, path->first_slot + i / harmonics));
    }
}

static void weigh_slots(const ls_block_pass *block, const ls_tensor_product *product,
                        const ls_tensor_product_work *work) {
    for (size_t p = 0; p < product->path_count; p++) {
        const ls_allegro_path *path = &product->paths[p];
        ls_sweep sweep = ls_block_sweep(block, block->atom_count, NULL);
        sweep.rows.components = path->coupling->slot_count;
        ls_apply_product(sweep, product->width, component(product, work->slots, path->first_slot),
                         ls_slice(work->path_weights, p * product->width, 0),
                         component(product, work->weighted, path->first_slot));
    }
}

static void contract(const ls_block_pass *block, const ls_tensor_product *product,
                     const ls_tensor_product_work *work, ls_quantity in) {
    const ls_sparse_kernels *sparse = block->kernels->sparse;
    const ls_pass pass = block->pass;
    for (size_t atom = 0; atom < block->atom_count; atom++) {
        const ls_rows edges = ls_atom_sweep(block, atom).rows;
        const ls_quantity matrix = ls_one_row(work->weighted, atom);
        ls_factors terms[2];
        if (ls_is_forward(pass)) {
            ls_product_rule(pass, &in, &matrix, terms);
            sparse->apply(edges, product->width, &product->to_out, ls_view_of(&work->out, pass), terms);
            continue;
        }
        ls_product_rule(pass, &work->out, &matrix, terms);
        sparse->apply(edges, product->width, &product->to_in, ls_view_of(&in, pass), terms);
        ls_product_rule(pass, &work->out, &in, terms);
        sparse->sum(edges, product->width, &product->to_slots, ls_view_of(&matrix, pass), terms);
    }
}

void ls_apply_tensor_product(const ls_block_pass *block, const ls_tensor_product *product,
                             const ls_tensor_product_work *work, ls_quantity scales, ls_quantity in) {
    if (ls_is_forward(block->pass))
        form_slots(block, product, work, scales);
    else
        contract(block, product, work, in);
    weigh_slots(block, product, work);
    if (ls_is_forward(block->pass))
        contract(block, product, work, in);
    else
        form_slots(block, product, work, scales);
}
