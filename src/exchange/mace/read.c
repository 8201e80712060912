#include "exchange/mace/read.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/dtype.h"
#include "exchange/mace/modules.h"
#include "exchange/mace/spec.h"
#include "potential/networks/mace/monomials.h"

bool ls_is_of_mace(const ls_torch_file *file) {
    return !file->is_package && file->root->kind == LS_PICKLED_OBJECT &&
           ls_starts_with(file->root->text, "mace.");
}

/* As in MACECalculator, a file that lists no heads has one, and the default head is the one of that name. */
static ls_status choose_head(ls_import *import) {
    const ls_pickled *listed = ls_attribute(import->torch.root, "heads");
    const size_t count = listed ? ls_pickled_length(listed) : 1;
    const char *names[LS_MAX_HEADS];
    size_t default_head = SIZE_MAX;
    for (size_t i = ls_min_size(count, LS_MAX_HEADS); i-- > 0;) {
        names[i] = listed ? ls_pickled_text(ls_pickled_item(listed, i)) : "Default";
        if (strcasecmp(names[i], "default") == 0) default_head = i;
    }
    return ls_import_choose_head(import, names, count, default_head);
}

static ls_status find_weight(const ls_mace_weights *weights, const char *name, ls_named_array **out) {
    for (*out = weights->at; *out < weights->at + weights->count; ++*out)
        if (strcmp((*out)->name + strlen(LS_MACE_PREFIX), name) == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "it has no tensor %s", name);
}

static void flatten(ls_named_array *tensor, size_t count) {
    *tensor = (ls_named_array){tensor->name, tensor->dtype, 1, {count}, count, tensor->values};
}

/* The part of a readout's matrix that one head uses. */
typedef struct {
    const char *name;
    size_t rows, columns; /* of that part */
    bool rows_by_head;    /* the columns always are */
} head_block;

/* Cuts a readout's matrix down to the chosen head's block, in place. */
static ls_status keep_head(const ls_origin *origin, const ls_mace_weights *weights, size_t layer,
                           head_block block) {
    char name[64];
    ls_named_array *matrix;
    snprintf(name, sizeof name, "readouts.%zu.%s.weight", layer, block.name);
    LS_CHECK(find_weight(weights, name, &matrix));

    const size_t row_blocks = block.rows_by_head ? origin->head_count : 1,
                 stride = origin->head_count * block.columns;
    if (matrix->count != row_blocks * block.rows * stride)
        return ls_fail(LS_ERR_INPUT, "%s has %zu values, and the model needs %zu", name, matrix->count,
                       row_blocks * block.rows * stride);

    /* mace-torch's fan-in counts the rows of all heads, which the division makes up for. No value moves to
     * a later place, so one array is enough. */
    const size_t first = origin->head * (block.columns + (block.rows_by_head ? block.rows * stride : 0));
    for (size_t row = 0; row < block.rows; row++)
        for (size_t column = 0; column < block.columns; column++) {
            const double value = ls_real_get(matrix->dtype, matrix->values, first + row * stride + column);
            ls_real_set(matrix->dtype, matrix->values, row * block.columns + column,
                        value / sqrt((double)row_blocks));
        }
    flatten(matrix, block.rows * block.columns);
    return LS_OK;
}

static ls_status cut_readout(const ls_origin *origin, const ls_mace_spec *mace,
                             const ls_mace_weights *weights, size_t layer) {
    const size_t channels = mace->num_features, hidden = mace->readout_width;
    if (layer == 0 || layer + 1 < mace->num_layers)
        return keep_head(origin, weights, layer, (head_block){"linear", channels, 1, false});
    LS_CHECK(keep_head(origin, weights, layer, (head_block){"linear_1", channels, hidden, false}));
    return keep_head(origin, weights, layer, (head_block){"linear_2", hidden, 1, true});
}

/* Takes the U matrices and the weights of one contraction. U comes from the file, because cuEquivariance
 * has another basis than e3nn, with fewer paths. */
static ls_status take_contraction(ls_pool *pool, ls_mace_spec *mace, const ls_mace_weights *weights,
                                  size_t layer, size_t degree) {
    static const char *const mixings[LS_MAX_CORRELATION] = {"weights_max", "weights.0", "weights.1"};
    char name[128];
    const size_t length = (size_t)snprintf(
        name, sizeof name, "products.%zu.symmetric_contractions.contractions.%zu.", layer, degree);

    for (size_t order = 1; order <= mace->correlation; order++) {
        ls_named_array *u, *mixing, terms;
        snprintf(name + length, sizeof name - length, "U_matrix_%zu", order);
        LS_CHECK(find_weight(weights, name, &u));
        LS_CHECK(ls_mace_symmetrise(mace->l_max, degree, order, u, pool, &terms));
        terms.name = u->name;
        *u = terms;

        ls_product_basis full;
        if (layer == 0) LS_CHECK(ls_product_basis_make(pool, mace->l_max, degree, order, false, &full));
        if (layer == 0) mace->reduced_basis |= terms.shape[1] != full.path_count;

        snprintf(name + length, sizeof name - length, "%s", mixings[mace->correlation - order]);
        LS_CHECK(find_weight(weights, name, &mixing));
        if (mixing->rank != 3 || mixing->shape[1] != terms.shape[1] || mixing->shape[2] != mace->num_features)
            return ls_fail(LS_ERR_INPUT, "%s must have the shape [elements, %zu, %zu]", name, terms.shape[1],
                           mace->num_features);
        flatten(mixing, mixing->count);
    }
    return LS_OK;
}

static ls_status adapt_weights(ls_import *import, ls_mace_spec *mace, const ls_mace_weights *weights) {
    for (size_t layer = 0; layer < mace->num_layers; layer++) {
        const size_t l_max = layer + 1 < mace->num_layers ? mace->feature_l_max : 0;
        for (size_t degree = 0; degree <= l_max; degree++)
            LS_CHECK(take_contraction(import->torch.pool, mace, weights, layer, degree));
        LS_CHECK(cut_readout(&import->origin, mace, weights, layer));
    }
    return LS_OK;
}

ls_status ls_read_mace(ls_import *import, ls_model **out) {
    ls_model_spec *spec;
    LS_CHECK(LS_POOL_ALLOC(import->torch.pool, spec, 1));
    snprintf(import->origin.format, sizeof import->origin.format, "a model file of mace-torch");

    ls_status status;
    ls_mace_weights weights = {0};
    LS_TRY(ls_mace_collect(&import->torch, &weights));
    LS_TRY(choose_head(import));
    LS_TRY(ls_mace_read_spec(import, spec));
    LS_TRY(ls_model_spec_check(spec));
    LS_TRY(adapt_weights(import, &spec->mace, &weights));
    status = ls_import_finish(import, spec, weights.at, weights.count, out);
done:
    free(weights.at);
    return status;
}
