/* The folders of the config's loggers: SAVE_DIR/NAME/version_N, as in Lightning. */
#ifndef LS_RUN_FOLDER_LOGGERS_H
#define LS_RUN_FOLDER_LOGGERS_H

#include "plan/plan.h"
#include "run/folder/outputs.h"

/* Both are for the first rank. */

/* Changes nothing. Another run's CSV log is LS_ERR_INPUT unless `fresh` is set. Another program's log
 * always is. */
ls_status ls_check_loggers(const ls_plan *plan, const ls_outputs *outputs, bool fresh);

/* Makes the folders, or finds those of an earlier launch, and adds the loggers. */
ls_status ls_add_loggers(const ls_plan *plan, ls_outputs *outputs, ls_trainer *trainer);

#endif
