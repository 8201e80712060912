#include "potential/file/buffers.h"

#include <math.h>
#include <stdio.h>

#include "base/dtype.h"
#include "potential/allegro/network.h"
#include "potential/model_parts.h"
#include "potential/nequip/network.h"

enum { MOST_PER_LAYER = 10 + LS_MAX_L * LS_MAX_L * LS_MAX_L, MOST_OTHERS = 6 };

typedef struct {
    ls_pool *pool;
    const ls_model_spec *spec;
    char module[64]; /* the start of the names that are added */
    ls_named_array *arrays, *last;
    size_t count;
} list;

/* Zeros, as `last`. */
static ls_status add(list *l, const char *name, ls_dtype dtype, size_t rank, const size_t *shape) {
    ls_named_array *array = l->last = &l->arrays[l->count++];
    *array = (ls_named_array){ls_pool_format(l->pool, "%s.%s", l->module, name), dtype, rank, .count = 1};
    for (size_t axis = 0; axis < rank; axis++)
        array->count *= array->shape[axis] = shape[axis];
    array->values = ls_pool_alloc(l->pool, array->count, ls_dtype_size(dtype));
    return array->name && array->values ? LS_OK : LS_ERR_MEMORY;
}

static void set(const list *l, size_t index, double value) {
    ls_real_set(l->last->dtype, l->last->values, index, value);
}

static ls_status add_ones(list *l, const char *name, size_t count) {
    LS_CHECK(add(l, name, l->spec->dtype, 1, &count));
    for (size_t i = 0; i < count; i++)
        set(l, i, 1);
    return LS_OK;
}

/* last[first + a * strides[0] + b * strides[1] + k] += scale * sqrt(2 l3 + 1) * w3j[a, b, k] */
static void write_coupling(const list *l, const ls_coupling *coupling, size_t l2, double scale, size_t first,
                           const size_t strides[2]) {
    for (size_t e = 0; e < coupling->entry_count; e++) {
        const struct ls_coupling_entry entry = coupling->entries[e];
        for (size_t b = 0; b < ls_components(l2); b++) {
            const double value = coupling->coefficients[entry.slot * ls_components(l2) + b];
            if (value != 0) set(l, first + entry.a * strides[0] + b * strides[1] + entry.k, scale * value);
        }
    }
}

static size_t dimension(const ls_features *features, size_t first_irrep) {
    size_t sum = 0;
    for (size_t irrep = first_irrep; irrep < LS_IRREPS; irrep++)
        sum += features->blocks[irrep].channels * ls_components(ls_degree(irrep));
    return sum;
}

/* Zero for the irreps that the layer's input lacks. */
static ls_status add_self_connection_mask(list *l, const ls_layer_layout *layer) {
    LS_CHECK(add(l, "conv.sc.output_mask", l->spec->dtype, 1, (size_t[]){dimension(&layer->mixed, 0)}));
    for (size_t place = 0, at = 0; place < LS_IRREPS; place++) {
        const size_t irrep = place ^ 1;
        for (size_t i = 0; i < layer->mixed.blocks[irrep].channels * ls_components(ls_degree(irrep)); i++)
            set(l, at++, layer->in.blocks[irrep].channels > 0);
    }
    return LS_OK;
}

static bool has_path(const ls_layer_layout *layer, size_t l1, size_t l2, size_t l3) {
    bool found = false;
    for (size_t in = 2 * l1; in < 2 * l1 + 2; in++)
        for (size_t out = 2 * l3; out < 2 * l3 + 2; out++)
            found |=
                layer->in.blocks[in].channels && layer->out.blocks[out].channels && ls_is_path(in, l2, out);
    return found;
}

/* e3nn keeps none for a path with a scalar in it. */
static ls_status add_wigner_table(list *l, const ls_layer_layout *layer, size_t l1, size_t l2, size_t l3) {
    if (!has_path(layer, l1, l2, l3)) return LS_OK;
    char name[128];
    snprintf(name, sizeof name, "conv.tp_scatter.tp._compiled_main_left_right._w3j_%zu_%zu_%zu", l1, l2, l3);
    const size_t shape[] = {ls_components(l1), ls_components(l2), ls_components(l3)};
    LS_CHECK(add(l, name, l->spec->dtype, 3, shape));
    write_coupling(l, &ls_couplings[l1][l2][l3], l2, 1 / sqrt((double)shape[2]), 0,
                   (size_t[]){shape[1] * shape[2], shape[2]});
    return LS_OK;
}

