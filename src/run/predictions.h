/* The files of a TestTimeXYZFileWriter: OUT_datasetK.xyz for each test set. */
#ifndef LS_RUN_PREDICTIONS_H
#define LS_RUN_PREDICTIONS_H

#include "run/run.h"

/* Local, before training. Creates their folder. LS_ERR_INPUT if one cannot be written, is a data file of the
 * run, or is there already and the run is not `fresh`. */
ls_status ls_check_prediction_files(ls_run *run);

/* Collective, after the test stage. */
ls_status ls_write_prediction_files(ls_run *run);

#endif
