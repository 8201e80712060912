/* What a schedule remembers. The engine keeps it, so that it is in every checkpoint. */
#ifndef LS_ENGINE_OPTIM_SCHEDULE_H
#define LS_ENGINE_OPTIM_SCHEDULE_H

#include "lockstep/schedule.h"

enum { LS_SCHEDULE_COUNTS = 3 };

/* All but `steps` are the plateau's. */
typedef struct {
    union {
        struct {
            size_t steps, bad_steps, cooldown_left;
        };
        size_t counts[LS_SCHEDULE_COUNTS];
    };
    double best;
} ls_schedule_state;

/* Zeroed state that lasts as long as the engine. */
ls_status ls_engine_keep_schedule(ls_engine *engine, size_t optimizer, ls_schedule_state **state);

#endif
