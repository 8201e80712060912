/* The saved models that a config names. Each is opened once, however often the config is read. */
#ifndef LS_IMPORT_PARENTS_H
#define LS_IMPORT_PARENTS_H

#include "exchange/importer.h"
#include "plan/opener.h"

enum { LS_MAX_ANCESTORS = 16 };

typedef ls_status (*ls_open_function)(const char *path, ls_opening how, ls_model **out);

/* A zeroed one is empty, and so is one that has been released. */
typedef struct {
    ls_lineage lineage;
    ls_open_function open;
    /* If not NULL, the model that the run trained. It stands in for a parent that is gone, since it has
     * the parent's architecture, and its record of frames leads to the same split. */
    const ls_model *heir;
    ls_pool pool;
    struct ls_parent *first;
} ls_parents;

/* A relative path is tried from the working directory, and then from the folder of the file that names it. */
ls_model_opener ls_parents_opener_with(ls_parents *parents, ls_open_function open);

/* The model for which the opener last gave `path`, or NULL. */
const ls_model *ls_parents_find(const ls_parents *parents, const char *path);

void ls_parents_release(ls_parents *parents);

/* Refuses a name that nequip would fetch. */
ls_status ls_refuse_download(const char *written);

#endif
