#include "potential/networks/mace/product.h"

#include <string.h>

#include "potential/weights/direct.h"

ls_status ls_product_bases_make(ls_pool *pool, const ls_mace_spec *spec, ls_product_bases *bases) {
    for (size_t degree = 0; degree <= (spec->num_layers > 1 ? spec->feature_l_max : 0); degree++)
        for (size_t order = 1; order <= spec->correlation; order++)
            LS_CHECK(ls_product_basis_make(pool, spec->l_max, degree, order, spec->reduced_basis,
                                           &bases->at[degree][order - 1]));
    return LS_OK;
}

/* The terms of one degree and order. */
typedef struct {
    const ls_product_basis *basis;
    size_t degree, order;
    size_t first_term;
} part;

typedef struct {
    part at[LS_DEGREES * LS_MAX_CORRELATION];
    size_t count, term_count;
} part_list;

_Static_assert(LS_DEGREES *LS_MAX_CORRELATION <= LS_MAX_GROUP_PARAMETERS, "each part has a parameter");

static part_list list_parts(const ls_mace_spec *spec, const ls_product_bases *bases, size_t l_max) {
    part_list parts = {0};
    for (size_t degree = 0; degree <= l_max; degree++)
        for (size_t order = spec->correlation; order > 0; order--) {
            const ls_product_basis *basis = &bases->at[degree][order - 1];
            parts.at[parts.count++] = (part){basis, degree, order, parts.term_count};
            parts.term_count += basis->term_count;
        }
    return parts;
}

/* The polynomial */

/* The term with one factor taken out as its partner. */
static ls_cubic_entry entry_of(const part *of, size_t term, size_t taken, size_t variables) {
    const ls_monomial monomial = of->basis->terms[term];
    unsigned char others[LS_MAX_CORRELATION] = {variables, variables, variables};
    for (size_t f = 0, count = 0; f < of->order; f++)
        if (f != taken) others[count++] = monomial.factors[f];
    return (ls_cubic_entry){of->first_term + term, of->degree * of->degree + monomial.m,
                            monomial.factors[taken], others[0], others[1]};
}

static int by_output_and_partner(const void *first, const void *second) {
    const ls_cubic_entry *x = first, *y = second;
    if (x->output != y->output) return x->output - y->output;
    if (x->partner != y->partner) return x->partner - y->partner;
    return (x->term > y->term) - (x->term < y->term);
}

/* Going forward, each term is one entry. In reverse it is one for each factor, which takes the place of the
 * output. */
static ls_status list_entries(ls_pool *pool, const part_list *parts, bool reverse, ls_cubic *cubic) {
    LS_CHECK(LS_POOL_ALLOC(pool, cubic->entries, (reverse ? LS_MAX_CORRELATION : 1) * parts->term_count));
    LS_CHECK(LS_POOL_ALLOC(pool, cubic->starts, cubic->outputs * cubic->partners + 1));

    size_t count = 0;
    for (const part *of = parts->at; of < parts->at + parts->count; of++)
        for (size_t term = 0; term < of->basis->term_count; term++)
            for (size_t taken = reverse ? 0 : of->order - 1; taken < of->order; taken++) {
                const ls_cubic_entry e = entry_of(of, term, taken, cubic->variables);
                cubic->entries[count++] =
                    reverse ? (ls_cubic_entry){e.term, e.partner, e.output, e.a, e.b} : e;
            }
    qsort(cubic->entries, count, sizeof *cubic->entries, by_output_and_partner);

    for (const ls_cubic_entry *e = cubic->entries; e < cubic->entries + count; e++)
        cubic->starts[e->output * cubic->partners + e->partner + 1]++;
    for (size_t run = 0; run < cubic->outputs * cubic->partners; run++)
        cubic->starts[run + 1] += cubic->starts[run];
    return LS_OK;
}

/* The weights */

