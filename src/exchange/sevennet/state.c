#include "exchange/sevennet/state.h"

#include <string.h>

#include "base/text.h"

/* The tensor's name in today's sevenn. Until the spring of 2024, names had spaces for underscores, and
 * these other words. */
static const char *present_name(ls_pool *pool, const char *stored) {
    static const char *const words[][2] = {
        {"EdgeEmbedding.", "edge_embedding."},
        {"reducing nn ", "reduce_"},
        {".denumerator", ".denominator"},
    };
    char *name = ls_pool_format(pool, "%.300s", stored);
    for (size_t i = 0; name && i < LS_COUNT(words); i++) {
        const char *at = strstr(name, words[i][0]);
        if (at)
            name = ls_pool_format(pool, "%.*s%s%s", (int)(at - name), name, words[i][1],
                                  at + strlen(words[i][0]));
    }

    for (char *at = name; at && (at = strchr(at, ' '));)
        *at = '_';
    return name;
}

ls_status ls_sevennet_state_open(ls_torch_file *file, ls_sevennet_state *state) {
    *state = (ls_sevennet_state){file, .dict = ls_pickled_get(file->root, "model_state_dict")};
    const size_t count = ls_pickled_entries(state->dict);
    LS_CHECK(LS_POOL_ALLOC(file->pool, state->names, count));
    LS_CHECK(LS_POOL_ALLOC(file->pool, state->is_taken, count));

    for (size_t i = 0; i < count; i++) {
        state->names[i] = present_name(file->pool, ls_pickled_key(state->dict, i));
        if (!state->names[i]) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

/* SIZE_MAX if there is no such tensor. */
static size_t index_of(const ls_sevennet_state *state, const char *name) {
    for (size_t i = 0; i < ls_pickled_entries(state->dict); i++)
        if (strcmp(state->names[i], name) == 0) return i;
    return SIZE_MAX;
}

bool ls_sevennet_has(const ls_sevennet_state *state, const char *name) {
    return index_of(state, name) != SIZE_MAX;
}

ls_status ls_sevennet_take_any(ls_sevennet_state *state, const char *name, ls_named_array *out) {
    const size_t i = index_of(state, name);
    if (i == SIZE_MAX) return ls_fail(LS_ERR_INPUT, "the model needs %s, which is not in the file", name);

    state->is_taken[i] = true;
    LS_CHECK(ls_torch_tensor(state->file, ls_pickled_value(state->dict, i), state->names[i], out));
    out->rank = 1;
    out->shape[0] = out->count;
    return LS_OK;
}

ls_status ls_sevennet_take(ls_sevennet_state *state, const char *name, size_t count, ls_named_array *out) {
    LS_CHECK(ls_sevennet_take_any(state, name, out));
    if (out->count == count) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s has %zu values, and the file's config implies %zu", name, out->count,
                   count);
}

/* Whether no result depends on the tensor. Such are e3nn's masks, the symbols of paths that lead nowhere,
 * and the constants that sevenn itself passes over when it reads what cuEquivariance saved. */
static bool is_idle(const char *name) {
    static const char *const parts[] = {".output_mask", "._w3j_", ".linear.f.", ".convolution.f.",
                                        ".fc_tensor_product.f."};
    for (size_t i = 0; i < LS_COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

ls_status ls_sevennet_state_close(const ls_sevennet_state *state) {
    for (size_t i = 0; i < ls_pickled_entries(state->dict); i++) {
        if (state->is_taken[i] || is_idle(state->names[i])) continue;

        ls_named_array tensor;
        LS_CHECK(ls_torch_tensor(state->file, ls_pickled_value(state->dict, i), state->names[i], &tensor));
        if (tensor.count)
            return ls_fail(LS_ERR_INPUT, "it has the tensor %s, which is no part of such a model here",
                           tensor.name);
    }
    return LS_OK;
}
