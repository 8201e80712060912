#include "import/importers.h"

#include <stdio.h>

#include "base/c_locale.h"
#include "exchange/mace/read.h"
#include "exchange/nequip_file.h"
#include "exchange/sevennet/read.h"
#include "import/parents.h"
#include "plan/sections.h"
#include "potential/file/model_file.h"

/* A checkpoint holds its config's `model`, which is read like any other, and may name a parent in turn. */
static ls_status read_builder(ls_nequip_file *file, size_t generation) {
    ls_plan *plan;
    LS_CHECK(LS_POOL_ALLOC(&file->tree.pool, plan, 1));
    ls_parents ancestors = {.lineage = {generation + 1, file->release}};
    ls_reader reader = {.pool = &file->tree.pool,
                        .opener = ls_parents_opener_with(&ancestors, ls_open_model_file),
                        .has_weights = true};

    ls_read_model(&reader, file->builder, plan);
    file->spec = plan->model;
    ls_parents_release(&ancestors);
    return ls_reader_status(&reader);
}

static bool is_of_nequip(const ls_torch_file *file) {
    return file->is_package || ls_pickled_get(file->root, "hyper_parameters");
}

static ls_status read_nequip(ls_import *import, ls_model **out) {
    ls_nequip_file *file;
    LS_CHECK(ls_refuse_head(import->how.head));
    LS_CHECK(LS_ALLOC(file, 1));

    ls_status status;
    LS_TRY(ls_nequip_file_read(import, file));
    if (file->builder) LS_TRY(read_builder(file, import->how.lineage.generation));
    LS_TRY(ls_nequip_file_model(file, import->how.spec, out));
    snprintf(import->origin.format, sizeof import->origin.format, "a %s of nequip %.32s",
             import->torch.is_package ? "package" : "checkpoint",
             ls_node_child(file->versions, "nequip")->text);
done:
    ls_nequip_file_release(file);
    free(file);
    return status;
}

static const ls_importer importers[] = {
    {is_of_nequip, read_nequip},
    {ls_is_of_sevennet, ls_read_sevennet},
    {ls_is_of_mace, ls_read_mace},
};

static ls_status read_by_content(ls_import *import, ls_model **out) {
    for (size_t i = 0; i < LS_COUNT(importers); i++)
        if (importers[i].claims(&import->torch)) return importers[i].read(import, out);
    return ls_fail(LS_ERR_INPUT,
                   "this file of torch's is no checkpoint of nequip-train or SevenNet, and no whole model of "
                   "MACE. Bare weights do not say what network they are of: of MACE, give the .model file. "
                   "A best_model.pth of nequip 0.6 or earlier cannot be read, as its network differs from "
                   "today's");
}

/* Published weights keep their licence, so a model records where they came from. A model from nequip
 * records nothing, because one of ours that is exported and imported again must be the same file. */
static void record_origin(const ls_origin *origin, ls_model *model) {
    char text[LS_ORIGIN_CAPACITY];
    const bool had_choice = origin->head_count > 1;
    snprintf(text, sizeof text, "%s%s%s", origin->format, had_choice ? ", with the head " : "",
             had_choice ? origin->heads[origin->head] : "");
    ls_history_set_origin(ls_model_edit_history(model), text);
}

ls_status ls_import_model(const char *path, ls_opening how, ls_model **out) {
    *out = NULL;
    LS_CHECK(ls_refuse_download(path));

    const locale_t hosts = ls_use_c_locale(); /* nequip's files have numbers as text */
    ls_pool pool = {0};
    ls_import import = {.path = path, .how = how};
    ls_status status = ls_torch_read(&pool, path, &import.torch);
    if (status == LS_OK) status = read_by_content(&import, out);
    if (status == LS_OK && !is_of_nequip(&import.torch)) record_origin(&import.origin, *out);
    ls_pool_release(&pool);
    uselocale(hosts);

    if (status != LS_OK) return ls_fail_within(status, "%s", path);
    if (how.origin) *how.origin = import.origin;
    return LS_OK;
}

ls_status ls_take_as_own(const char *path, ls_opening how, const char *format) {
    if (ls_refuse_head(how.head) != LS_OK) return ls_fail_within(LS_ERR_INPUT, "%s", path);
    if (!how.origin) return LS_OK;
    *how.origin = (ls_origin){0};
    snprintf(how.origin->format, sizeof how.origin->format, "%s", format);
    return LS_OK;
}

ls_status ls_open_model_file(const char *path, ls_opening how, ls_model **out) {
    *out = NULL;
    if (ls_is_torch_file(path)) return ls_import_model(path, how, out);
    LS_CHECK(ls_take_as_own(path, how, "a model file of Lockstep"));
    return how.spec ? ls_model_create_from(how.spec, path, out) : ls_model_load(path, out);
}
