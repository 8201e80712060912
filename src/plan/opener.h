/* How a plan learns about a saved model that its config names. The plan itself opens no model file. */
#ifndef LS_PLAN_OPENER_H
#define LS_PLAN_OPENER_H

#include "config/tree.h"
#include "potential/file/history.h"

/* All of it belongs to the opener. */
typedef struct {
    const char *path; /* absolute */
    const ls_model_spec *spec;
    const ls_history *history;
} ls_saved_model;

typedef struct {
    /* Finds the file that `site` names as `written`. Any of its heads will do, since they share their
     * types and their cutoff. */
    ls_status (*open_model)(void *context, const ls_node *site, const char *written, ls_saved_model *out);
    /* The same for one head, or with NULL for the file's default. */
    ls_status (*open_head)(void *context, const ls_node *site, const char *written, const char *head,
                           ls_saved_model *out);
    void *context;
} ls_model_opener;

#endif
