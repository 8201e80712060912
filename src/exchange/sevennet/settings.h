/* What the `config` of a checkpoint of sevenn's says of its model. */
#ifndef LS_EXCHANGE_SEVENNET_SETTINGS_H
#define LS_EXCHANGE_SEVENNET_SETTINGS_H

#include "exchange/importer.h"

typedef struct {
    ls_model_spec spec; /* without the neighbour count, the scales and the shifts, which are tensors */

    size_t modes, mode; /* 0 of them in a plain model */
    bool embeds_mode;
    bool has_sorted_paths;                /* the radial networks' outputs go by the irrep that they make */
    bool connects_by_type[LS_MAX_LAYERS]; /* by layer */
} ls_sevennet_settings;

/* `settings` starts zeroed. This also chooses the mode, and names the file's format. */
ls_status ls_sevennet_read_settings(ls_import *import, ls_sevennet_settings *settings);

#endif
