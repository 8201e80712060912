/* Models from nequip's files, and fine-tuning from those or from ours. */
#ifndef LS_RUN_IMPORT_H
#define LS_RUN_IMPORT_H

#include "config/config.h"
#include "plan/plan.h"
#include "potential/model.h"

enum { LS_MAX_ANCESTORS = 16 };

/* As ls_model_create_from(), or with no `spec` as ls_model_load(), for nequip's checkpoint or package. */
ls_status ls_import_model(const char *path, const ls_model_spec *spec, ls_model **out);

/* The spec of the model in a file of any kind, which `site` names as `written`. *path is absolute, and lives
 * in `pool`. A relative one is tried from the working directory, and then from the folder of the site's file.
 */
ls_status ls_read_parent(ls_pool *pool, const ls_node *site, const char *written, ls_lineage lineage,
                         const char **path, ls_model_spec *spec);

/* The plan's model, with the weights of its parent. */
ls_status ls_create_tuned_model(const ls_plan *plan, ls_model **out);

/* For ls_late_values. */
ls_status ls_saved_model_value(ls_tree *tree, const ls_node *site, const char *written, ls_saved_value value,
                               ls_node **out);

#endif
