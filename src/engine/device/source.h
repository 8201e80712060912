/* The text of the engine's kernels, which is the same for every model. */
#ifndef LS_ENGINE_DEVICE_SOURCE_H
#define LS_ENGINE_DEVICE_SOURCE_H

#include "base/text.h"

void ls_engine_kernel_source(ls_text *source);

#endif
