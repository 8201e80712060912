/* Finding a calculation that has been saved twice, as in OUTCAR and vasprun.xml. The copies have the same
 * cell, atoms and labels to the digits that programs print, but not the same hash. */
#ifndef LS_DATA_COPIES_H
#define LS_DATA_COPIES_H

#include "data/sample.h"

typedef struct {
    size_t count;
    void *context;
    ls_sample (*sample)(void *context, size_t index);
    bool (*matters)(void *context, size_t a, size_t b); /* whether those two are worth comparing */
    void (*found)(void *context, size_t a, size_t b);
} ls_copy_search;

/* Calls `found` for each pair of copies, at the cost of two sorts. Among very many equal frames, each is
 * compared only with those nearest in index. A frame with neither an energy nor forces is no calculation,
 * and has no copy. */
ls_status ls_find_copies(const ls_copy_search *search);

#endif
