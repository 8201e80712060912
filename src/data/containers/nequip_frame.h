/* A frame as nequip pickles it: a dictionary of PyTorch's tensors. Nothing in it is run. */
#ifndef LS_DATA_CONTAINERS_NEQUIP_FRAME_H
#define LS_DATA_CONTAINERS_NEQUIP_FRAME_H

#include "data/containers/keyed.h"

ls_status ls_nequip_put_frame(ls_keyed *keyed, ls_span pickle);

#endif
