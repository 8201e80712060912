#include "potential/networks/allegro/buffers.h"

#include <stdio.h>

#include "potential/networks/allegro/network.h"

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
static ls_status add_allegro_table(ls_buffer_list *l, const ls_allegro *network, size_t k) {
    const ls_tensor_product *product = &network->layers[k].product;
    const size_t harmonics = ls_harmonic_count(network->l_max), outputs = product->out_components,
                 inputs = product->in_components;
    const bool diagonal = inputs == harmonics && is_diagonal(product), lone = product->path_count == 1;
    const size_t shape[] = {product->path_count, inputs, diagonal ? outputs : harmonics, outputs};
    const size_t strides[] = {diagonal ? outputs : harmonics * outputs, diagonal ? 0 : outputs};

    snprintf(l->module, sizeof l->module, "model.func.allegro.tps.%zu", k);
    LS_CHECK(ls_buffers_add(l, "w3j", l->spec->dtype, 4 - (size_t)diagonal - lone, shape + lone));

    for (size_t p = 0; p < product->path_count; p++) {
        const ls_allegro_path *path = &product->paths[p];
        ls_buffers_set_coupling(
            l, path->coupling, path->l2, 1,
            (p * inputs + path->in) * strides[0] + path->l2 * path->l2 * strides[1] + path->out, strides);
    }
    return LS_OK;
}

static ls_status add_spline_ends(ls_buffer_list *l) {
    const size_t count = l->spec->allegro.num_splines;
    const double span = (double)l->spec->allegro.spline_span;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        LS_CHECK(ls_buffers_add(
            l, is_upper ? "radial_chemical_embed.spline.upper" : "radial_chemical_embed.spline.lower", LS_F64,
            1, &count));
        for (size_t i = 0; i < count; i++)
            ls_buffers_set(l, i, ((double)i - span) / (double)count + is_upper * (span + 1) / (double)count);
    }
    return LS_OK;
}

ls_status ls_allegro_list_buffers(ls_buffer_list *l, const void *shapes) {
    if (l->spec->allegro.embedding == LS_EMBED_SPLINE) LS_CHECK(add_spline_ends(l));
    for (size_t k = 0; k < l->spec->allegro.num_layers; k++)
        LS_CHECK(add_allegro_table(l, shapes, k));
    return LS_OK;
}
