/* The weights keep their values, so a float64 model of them is exact. Only rare forms are folded into others:
 * denominators that were trained, a mode in the embedding, and self-connections of both kinds. */
#include "exchange/sevennet/read.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/dtype.h"
#include "exchange/sevennet/paths.h"
#include "potential/networks/nequip/layout.h"

enum { MOST_TENSORS = LS_MAX_LAYERS * (LS_MAX_HIDDEN_LAYERS + 6) + 5 };

/* Copies for each type may take this many times the unpacked archive, so that a small file cannot stand for a
 * huge model. */
enum { MOST_GROWTH = 32 };

typedef struct {
    ls_pool *pool;
    ls_sevennet_settings settings;
    ls_sevennet_state state;
    ls_named_array tensors[MOST_TENSORS]; /* under our names */
    size_t count, copied_bytes;
} reader;

typedef struct {
    char text[96];
} tensor_name;

static LS_PRINTF(1) tensor_name named(const char *format, ...) {
    tensor_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

/* Adds a tensor to the model, under our name. */
static ls_status give(reader *r, const char *name, ls_named_array tensor) {
    tensor.name = ls_pool_format(r->pool, "model.func.%s", name);
    r->tensors[r->count++] = tensor;
    return tensor.name ? LS_OK : LS_ERR_MEMORY;
}

static ls_named_array part_of(ls_named_array whole, size_t first, size_t count) {
    whole.values = (char *)whole.values + first * ls_dtype_size(whole.dtype);
    whole.count = whole.shape[0] = count;
    return whole;
}

static double value_of(const ls_named_array *tensor, size_t i) {
    return ls_real_get(tensor->dtype, tensor->values, i);
}

/* The caller fills *values. */
static ls_status give_new(reader *r, const char *name, size_t count, double **values) {
    LS_CHECK(LS_POOL_ALLOC(r->pool, *values, count));
    return give(r, name, (ls_named_array){NULL, LS_F64, 1, {count}, count, *values});
}

/* Takes the file's tensor `from`, and adds it to the model as `to`. */
static ls_status move(reader *r, const char *from, size_t count, const char *to) {
    ls_named_array tensor;
    LS_CHECK(ls_sevennet_take(&r->state, from, count, &tensor));
    return give(r, to, tensor);
}

/* A linear map of `count` weights. In the file it is followed by a row of `width` weights for each of the
 * `modes`. */
typedef struct {
    tensor_name from, to, mode_to;
    size_t count, modes, width;
} linear_map;

static ls_status move_linear(reader *r, linear_map map) {
    ls_named_array tensor;
    LS_CHECK(ls_sevennet_take(&r->state, map.from.text, map.count + map.modes * map.width, &tensor));
    LS_CHECK(give(r, map.to.text, part_of(tensor, 0, map.count)));
    if (!map.modes) return LS_OK;
    return give(r, map.mode_to.text, part_of(tensor, map.count + r->settings.mode * map.width, map.width));
}

static size_t weights_between(const ls_features *in, const ls_features *out) {
    size_t count = 0;
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++)
        count += in->blocks[irrep].channels * out->blocks[irrep].channels;
    return count;
}

static ls_status move_embedding(reader *r) {
    static const char FROM[] = "onehot_to_feature_x.linear.weight", TO[] = "type_embed.embed_module.weight";
    const size_t types = r->settings.spec.type_count, width = r->settings.spec.nequip.type_embed_num_features;
    if (!r->settings.embeds_mode) return move(r, FROM, types * width, TO);

    /* The mode's row is added to every type's. The root makes up for the rows that the fan-in loses. */
    const size_t rows = types + r->settings.modes, mode_row = types + r->settings.mode;
    ls_named_array table;
    double *values;
    LS_CHECK(ls_sevennet_take(&r->state, FROM, rows * width, &table));
    LS_CHECK(give_new(r, TO, types * width, &values));
    for (size_t i = 0; i < types * width; i++)
        values[i] = (value_of(&table, i) + value_of(&table, mode_row * width + i % width)) *
                    sqrt((double)types / (double)rows);
    return LS_OK;
}

