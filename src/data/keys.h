/* The names under which a file holds its labels, and an npz file its geometry. */
#ifndef LS_DATA_KEYS_H
#define LS_DATA_KEYS_H

#include "base/memory.h"

typedef enum {
    LS_KEY_ENERGY,
    LS_KEY_FORCES,
    LS_KEY_STRESS,
    LS_KEY_VIRIAL,
    LS_LABEL_KEY_COUNT,
    LS_KEY_POSITIONS = LS_LABEL_KEY_COUNT,
    LS_KEY_NUMBERS,
    LS_KEY_CELL,
    LS_KEY_PBC,
    LS_KEY_COUNT,
} ls_key_kind;

extern const char *const ls_key_names[LS_KEY_COUNT];

#define LS_HOW_TO_CHOOSE "choose with --keys or key_mapping"

/* NULL takes the usual spellings, and "" leaves the label unread. Naming only one of the stress and the
 * virial leaves the other unread. */
typedef union {
    const char *of[LS_KEY_COUNT];
    struct {
        const char *energy, *forces, *stress, *virial, *positions, *numbers, *cell, *pbc;
    };
} ls_label_keys;

/* Sets the keys that "energy=K,forces=K,stress=K,virial=K,pos=K,Z=K,cell=K,pbc=K", or any part of it, names,
 * and leaves the others. The names live in `pool`. */
ls_status ls_label_keys_parse(const char *text, ls_pool *pool, ls_label_keys *keys);

#endif
