/* The usual names of labels, and how plain each is. */
#ifndef LS_DATA_SPELLINGS_H
#define LS_DATA_SPELLINGS_H

#include "data/keys.h"
#include "data/span.h"

/* Of two names in a frame, the one that comes first here is taken. */
typedef enum {
    LS_SPELT_PLAINLY,     /* energy */
    LS_SPELT_LOOSELY,     /* Energy, force */
    LS_SPELT_WITH_TAG,    /* REF_energy, energy_dft */
    LS_SPELT_AS_STAND_IN, /* free_energy */
    LS_SPELT_OTHERWISE,
} ls_plainness;

typedef struct {
    ls_plainness plainness;
    const char *family; /* the same pointer for names that stand for the same set of labels */
} ls_spelling;

ls_spelling ls_spelling_of(ls_key_kind key, ls_span name);

#endif
