/* A poll lets ranks that evaluate at their own pace learn soon that one of them must stop. The answer to
 * each round is read in the next, so no rank waits for one that is less than a round behind. */
#ifndef LS_ENGINE_TRAINER_POLL_H
#define LS_ENGINE_TRAINER_POLL_H

#include "engine/world/world.h"

/* Set `world` in a zeroed one. */
typedef struct {
    ls_world *world;
    ls_request *request;
    bool is_open;
    int8_t votes[2];
} ls_poll;

/* Collective. Sets *goes_on, to the same on all ranks. It is false if in the round before no rank was
 * busy, or any rank had failed or had a signal. Nothing is then left open. */
ls_status ls_poll_round(ls_poll *poll, bool is_busy, bool has_failed, bool *goes_on);

/* Ends a poll whose rounds all ranks count alike, before it has said to stop. */
ls_status ls_poll_close(ls_poll *poll);

#endif
