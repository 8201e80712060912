#include "import/parents.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/paths.h"

typedef struct ls_parent {
    const char *path;
    ls_model *model;
    ls_origin origin;
    struct ls_parent *next;
} ls_parent;

ls_status ls_refuse_download(const char *written) {
    if (ls_starts_with(written, "nequip.net:"))
        return ls_fail(LS_ERR_INPUT, "nothing is downloaded: fetch the package of %s, and give its path",
                       written);
    return LS_OK;
}

static const char *file_of(const ls_node *node) {
    while (node->parent)
        node = node->parent;
    return node->place.source;
}

/* A checkpoint's path to its parent is often one on another machine, so a file of the same name is looked
 * for beside the checkpoint. */
static ls_status find_beside_child(ls_pool *pool, const char *written, const char *child, const char **path) {
    const char *name = strrchr(written, '/'), *slash = strrchr(child, '/');
    *path = ls_pool_format(pool, "%.*s%s", slash ? (int)(slash + 1 - child) : 0, child,
                           name ? name + 1 : written);
    if (!*path) return LS_ERR_MEMORY;

    struct stat info;
    if (stat(*path, &info) != 0 || ls_same_file(*path, child))
        return ls_fail(
            LS_ERR_INPUT,
            "this checkpoint was fine-tuned from %s, which has its architecture and is not there. Put "
            "that file beside it, or give this model's package",
            written);

    ls_log(LS_LOG_NOTICE, "%s was fine-tuned from %s; taking %s for that", child, written, *path);
    return LS_OK;
}

static ls_status find_parent(ls_pool *pool, const ls_node *site, const char *written, bool is_ancestor,
                             const char **path) {
    LS_CHECK(ls_refuse_download(written));
    const char *found;
    ls_status status = ls_find_path(pool, written, file_of(site), &found);
    if (is_ancestor && (status == LS_ERR_INPUT || (status == LS_OK && ls_same_file(found, file_of(site)))))
        status = find_beside_child(pool, written, file_of(site), &found);
    LS_CHECK(status);

    struct stat info;
    char absolute[PATH_MAX];
    if (stat(found, &info) != 0 || !S_ISREG(info.st_mode) || !realpath(found, absolute))
        return ls_fail(LS_ERR_INPUT, "%s is no regular file", found);
    *path = ls_pool_format(pool, "%s", absolute);
    return *path ? LS_OK : LS_ERR_MEMORY;
}

static const ls_parent *newest_of(const ls_parents *parents, const char *path) {
    const ls_parent *parent = parents->first;
    while (parent && strcmp(parent->path, path) != 0)
        parent = parent->next;
    return parent;
}

const ls_model *ls_parents_find(const ls_parents *parents, const char *path) {
    const ls_parent *parent = newest_of(parents, path);
    return parent ? parent->model : NULL;
}

static bool has_wanted_head(const ls_origin *origin, ls_opening how) {
    if (how.head) return origin->head_count && strcmp(origin->heads[origin->head], how.head) == 0;
    return how.takes_any_head || origin->head == origin->default_head;
}

static ls_status open_parent(ls_parents *parents, const ls_node *site, const char *written, ls_opening how,
                             ls_saved_model *out) {
    how.lineage = parents->lineage;
    if (how.lineage.generation > LS_MAX_ANCESTORS)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d checkpoints were fine-tuned one from another",
                       LS_MAX_ANCESTORS);

    const ls_status found =
        find_parent(&parents->pool, site, written, how.lineage.generation > 0, &out->path);
    if (found == LS_ERR_INPUT && parents->heir) {
        out->path = written;
        out->spec = ls_model_get_spec(parents->heir);
        out->history = ls_model_history(parents->heir);
        return LS_OK;
    }
    LS_CHECK(found);

    const ls_parent *known = newest_of(parents, out->path);
    if (!known || !has_wanted_head(&known->origin, how)) {
        ls_parent *parent;
        LS_CHECK(LS_POOL_ALLOC(&parents->pool, parent, 1));
        how.origin = &parent->origin;
        LS_CHECK(parents->open(out->path, how, &parent->model));
        parent->path = out->path;
        parent->next = parents->first;
        known = parents->first = parent;
    }

    out->spec = ls_model_get_spec(known->model);
    out->history = ls_model_history(known->model);
    return LS_OK;
}

static ls_status open_any_head(void *parents, const ls_node *site, const char *written, ls_saved_model *out) {
    return open_parent(parents, site, written, (ls_opening){.takes_any_head = true}, out);
}

static ls_status open_head(void *parents, const ls_node *site, const char *written, const char *head,
                           ls_saved_model *out) {
    return open_parent(parents, site, written, (ls_opening){.head = head}, out);
}

ls_model_opener ls_parents_opener_with(ls_parents *parents, ls_open_function open) {
    parents->open = open;
    return (ls_model_opener){open_any_head, open_head, parents};
}

void ls_parents_release(ls_parents *parents) {
    for (const ls_parent *parent = parents->first; parent; parent = parent->next)
        ls_model_destroy(parent->model);
    ls_pool_release(&parents->pool);
    *parents = (ls_parents){0};
}
