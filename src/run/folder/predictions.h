/* The files of a TestTimeXYZFileWriter: OUT_datasetK.xyz for each test set. */
#ifndef LS_RUN_FOLDER_PREDICTIONS_H
#define LS_RUN_FOLDER_PREDICTIONS_H

#include "run/state.h"

/* These three are for the first rank, before training. */

/* Changes nothing. It is LS_ERR_INPUT if a file cannot be written, is among the run's data, or holds
 * anything but predictions. Another run's file is refused too, unless this run is `fresh`. */
ls_status ls_check_prediction_files(ls_run *run);

/* Creates their folder, and lists them among the run's outputs. */
ls_status ls_claim_prediction_files(ls_run *run);
bool ls_has_prediction_files(ls_run *run);

/* Collective, after the test stage. */
ls_status ls_write_prediction_files(ls_run *run);

#endif
