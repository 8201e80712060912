#include "potential/nequip/equivariant.h"

#include <math.h>
#include <string.h>

#include "base/team.h"

void ls_apply_irrep_map(ls_sweep sweep, const ls_irrep_map *map, const ls_packed *packed, ls_quantity in,
                        ls_quantity out, bool accumulate) {
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++) {
        if (!map->matrices[irrep].inputs) continue;
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        sweep.rows.components = ls_components(ls_degree(irrep));
        ls_apply_matrix(sweep, packed, map->matrices[irrep], ls_slice(in, from->offset, from->width),
                        ls_slice(out, to->offset, to->width), accumulate);
    }
}

/* Cuts the matrices from a flat array of [in, out] blocks, and sets *count to its length. Each is scaled by
 * 1 / sqrt(fan-in), where `partners` is the number of factors that every input channel meets. */
static ls_status cut_matrices(ls_weights *weights, ls_irrep_map *map, bool odd_first, size_t partners,
                              ls_packing *packing, size_t *count) {
    *count = 0;
    for (size_t place = 0; place < LS_IRREPS; place++) {
        const size_t irrep = place ^ odd_first;
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        if (from->used.count && to->used.count) {
            const ls_cut cut = {
                .offset = *count,
                .stride = to->channels,
                .scale = 1 / sqrt((double)(from->channels * partners)),
                .rows = &from->used,
                .columns = &to->used,
            };
            LS_CHECK(ls_packing_add(weights, packing, cut, &map->matrices[irrep]));
        }
        *count += from->channels * to->channels;
    }
    return LS_OK;
}

ls_status ls_irrep_linear_declare(ls_weights *weights, const char *module, const char *name,
                                  const ls_features *in, const ls_features *out, bool odd_first,
                                  ls_irrep_linear *linear) {
    linear->map = (ls_irrep_map){.in = in, .out = out};
    ls_tensor_request request = {module, name, .draw = LS_DRAW_NORMAL, .blocks = linear->blocks};
    for (size_t place = 0; place < LS_IRREPS; place++) {
        const size_t irrep = place ^ odd_first;
        const ls_weight_block block = {in->blocks[irrep].channels, out->blocks[irrep].channels};
        if (block.inputs && block.outputs) linear->blocks[request.block_count++] = block;
    }
    LS_CHECK(cut_matrices(weights, &linear->map, odd_first, 1, &linear->linear.packing, &request.rows));
    LS_CHECK(ls_linear_add_parameter(weights, &linear->linear, request));
    return ls_linear_finish(weights, &linear->linear);
}

/* The parameters of a self-connection's group. */
enum { WEIGHT, EMBEDDING };

/* With no more types than this, most batches have them all, and the groups fold them side by side. */
enum { FEW_TYPES = 6 };

static void fold(ls_self_connection *self, const bool *wanted) {
    void *folded[LS_MAX_TYPES] = {0};
    for (size_t type = 0; type < self->type_count; type++)
        if (wanted[type] && !self->is_folded[type]) folded[type] = self->folded[type];
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++)
        if (self->map.matrices[irrep].inputs)
            self->kernels->packing->fold(&self->folds[irrep], self->values[WEIGHT], self->values[EMBEDDING],
                                         folded, self->type_count);
    for (size_t type = 0; type < self->type_count; type++) {
        if (!folded[type]) continue;
        ls_pack(self->kernels, &self->packing, (const void *[]){folded[type]}, &self->by_type[type]);
        self->is_folded[type] = true;
    }
}

void ls_self_connection_fold(ls_self_connection *connection, const int32_t *types, size_t count) {
    bool wanted[LS_MAX_TYPES] = {0}, lacks = false;
    for (size_t atom = 0; atom < count; atom++) {
        wanted[types[atom]] = true;
        lacks |= !connection->is_folded[types[atom]];
    }
    if (!lacks) return;
    ls_lock(&connection->folding);
    fold(connection, wanted);
    ls_unlock(&connection->folding);
}

