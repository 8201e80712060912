/* TensorBoard's event files: protocol buffers in TFRecord frames. */
#ifndef LS_ENGINE_TRAINER_LOGS_EVENTS_H
#define LS_ENGINE_TRAINER_LOGS_EVENTS_H

#include "base/memory.h"
#include "base/text.h"

/* A new file's path, which TensorBoard knows by its name. NULL with the error recorded. */
const char *ls_events_path(ls_pool *pool, const char *folder);

/* A file starts with this. */
void ls_events_append_version(ls_text *file);

/* Says that a run has started again, and that what it logged from `step` on is void. */
void ls_events_append_restart(ls_text *file, size_t step);

/* The format keeps float32. */
void ls_events_append_scalar(ls_text *file, const char *tag, size_t step, double value);

#endif
