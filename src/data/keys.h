/* The names under which a file holds its labels. */
#ifndef LS_DATA_KEYS_H
#define LS_DATA_KEYS_H

#include "base/memory.h"

/* NULL takes the usual spellings, and "" leaves the label unread. Naming only one of the stress and the
 * virial leaves the other unread. */
typedef struct {
    const char *energy, *forces, *stress, *virial;
} ls_label_keys;

/* Sets the keys that "energy=K,forces=K,stress=K,virial=K", or any part of it, names, and leaves the others.
 * The names live in `pool`. */
ls_status ls_label_keys_parse(const char *text, ls_pool *pool, ls_label_keys *keys);

#endif