/* Our roots count half waves within the cutoff. Wave numbers that were not trained are not stored. */
static ls_status move_basis(reader *r) {
    const ls_model_spec *spec = &r->settings.spec;
    ls_named_array numbers;
    double *roots;
    if (spec->bessel_trainable)
        LS_CHECK(
            ls_sevennet_take(&r->state, "edge_embedding.basis_function.coeffs", spec->num_bessels, &numbers));
    LS_CHECK(give_new(r, "bessel_encode.bessel_weights", spec->num_bessels, &roots));

    for (size_t n = 0; n < spec->num_bessels; n++) {
        const double untrained = (float)((double)(n + 1) * M_PI / spec->r_max);
        roots[n] = (spec->bessel_trainable ? value_of(&numbers, n) : untrained) * spec->r_max / M_PI;
    }
    return LS_OK;
}

static ls_status move_self_connection(reader *r, size_t k, const ls_layer_layout *layout) {
    const size_t types = r->settings.spec.type_count, count = weights_between(&layout->in, &layout->mixed);
    const tensor_name to = named("layer%zu_convnet.conv.sc.weight", k),
                      plain = named("%zu_self_connection_intro.linear.weight", k);
    if (r->settings.connects_by_type[k])
        return move(r, named("%zu_self_connection_intro.fc_tensor_product.weight", k).text, count * types,
                    to.text);
    if (!r->settings.spec.sevennet.self_connection_by_type) return move(r, plain.text, count, to.text);

    /* Another layer's self-connection goes by type, so in this one each type gets a copy of every row. */
    ls_named_array shared;
    double *values;
    LS_CHECK(ls_sevennet_take(&r->state, plain.text, count, &shared));
    r->copied_bytes += count * types * sizeof *values;
    if (r->copied_bytes / MOST_GROWTH > r->state.file->zip.unpacked_size)
        return ls_fail(LS_ERR_INPUT,
                       "with a copy for each element, its linear self-connections would be past the "
                       "limit of %d times the archive",
                       MOST_GROWTH);

    LS_CHECK(give_new(r, to.text, count * types, &values));
    for (size_t place = 0, first = 0; place < LS_IRREPS; place++) {
        const size_t irrep = layout->in_order[place], width = layout->mixed.blocks[irrep].channels;
        for (size_t row = 0; row < layout->in.blocks[irrep].channels; row++, first += width)
            for (size_t i = 0; i < types * width; i++)
                *values++ = value_of(&shared, first + i % width) * sqrt((double)types);
    }
    return LS_OK;
}

/* We divide every layer's messages by the root of avg_num_neighbors, which is set from the first layer's
 * denominator. Where a later layer has another, the ratio goes into its radial network. */
static ls_status move_radial_network(reader *r, size_t k) {
    ls_model_spec *spec = &r->settings.spec;
    const ls_mlp_spec hidden = spec->nequip.radial_mlp;
    ls_named_array denominator, last;
    LS_CHECK(ls_sevennet_take(&r->state, named("%zu_convolution.denominator", k).text, 1, &denominator));
    const double divisor = value_of(&denominator, 0);
    if (!isnormal(divisor * divisor))
        return ls_fail(LS_ERR_INPUT, "%s is %g, which nothing can be divided by", denominator.name, divisor);
    if (k == 0) spec->avg_num_neighbors = (ls_per_type){1, {divisor * divisor}};

    for (size_t n = 0; n < hidden.depth; n++)
        LS_CHECK(move(r, named("%zu_convolution.weight_nn.layer%zu.weight", k, n).text,
                      (n ? hidden.width : spec->num_bessels) * hidden.width,
                      named("layer%zu_convnet.conv.edge_mlp.layer%zu.weight", k, n).text));
    LS_CHECK(ls_sevennet_take_paths(&r->state, &r->settings, k,
                                    sqrt(spec->avg_num_neighbors.values[0]) / divisor, &last));
    return give(r, named("layer%zu_convnet.conv.edge_mlp.layer%zu.weight", k, hidden.depth).text, last);
}