static ls_status declare_part(ls_weights *weights, const char *module, const ls_mace_spec *spec,
                              const part *of, ls_model_tensor *parameter, ls_operand *coefficients) {
    static const char *const names[LS_MAX_CORRELATION] = {"weights_max", "weights.0", "weights.1"};
    static const char *const matrices[LS_MAX_CORRELATION] = {"U_matrix_1", "U_matrix_2", "U_matrix_3"};
    const size_t terms = of->basis->term_count, paths = of->basis->path_count;
    const char *contraction = ls_pool_format(&weights->pool, "%s.contractions.%zu", module, of->degree);
    if (!contraction) return LS_ERR_MEMORY;

    const ls_tensor_request request = {
        contraction,
        names[spec->correlation - of->order],
        weights->dtype,
        .rows = spec->agnostic_product ? 1 : weights->type_count,
        .columns = paths * spec->num_features,
        .draw = LS_DRAW_NORMAL,
        .fan_in = paths * paths,
        .type_axis = spec->agnostic_product ? LS_NO_TYPE_AXIS : LS_TYPES_FIRST,
    };
    LS_CHECK(ls_weights_add_tensor(weights, request, parameter));

    ls_model_tensor u;
    ls_packed fixed;
    const ls_tensor_request constant = {contraction, matrices[of->order - 1], LS_F64, terms,
                                        paths,       .constant = true};
    LS_CHECK(ls_weights_add_tensor(weights, constant, &u));
    memcpy(u.values, of->basis->coefficients, u.count * sizeof(double));
    LS_CHECK(ls_direct_declare(weights, u, false, &fixed));
    *coefficients = fixed.weights;
    return LS_OK;
}

/* Adds the calls between the open group's k-th parameter and its terms. */
static ls_status add_mixing(ls_weights *weights, size_t k, ls_mix shape, ls_operand u, size_t keys,
                            ls_packed mixed) {
    ls_mix *kept;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, kept, 1));
    *kept = shape;

    const size_t stride = shape.paths * shape.channels;
    const ls_call mix = {LS_CALL_MIX, .keys = keys, .mix = kept, .out = {mixed.weights},
                         .in = {ls_operand_by_key(ls_operand_in(LS_PARAMETER, k), stride), u}};
    const ls_call unmix = {LS_CALL_UNMIX, .keys = keys, .mix = kept,
                           .out = {ls_operand_by_key(ls_operand_in(LS_GRADIENT, k), stride)},
                           .in = {ls_weights_sum_of(weights, mixed.term), u}};
    LS_CHECK(ls_weights_prepare_by(weights, mix));
    return ls_weights_pull_back_by(weights, unmix);
}

static ls_status declare_group(ls_weights *weights, const char *module, const ls_mace_spec *spec,
                               const part_list *parts, ls_packed *mixed) {
    ls_model_tensor parameters[LS_COUNT(parts->at)];
    ls_operand matrices[LS_COUNT(parts->at)];
    for (size_t k = 0; k < parts->count; k++)
        LS_CHECK(declare_part(weights, module, spec, &parts->at[k], &parameters[k], &matrices[k]));
    LS_CHECK(ls_weights_add_group(weights, parameters, parts->count));
    ls_open_group(weights)->is_by_type = !spec->agnostic_product;

    const size_t keys = spec->agnostic_product ? 1 : weights->type_count;
    const size_t size = parts->term_count * ls_padded(spec->num_features);
    LS_CHECK(ls_weights_add_working(weights, keys * size, &mixed->weights));
    mixed->weights = ls_operand_by_key(mixed->weights, size);
    for (size_t key = 0; key < keys; key++) {
        ls_operand term;
        LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(&weights->pool, "%s/type%zu", module, key),
                                        weights->dtype, size, key ? &term : &mixed->term));
    }

    LS_CHECK(ls_weights_clear_gradients(weights, &ls_open_group(weights)->pullback));
    for (size_t k = 0; k < parts->count; k++) {
        const part *of = &parts->at[k];
        const ls_mix shape = {of->basis->term_count, of->basis->path_count, spec->num_features,
                              of->first_term, parts->term_count};
        LS_CHECK(add_mixing(weights, k, shape, matrices[k], keys, *mixed));
    }
    return LS_OK;
}

ls_status ls_mace_product_declare(ls_weights *weights, const char *module, const ls_mace_spec *spec,
                                  const ls_product_bases *bases, size_t l_max, ls_mace_product *product) {
    const part_list parts = list_parts(spec, bases, l_max);
    const size_t inputs = ls_harmonic_count(spec->l_max), outputs = ls_harmonic_count(l_max);
    *product = (ls_mace_product){
        .polynomial = {.forward = {outputs, inputs, inputs, .terms = parts.term_count},
                       .reverse = {inputs, outputs, inputs, .terms = parts.term_count}},
        .key = spec->agnostic_product ? LS_NO_KEY : LS_BY_TYPE,
    };

    LS_CHECK(list_entries(&weights->pool, &parts, false, &product->polynomial.forward));
    LS_CHECK(list_entries(&weights->pool, &parts, true, &product->polynomial.reverse));
    return declare_group(weights, module, spec, &parts, &product->coefficients);
}
