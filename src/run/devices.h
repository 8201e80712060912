/* The devices of a job's ranks. Each rank chooses for itself, and no result depends on the choice. */
#ifndef LS_RUN_DEVICES_H
#define LS_RUN_DEVICES_H

#include "base/device/choose.h"
#include "lockstep/world.h"
#include "plan/plan.h"

/* What one rank has taken. */
typedef struct {
    ls_driver driver;
    uint64_t numbers; /* a bit for each device */
    char title[160];  /* of the first, or "cpu" */
    char notice[sizeof(ls_devices){0}.notice];
} ls_rank_devices;

typedef struct {
    ls_devices mine;
    ls_rank_devices *ranks; /* [world size] */
} ls_job_devices;

/* Collective. `flag` is the value of --device, and `plan` that of a run; each may be NULL. Release the
 * devices even if this fails. */
ls_status ls_take_devices(ls_world *world, const char *flag, const ls_plan *plan, ls_job_devices *devices);

void ls_release_devices(ls_job_devices *devices);

/* Such as "cpu", or "cuda:0 NVIDIA H100 on rank 0; devices on 4 of the 5 ranks". */
void ls_describe_devices(const ls_world *world, const ls_job_devices *devices, ls_text *text);

#endif
