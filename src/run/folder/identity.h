/* The name of a run's folder when the user gives none. */
#ifndef LS_RUN_FOLDER_IDENTITY_H
#define LS_RUN_FOLDER_IDENTITY_H

#include "plan/plan.h"

/* runs/NAME-HASH, in `pool`. The hash covers every value of the plan's config that is not incidental, in
 * any order of keys, with the label keys, the salt and the contents of `init_path`, which may be NULL. */
ls_status ls_default_folder(ls_pool *pool, const ls_plan *plan, const char *config_path,
                            const char *init_path, uint64_t salt, const char **folder);

#endif
