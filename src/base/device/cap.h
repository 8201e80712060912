/* The user's limit on what frames may take of a device's memory. */
#ifndef LS_BASE_DEVICE_CAP_H
#define LS_BASE_DEVICE_CAP_H

#include <stddef.h>

#include "base/status.h"

/* LS_DEVICE_MEMORY_MB in bytes, or SIZE_MAX if it is not set. */
ls_status ls_device_memory_cap(size_t *bytes);

#endif
