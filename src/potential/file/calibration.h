/* A committee's calibration as JSON. docs/model-file.md has the format. */
#ifndef LS_POTENTIAL_FILE_CALIBRATION_H
#define LS_POTENTIAL_FILE_CALIBRATION_H

#include "base/status.h"
#include "potential/prediction.h"

/* The text is for free(). */
ls_status ls_calibration_write(ls_calibration calibration, char **text);

/* A NULL text changes nothing. */
ls_status ls_calibration_read(const char *text, ls_calibration *calibration);

#endif