static ls_status add_nequip_layer(list *l, size_t k, const ls_layer_layout *layer) {
    snprintf(l->module, sizeof l->module, "model.func.layer%zu_convnet", k);
    const struct {
        const char *name;
        size_t count;
    } masks[] = {
        {"equivariant_nonlin.mul.weight", 0},
        {"equivariant_nonlin.mul.output_mask", dimension(&layer->out, LS_FIRST_GATED)},
        {"conv.linear_1.bias", 0},
        {"conv.linear_1.output_mask", dimension(&layer->in, 0)},
        {"conv.tp_scatter.tp.weight", 0},
        {"conv.tp_scatter.tp.output_mask", dimension(&layer->message, 0)},
        {"conv.linear_2.bias", 0},
        {"conv.linear_2.output_mask", dimension(&layer->mixed, 0)},
    };
    for (size_t i = 0; i < LS_COUNT(masks); i++)
        LS_CHECK(add_ones(l, masks[i].name, masks[i].count));
    const size_t l_max = l->spec->nequip.l_max;
    for (size_t i = 0; i < l_max * l_max * l_max; i++)
        LS_CHECK(add_wigner_table(l, layer, 1 + i / l_max / l_max, 1 + i / l_max % l_max, 1 + i % l_max));
    return k ? add_self_connection_mask(l, layer) : LS_OK;
}

/* Whether every path joins only equal components of its two inputs. */
static bool is_diagonal(const ls_tensor_product *product) {
    bool diagonal = true;
    for (const ls_allegro_path *path = product->paths; path < product->paths + product->path_count; path++)
        for (size_t e = 0; e < path->coupling->entry_count; e++) {
            const struct ls_coupling_entry entry = path->coupling->entries[e];
            for (size_t b = 0; b < ls_components(path->l2); b++)
                diagonal &= path->coupling->coefficients[entry.slot * ls_components(path->l2) + b] == 0 ||
                            path->in + entry.a == path->l2 * path->l2 + b;
        }
    return diagonal;
}

/* [path, input, harmonic, output], without the axis of a lone path, or of the harmonics on a diagonal. */
static ls_status add_allegro_table(list *l, const ls_allegro *network, size_t k) {
    const ls_tensor_product *product = &network->layers[k].product;
    const size_t harmonics = ls_harmonic_count(network->l_max), outputs = product->out_components,
                 inputs = product->in_components;
    const bool diagonal = inputs == harmonics && is_diagonal(product), lone = product->path_count == 1;
    const size_t shape[] = {product->path_count, inputs, diagonal ? outputs : harmonics, outputs};
    const size_t strides[] = {diagonal ? outputs : harmonics * outputs, diagonal ? 0 : outputs};
    snprintf(l->module, sizeof l->module, "model.func.allegro.tps.%zu", k);
    LS_CHECK(add(l, "w3j", l->spec->dtype, 4 - (size_t)diagonal - lone, shape + lone));
    for (size_t p = 0; p < product->path_count; p++) {
        const ls_allegro_path *path = &product->paths[p];
        write_coupling(l, path->coupling, path->l2, 1,
                       (p * inputs + path->in) * strides[0] + path->l2 * path->l2 * strides[1] + path->out,
                       strides);
    }
    return LS_OK;
}

static ls_status add_spline_ends(list *l) {
    const size_t count = l->spec->allegro.num_splines;
    const double span = (double)l->spec->allegro.spline_span;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        LS_CHECK(add(l,
                     is_upper ? "radial_chemical_embed.spline.upper" : "radial_chemical_embed.spline.lower",
                     LS_F64, 1, &count));
        for (size_t i = 0; i < count; i++)
            set(l, i, ((double)i - span) / (double)count + is_upper * (span + 1) / (double)count);
    }
    return LS_OK;
}

static ls_status add_constants(list *l, const ls_zbl *zbl) {
    const ls_model_spec *spec = l->spec;
    const size_t types = spec->type_count;
    snprintf(l->module, sizeof l->module, "model");
    LS_CHECK(add_ones(l, "_empty", 0));
    snprintf(l->module, sizeof l->module, "model.func");
    LS_CHECK(add(l, "edge_norm._rmax_recip", LS_F64, spec->has_pair_cutoffs, (size_t[]){types * types}));
    for (size_t i = 0; i < l->last->count; i++)
        set(l, i, 1 / ls_model_spec_cutoff(spec, i / types, i % types));
    if (!ls_model_spec_has_bessels(spec)) LS_CHECK(add_spline_ends(l));
    if (spec->zbl.units == LS_ZBL_NONE) return LS_OK;
    LS_CHECK(add(l, "pair_potential.atomic_numbers", spec->dtype, 1, &types));
    ls_real_convert(spec->dtype, l->last->values, LS_F64, zbl->charges, types);
    LS_CHECK(add(l, "pair_potential._qqr2exesquare", LS_F64, 0, NULL));
    set(l, 0, zbl->half_coulomb);
    return LS_OK;
}

ls_status ls_model_buffers(const ls_model *model, ls_pool *pool, const ls_named_array **buffers,
                           size_t *count) {
    list l = {pool, &model->spec, .count = 0};
    const size_t layers = ls_model_spec_layers(l.spec);
    LS_CHECK(LS_POOL_ALLOC(pool, l.arrays, MOST_OTHERS + layers * MOST_PER_LAYER));
    LS_CHECK(add_constants(&l, &model->zbl));
    for (size_t k = 0; k < layers; k++)
        LS_CHECK(l.spec->architecture == LS_ALLEGRO
                     ? add_allegro_table(&l, model->network, k)
                     : add_nequip_layer(&l, k, ((const ls_nequip *)model->network)->layers[k].layout));
    *buffers = l.arrays;
    *count = l.count;
    return LS_OK;
}
