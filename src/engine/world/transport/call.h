/* Every collective opens by pooling what each rank thinks it is doing. Ranks that disagree therefore all
 * learn of it before any data moves, and their streams stay in step. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_CALL_H
#define LS_ENGINE_WORLD_TRANSPORT_CALL_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    uint64_t rank;
    char text[112]; /* such as "a broadcast of 8 bytes from rank 0" */
} ls_call;

typedef struct {
    ls_call first;     /* the lowest rank's */
    ls_call differing; /* that of the lowest rank whose text is another; its rank is 0 if there is none */
    uint64_t balance;  /* checks lists too long for the text: the ranks' values add up to 0 if they agree */
} ls_calls;

/* An ls_fold. */
void ls_calls_pool(void *restrict into, const void *restrict arrived, size_t size);

/* LS_ERR_ARG unless all ranks agreed. */
ls_status ls_calls_check(const ls_calls *calls, uint64_t number);

/* What `size` bytes between these two places add to a balance at one end, and take from it at the other. */
uint64_t ls_call_weight(size_t from, size_t to, size_t size);

#endif
