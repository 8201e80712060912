/* ModelCheckpoint's templates for file names, such as "{epoch:03d}-{val0_epoch/loss:.2f}". */
#ifndef LS_ENGINE_TRAINER_FILENAME_H
#define LS_ENGINE_TRAINER_FILENAME_H

#include "base/text.h"
#include "lockstep/trainer.h"

/* Appends the name for this moment. As in Lightning, a value that is not there counts as 0. A template that
 * is not understood is LS_ERR_INPUT, whatever the values. */
ls_status ls_format_filename(const char *pattern, bool inserts_names, const ls_progress *progress,
                             ls_text *name);

#endif
