/* The last matrix of a radial network of sevenn's, which has a run of columns for each path. */
#ifndef LS_EXCHANGE_SEVENNET_PATHS_H
#define LS_EXCHANGE_SEVENNET_PATHS_H

#include "exchange/sevennet/settings.h"
#include "exchange/sevennet/state.h"

/* Takes that matrix of a layer, times `factor`, in float64. It comes with our order of paths and our
 * signs, and without the paths to irreps that the layer does not put out. */
ls_status ls_sevennet_take_paths(ls_sevennet_state *state, const ls_sevennet_settings *settings, size_t layer,
                                 double factor, ls_named_array *out);

#endif