static void prepare(void *part, const void *const *values) {
    ls_self_connection *self = part;
    bool wanted[LS_MAX_TYPES] = {0};
    self->values[WEIGHT] = values[WEIGHT];
    self->values[EMBEDDING] = values[EMBEDDING];
    for (size_t type = 0; type < self->type_count; type++) {
        atomic_store_explicit(&self->is_folded[type], false, memory_order_relaxed);
        wanted[type] = self->type_count <= FEW_TYPES;
    }
    fold(self, wanted);
}

/* Only with few types, which are all folded. */
static void carry(void *part, ls_carrier *carrier) {
    ls_self_connection *self = part;
    for (size_t type = 0; type < self->type_count; type++) {
        ls_packed_carry(self->kernels, &self->packing, &self->by_type[type], carrier);
        self->is_folded[type] = true;
    }
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    const ls_self_connection *self = part;
    const size_t element_size = self->kernels->element_size;
    const void *present[LS_MAX_TYPES] = {0};
    for (size_t type = 0; type < self->type_count; type++) {
        if (!derived[type]) continue;
        present[type] = memset(self->folded[type], 0, self->folded_count * element_size);
        ls_unpack(self->kernels, &self->packing, derived[type], &self->folded[type]);
    }
    memset(gradients[EMBEDDING], 0, self->type_count * self->embedding_width * element_size);
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++) {
        const ls_fold *fold = &self->folds[irrep];
        if (self->map.matrices[irrep].inputs)
            self->kernels->packing->unfold(fold, values[WEIGHT], values[EMBEDDING], present, self->type_count,
                                           gradients[WEIGHT], gradients[EMBEDDING]);
        else
            memset((char *)gradients[WEIGHT] + fold->offset * element_size, 0,
                   fold->inputs * fold->embedding * fold->outputs * element_size);
    }
}

ls_status ls_self_connection_declare(ls_weights *weights, const char *module, const ls_features *in,
                                     const ls_features *out, ls_model_tensor embedding, size_t type_count,
                                     ls_self_connection *connection) {
    const size_t partners = embedding.count / type_count;
    *connection = (ls_self_connection){
        .map = {.in = in, .out = out},
        .kernels = &weights->kernels,
        .type_count = type_count,
        .embedding_width = partners,
    };
    LS_CHECK(cut_matrices(weights, &connection->map, false, partners, &connection->packing,
                          &connection->folded_count));
    for (size_t irrep = 0, offset = 0; irrep < LS_IRREPS; irrep++) {
        const size_t inputs = in->blocks[irrep].channels, outputs = out->blocks[irrep].channels;
        connection->folds[irrep] = (ls_fold){inputs, partners, outputs, offset * partners, offset};
        offset += inputs * outputs;
    }

    ls_model_tensor parameters[] = {[EMBEDDING] = embedding};
    const ls_tensor_request request = {
        module,
        "sc.weight",
        weights->kernels.dtype,
        connection->folded_count * partners,
        .draw = LS_DRAW_NORMAL,
    };
    LS_CHECK(ls_weights_add_tensor(weights, request, &parameters[WEIGHT]));
    const size_t carried =
        type_count <= FEW_TYPES ? type_count * ls_packed_bytes(connection->kernels, &connection->packing) : 0;
    LS_CHECK(ls_weights_add_group(weights, (ls_group_owner){connection, prepare, pullback, carry, carried},
                                  parameters, LS_COUNT(parameters)));

    LS_CHECK(LS_POOL_ALLOC(&weights->pool, connection->by_type, type_count));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, connection->folded, type_count));
    for (size_t type = 0; type < type_count; type++) {
        const char *name = ls_pool_format(&weights->pool, "%s.sc/type%zu", module, type);
        LS_CHECK(ls_packed_create(weights, &connection->packing, name, &connection->by_type[type]));
        LS_CHECK(ls_weights_alloc(weights, connection->folded_count, &connection->folded[type]));
    }
    return LS_OK;
}
