/* Writes what torch.load reads. */
#ifndef LS_EXCHANGE_TORCH_WRITE_H
#define LS_EXCHANGE_TORCH_WRITE_H

#include <jansson.h>

#include "base/safetensors.h"

/* A dict with the entries of `plain`, and with `tensors` as its state_dict. It is written atomically, and
 * loads under weights_only=True. Tensors are float32, float64 or int64. */
ls_status ls_torch_write(const char *path, json_t *plain, const ls_named_array *tensors, size_t count);

#endif
