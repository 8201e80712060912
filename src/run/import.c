#include "run/import.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "exchange/nequip_file.h"
#include "plan/sections.h"
#include "potential/file/model_file.h"
#include "run/folder/folder.h"
#include "run/sets.h"
#include "run/weights_file.h"

/* A checkpoint holds its config's `model`, which is read like any other. Faults name the file already. */
static ls_status read_builder(ls_nequip_file *file, size_t generation) {
    ls_plan *plan;
    LS_CHECK(LS_POOL_ALLOC(&file->tree.pool, plan, 1));
    plan->lineage = (ls_lineage){generation + 1, file->release};
    ls_reader reader = {.pool = &file->tree.pool};
    ls_read_model(&reader, file->builder, plan);
    file->spec = plan->model;
    return ls_reader_status(&reader);
}

static ls_status import(const char *path, ls_lineage lineage, const ls_model_spec *spec, ls_model **out) {
    *out = NULL;
    ls_nequip_file *file;
    LS_CHECK(LS_ALLOC(file, 1));
    ls_status status = ls_nequip_file_read(path, lineage.release, file);
    if (status == LS_OK && file->builder) status = read_builder(file, lineage.generation);
    if (status == LS_OK) status = ls_nequip_file_model(file, spec, out);
    const bool names_file = ls_starts_with(ls_last_error(), path) && ls_last_error()[strlen(path)] == ':';
    if (status != LS_OK && !names_file) ls_prefix_error("%s", path);
    ls_nequip_file_release(file);
    free(file);
    return status;
}

static ls_status refuse_download(const char *written) {
    if (ls_starts_with(written, "nequip.net:"))
        return ls_fail(LS_ERR_INPUT, "nothing is downloaded: fetch the package of %s, and give its path",
                       written);
    return LS_OK;
}

ls_status ls_import_model(const char *path, const ls_model_spec *spec, ls_model **out) {
    *out = NULL;
    LS_CHECK(refuse_download(path));
    return import(path, (ls_lineage){0}, spec, out);
}

static const char *file_of(const ls_node *node) {
    while (node->parent)
        node = node->parent;
    return node->place.source;
}

/* A checkpoint's path to its parent is often one on another machine. */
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
    LS_CHECK(refuse_download(written));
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

ls_status ls_read_parent(ls_pool *pool, const ls_node *site, const char *written, ls_lineage lineage,
                         const char **path, ls_model_spec *spec) {
    if (lineage.generation > LS_MAX_ANCESTORS)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d checkpoints were fine-tuned one from another",
                       LS_MAX_ANCESTORS);
    LS_CHECK(find_parent(pool, site, written, lineage.generation > 0, path));
    ls_model *model;
    /* A run opens its parent several times. It speaks when the weights are taken. */
    if (!lineage.generation) ls_log_mute(true);
    const ls_status status =
        ls_is_torch_file(*path) ? import(*path, lineage, NULL, &model) : ls_open_model(*path, NULL, &model);
    if (!lineage.generation) ls_log_mute(false);
    if (status == LS_OK) *spec = *ls_model_get_spec(model);
    ls_model_destroy(model);
    return status;
}

ls_status ls_create_tuned_model(const ls_plan *plan, ls_model **out) {
    ls_model *parent;
    LS_CHECK(ls_open_model(plan->parent, NULL, &parent));
    const char *before = ls_model_get_spec(parent)->energy_unit, *now = plan->model.energy_unit;
    if (strcmp(before, now) != 0)
        ls_log(LS_LOG_WARNING, "%s has energies in %s, and this run in %s; nothing is converted",
               plan->parent, before, now);
    const ls_status status = ls_model_create_like(&plan->model, parent, out);
    ls_model_destroy(parent);
    return status;
}

static ls_status make_type_names(ls_tree *tree, ls_place place, const ls_model_spec *spec, ls_node **out) {
    LS_CHECK(ls_node_create(tree, LS_NODE_LIST, place, out));
    for (size_t type = 0; type < spec->type_count; type++) {
        ls_node *name;
        LS_CHECK(
            ls_node_scalar(tree, place, spec->type_names[type], strlen(spec->type_names[type]), true, &name));
        LS_CHECK(ls_node_append(*out, NULL, name));
    }
    return LS_OK;
}

ls_status ls_saved_model_value(ls_tree *tree, const ls_node *site, const char *written, ls_saved_value value,
                               ls_node **out) {
    ls_model_spec *spec;
    const char *path;
    LS_CHECK(LS_ALLOC(spec, 1));
    ls_status status =
        ls_blame(site, ls_read_parent(&tree->pool, site, written, (ls_lineage){0}, &path, spec));
    if (status == LS_OK)
        status = value == LS_SAVED_TYPE_NAMES ? make_type_names(tree, site->place, spec, out)
                                              : ls_node_number(tree, site->place, spec->r_max, out);
    free(spec);
    return status;
}
