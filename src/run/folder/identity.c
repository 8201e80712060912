#include "run/folder/identity.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/file.h"

static uint64_t hash_text(const char *text, uint64_t seed) {
    return XXH64(text, strlen(text), seed);
}

/* 4 and 4.0 are one value, and so are true and yes. */
static uint64_t hash_scalar(const ls_node *node, uint64_t path) {
    if (node->kind == LS_NODE_NULL) return hash_text("null", path);
    if (node->kind == LS_NODE_BOOL) return hash_text(node->integer ? "true" : "false", path);
    if (node->kind == LS_NODE_INT || node->kind == LS_NODE_FLOAT)
        return XXH64(&node->number, sizeof node->number, path);
    return hash_text(node->text, path);
}

/* The sum of a hash of each scalar with its path, so the order of keys does not matter. A list's items are
 * numbered among those that count. */
static uint64_t hash_node(const ls_node *node, uint64_t path) {
    if (node->incidental || node->is_default || (node->kind == LS_NODE_NULL && !node->null_counts)) return 0;
    if (!ls_node_is_container(node)) return hash_scalar(node, path);

    uint64_t sum = 0, position = 0;
    LS_EACH_CHILD(child, node) {
        sum += hash_node(child,
                         child->key ? hash_text(child->key, path) : XXH64(&position, sizeof position, path));
        position += !child->incidental;
    }
    return sum;
}

/* Adds what the config's values leave out: --keys, and the order of a split's parts, which does matter. */
static uint64_t hash_data(const ls_plan *plan, uint64_t hash) {
    for (size_t key = 0; key < LS_KEY_COUNT; key++)
        hash = hash_text(plan->keys.of[key] ? plan->keys.of[key] : "=", hash);
    for (const ls_source *source = plan->sources; source < plan->sources + plan->source_count; source++)
        hash = XXH64(source->stages, source->part_count * sizeof *source->stages, hash);
    return hash;
}

ls_status ls_default_folder(ls_pool *pool, const ls_plan *plan, const char *config_path,
                            const char *init_path, uint64_t salt, const char **folder) {
    uint64_t hash = hash_data(plan, hash_node(plan->root, salt));
    if (init_path) {
        char *bytes = NULL;
        size_t size = 0;
        LS_CHECK(ls_file_read(init_path, UINT32_MAX, &bytes, &size));
        hash = XXH64(bytes, size, hash);
        free(bytes);
    }

    const char *slash = strrchr(config_path, '/'), *name = slash ? slash + 1 : config_path;
    const char *dot = strrchr(name, '.');
    const size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
    *folder = ls_pool_format(pool, "runs/%.*s-%08" PRIx32, (int)length, name, (uint32_t)hash);
    return *folder ? LS_OK : LS_ERR_MEMORY;
}
