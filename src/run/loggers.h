/* The folders of the config's loggers: SAVE_DIR/NAME/version_N, as in Lightning. */
#ifndef LS_RUN_LOGGERS_H
#define LS_RUN_LOGGERS_H

#include "run/plan.h"

/* On the first rank. Makes the folders and adds the loggers. A CSV log that is there already stays, and is
 * LS_ERR_INPUT, unless `fresh`. */
ls_status ls_add_loggers(const ls_plan *plan, const char *run_folder, bool fresh, ls_trainer *trainer);

#endif
