#include "exchange/sevennet/paths.h"

#include <math.h>
#include <stdio.h>

#include "base/dtype.h"
#include "potential/networks/nequip/features.h"
#include "potential/weights/equivariant.h"

/* The Wigner symbols are stored in float32, and a table of another convention is off by far more. */
static const double SYMBOL_TOLERANCE = 1e-6;

typedef struct {
    size_t l1, l2, out, channels;
    size_t column; /* in the file */
    bool is_kept;
} path;

/* A layer's paths, sorted by input, harmonic and output. That is our order, and was sevenn's before 0.11. */
typedef struct {
    path at[LS_MAX_SPANS];
    size_t count, columns, kept_columns;
} path_list;

static void add_path(path_list *list, path added) {
    added.column = list->columns;
    list->at[list->count++] = added;
    list->columns += added.channels;
    list->kept_columns += added.is_kept ? added.channels : 0;
}

/* sevenn makes both parities of each degree up to the output's highest. In the last layer it makes only
 * even scalars. */
static void list_paths(const ls_model_spec *spec, size_t layer, path_list *list) {
    const ls_irreps in = ls_layer_input(spec, layer), out = ls_layer_input(spec, layer + 1);
    size_t last = LS_EVEN_SCALARS;
    for (size_t place = 0; place < out.count && layer + 1 < spec->nequip.num_layers; place++)
        last = ls_max_size(last, out.order[place] | 1);

    for (size_t place = 0; place < in.count; place++)
        for (size_t l2 = 0; l2 <= spec->nequip.l_max; l2++)
            for (size_t to = 0; to <= last; to++) {
                const size_t from = in.order[place];
                if (ls_layer_has_path(spec, from, l2, to))
                    add_path(list, (path){ls_degree(from), l2, to, in.channels[from],
                                          .is_kept = out.channels[to] > 0});
            }
}

/* From 0.11 on, sevenn sorts the columns by the irrep that they make. */
static void sort_columns(path_list *list) {
    size_t column = 0;
    for (size_t place = 0; place < LS_IRREPS; place++)
        for (path *p = list->at; p < list->at + list->count; p++) {
            if (p->out != ls_odd_first[place]) continue;
            p->column = column;
            column += p->channels;
        }
}

/* The inner product of a stored Wigner symbol, which is [a, b, k], with our coupling from irreps.h. Both
 * are taken with a norm of 1. */
static double overlap_with_ours(const ls_named_array *symbol, size_t l1, size_t l2, size_t l3) {
    const ls_coupling *ours = &ls_couplings[l1][l2][l3];
    const size_t harmonics = ls_components(l2), outputs = ls_components(l3);
    double sum = 0;
    for (const struct ls_coupling_entry *e = ours->entries; e < ours->entries + ours->entry_count; e++)
        for (size_t b = 0; b < harmonics; b++)
            sum += ours->coefficients[e->slot * harmonics + b] *
                   ls_real_get(symbol->dtype, symbol->values, (e->a * harmonics + b) * outputs + e->k);
    return sum / sqrt((double)outputs);
}

/* Whether the symbol is ours or its negative: it has the same length, and no part that is normal to ours. */
static bool is_ours_but_for_sign(const ls_named_array *symbol, double overlap) {
    double squares = 0;
    for (size_t i = 0; i < symbol->count; i++)
        squares += pow(ls_real_get(symbol->dtype, symbol->values, i), 2);
    return fabs(fabs(overlap) - 1) <= SYMBOL_TOLERANCE &&
           squares - overlap * overlap <= pow(SYMBOL_TOLERANCE, 2);
}

/* Releases of e3nn differ in the signs of their Wigner symbols, so the sign is read from the file. A file
 * stores the symbols that it was trained with, except for paths with a scalar in them. From sevenn 0.11 on
 * it may have none, if a GPU library stood in for e3nn. */
static ls_status find_sign(ls_sevennet_state *state, bool must_be_stored, size_t layer, const path *p,
                           double *sign) {
    const size_t l3 = ls_degree(p->out);
    char name[128];
    snprintf(name, sizeof name, "%zu_convolution.convolution._compiled_main_left_right._w3j_%zu_%zu_%zu",
             layer, p->l1, p->l2, l3);
    *sign = 1;
    if (!ls_sevennet_has(state, name) && !(must_be_stored && p->l1 && p->l2 && l3)) return LS_OK;

    ls_named_array symbol;
    LS_CHECK(ls_sevennet_take(state, name, ls_components(p->l1) * ls_components(p->l2) * ls_components(l3),
                              &symbol));
    const double overlap = overlap_with_ours(&symbol, p->l1, p->l2, l3);
    *sign = copysign(1, overlap);
    if (is_ours_but_for_sign(&symbol, overlap)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s is no Wigner symbol of e3nn's, with either sign", name);
}

ls_status ls_sevennet_take_paths(ls_sevennet_state *state, const ls_sevennet_settings *settings, size_t layer,
                                 double factor, ls_named_array *out) {
    const ls_model_spec *spec = &settings->spec;
    const ls_mlp_spec hidden = spec->nequip.radial_mlp;
    const size_t rows = hidden.depth ? hidden.width : spec->num_bessels;
    path_list list = {0};
    list_paths(spec, layer, &list);
    if (settings->has_sorted_paths) sort_columns(&list);

    char name[96];
    ls_named_array stored;
    double *values;
    snprintf(name, sizeof name, "%zu_convolution.weight_nn.layer%zu.weight", layer, hidden.depth);
    LS_CHECK(ls_sevennet_take(state, name, rows * list.columns, &stored));
    LS_CHECK(LS_POOL_ALLOC(state->file->pool, values, rows * list.kept_columns));
    *out =
        (ls_named_array){stored.name, LS_F64, 2, {rows, list.kept_columns}, rows * list.kept_columns, values};

    for (const path *p = list.at; p < list.at + list.count; p++) {
        if (!p->is_kept) continue;
        double sign;
        LS_CHECK(find_sign(state, !settings->has_sorted_paths, layer, p, &sign));
        for (size_t row = 0; row < rows; row++)
            for (size_t c = 0; c < p->channels; c++)
                values[row * list.kept_columns + c] =
                    sign * factor *
                    ls_real_get(stored.dtype, stored.values, row * list.columns + p->column + c);
        values += p->channels;
    }
    return LS_OK;
}
