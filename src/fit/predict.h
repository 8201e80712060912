/* A model's predictions for some frames, as an extended XYZ file. */
#ifndef LS_FIT_PREDICT_H
#define LS_FIT_PREDICT_H

#include <stdio.h>

#include "data/dataset.h"
#include "fit/device/feeders.h"
#include "lockstep/world.h"
#include "potential/model.h"

/* Collective. All ranks predict, on their feeders if they have any, with the working weights that were
 * last prepared. The first rank writes each frame once to `stream`, in the order of its file, and leaves
 * the stream's errors for the caller to find.
 * The data set must have been read with its text. `show`, unless it is NULL, is told of the progress. */
ls_status ls_write_predictions(ls_world *world, const ls_model *model, const ls_feeders *feeders,
                               const ls_subset *frames, FILE *stream,
                               void (*show)(size_t done, size_t total));

#endif