/* linear_1 and linear_2 of a layer. */
static ls_status move_mixing(reader *r, size_t k, int which, const ls_features *in, const ls_features *out,
                             size_t modes) {
    return move_linear(r, (linear_map){
                              .from = named("%zu_self_interaction_%d.linear.weight", k, which),
                              .to = named("layer%zu_convnet.conv.linear_%d.weight", k, which),
                              .mode_to = named("layer%zu_convnet.conv.mode_%d", k, which),
                              .count = weights_between(in, out),
                              .modes = modes,
                              .width = out->blocks[LS_EVEN_SCALARS].channels,
                          });
}

static ls_status move_layers(reader *r) {
    const ls_model_spec *spec = &r->settings.spec;
    ls_layer_layout *layouts;
    LS_CHECK(LS_POOL_ALLOC(r->pool, layouts, spec->nequip.num_layers));
    ls_nequip_layout(spec, layouts);

    for (size_t k = 0; k < spec->nequip.num_layers; k++) {
        const ls_layer_layout *layout = &layouts[k];
        LS_CHECK(move_self_connection(r, k, layout));
        LS_CHECK(move_mixing(r, k, 1, &layout->in, &layout->in, spec->sevennet.linear_1_modes));
        LS_CHECK(move_radial_network(r, k));
        LS_CHECK(move_mixing(r, k, 2, &layout->message, &layout->mixed, spec->sevennet.linear_2_modes));
    }
    return LS_OK;
}

static ls_status move_readout(reader *r) {
    const ls_model_spec *spec = &r->settings.spec;
    const size_t scalars = spec->layers.irreps[spec->nequip.num_layers - 1].channels[LS_EVEN_SCALARS];
    LS_CHECK(move_linear(r, (linear_map){
                                .from = {"reduce_input_to_hidden.linear.weight"},
                                .to = {"reduce_input_to_hidden.weight"},
                                .mode_to = {"reduce_input_to_hidden.mode"},
                                .count = scalars * (scalars / 2),
                                .modes = spec->sevennet.readout_modes,
                                .width = scalars / 2,
                            }));
    return move(r, "reduce_hidden_to_energy.linear.weight", scalars / 2, "reduce_hidden_to_energy.weight");
}

/* Reads a tensor that has one value, or one for each type, or one for each mode and type. */
static ls_status read_per_type(reader *r, const char *name, ls_per_type *out) {
    const size_t types = r->settings.spec.type_count, modes = r->settings.modes;
    ls_named_array tensor;
    LS_CHECK(ls_sevennet_take_any(&r->state, name, &tensor));
    if (modes && tensor.count == modes * types) tensor = part_of(tensor, r->settings.mode * types, types);
    if (tensor.count != 1 && tensor.count != types)
        return ls_fail(LS_ERR_INPUT, "%s has %zu values for %zu elements", name, tensor.count, types);

    out->count = tensor.count;
    ls_real_convert(LS_F64, out->values, tensor.dtype, tensor.values, tensor.count);
    return LS_OK;
}

bool ls_is_of_sevennet(const ls_torch_file *file) {
    return ls_pickled_get(file->root, "model_state_dict") && ls_pickled_get(file->root, "config");
}

ls_status ls_read_sevennet(ls_import *import, ls_model **out) {
    reader *r;
    LS_CHECK(LS_POOL_ALLOC(import->torch.pool, r, 1));
    r->pool = import->torch.pool;
    ls_model_spec *spec = &r->settings.spec;
    LS_CHECK(ls_sevennet_read_settings(import, &r->settings));
    LS_CHECK(ls_sevennet_state_open(&import->torch, &r->state));

    LS_CHECK(move_basis(r));
    LS_CHECK(move_embedding(r));
    LS_CHECK(move_layers(r));
    LS_CHECK(move_readout(r));
    LS_CHECK(read_per_type(r, "rescale_atomic_energy.scale", &spec->scales));
    LS_CHECK(read_per_type(r, "rescale_atomic_energy.shift", &spec->shifts));
    LS_CHECK(ls_sevennet_state_close(&r->state));

    spec->dtype = r->tensors[r->count - 1].dtype; /* the last weight is as it was stored */
    return ls_import_finish(import, spec, r->tensors, r->count, out);
}
