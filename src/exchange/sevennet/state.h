/* The `model_state_dict` of a checkpoint of sevenn's, from which each tensor is taken once. */
#ifndef LS_EXCHANGE_SEVENNET_STATE_H
#define LS_EXCHANGE_SEVENNET_STATE_H

#include "exchange/torch/read.h"

typedef struct {
    ls_torch_file *file;
    const ls_pickled *dict;
    const char **names; /* as today's sevenn spells them */
    bool *is_taken;
} ls_sevennet_state;

ls_status ls_sevennet_state_open(ls_torch_file *file, ls_sevennet_state *state);

bool ls_sevennet_has(const ls_sevennet_state *state, const char *name);

/* The tensor must be there, with `count` values. It comes with one axis, and a name that lasts. */
ls_status ls_sevennet_take(ls_sevennet_state *state, const char *name, size_t count, ls_named_array *out);

/* The same for one that may have any count. */
ls_status ls_sevennet_take_any(ls_sevennet_state *state, const char *name, ls_named_array *out);

/* Refuses a tensor that was not taken, unless it is one that no result depends on. */
ls_status ls_sevennet_state_close(const ls_sevennet_state *state);

#endif
