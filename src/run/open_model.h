/* Opens a model from a file of any kind, ours or another program's. Everything here is local. */
#ifndef LS_RUN_OPEN_MODEL_H
#define LS_RUN_OPEN_MODEL_H

#include "plan/plan.h"
#include "potential/model.h"

enum { LS_MAX_ANCESTORS = 16 };

/* As ls_model_create_from(), or with no `spec` as ls_model_load(). The file may also be a checkpoint, which
 * gives the averaged weights of its own step, or a checkpoint or package of nequip's. */
ls_status ls_open_model(const char *path, const ls_model_spec *spec, ls_model **out);

/* The same for a file that must be another program's. */
ls_status ls_import_model(const char *path, const ls_model_spec *spec, ls_model **out);

/* Where a model stands among checkpoints that were fine-tuned one from another. A config's own has zeros. */
typedef struct {
    size_t generation;
    unsigned release; /* of the nequip that made its child */
} ls_lineage;

/* The saved models that a config names. Each is opened once, however often the config is read.
 * A zeroed one is empty, and so is one that has been released. */
typedef struct {
    ls_lineage lineage;
    ls_pool pool;
    struct ls_parent *first;
} ls_parents;

/* A relative path is tried from the working directory, and then from the folder of the file that names it. */
ls_model_opener ls_parents_opener(ls_parents *parents);

/* The model for which the opener gave `path`, or NULL. */
const ls_model *ls_parents_find(const ls_parents *parents, const char *path);

void ls_parents_release(ls_parents *parents);

#endif
