/* The buffers of NequIP's layers, as nequip's files have them. */
#ifndef LS_POTENTIAL_NEQUIP_BUFFERS_H
#define LS_POTENTIAL_NEQUIP_BUFFERS_H

#include "potential/networks/buffer_list.h"

ls_status ls_nequip_list_buffers(ls_buffer_list *l, const void *shapes);

#endif
