/* Lists of jobs, and their launches. Jobs are added in an order in which they could run one by one. Those
 * that do not depend on each other, and that one kernel serves, then share a launch. */
#ifndef LS_POTENTIAL_DEVICE_SCHEDULE_H
#define LS_POTENTIAL_DEVICE_SCHEDULE_H

#include "potential/device/arena.h"
#include "potential/device/source.h"

/* Some columns of an array, as a job's operand. A zeroed one is absent. */
typedef struct {
    ls_job_operand operand;
    ls_address array;
    size_t first, end; /* an end of 0 stands for all */
} ls_job_view;

static inline ls_job_view ls_whole_view(ls_address array, size_t row_stride) {
    return (ls_job_view){{array, .row_stride = (int32_t)row_stride}, .array = array};
}

/* A job to be added. Its operands come from the views. */
typedef struct {
    ls_job job;
    size_t items; /* for each row */
    ls_job_view out[LS_JOB_OUTPUTS], in[LS_JOB_INPUTS];
} ls_job_draft;

/* The launches up to `end`, from where the part before ended. */
typedef struct {
    size_t end;
    ls_recording *recording;
} ls_schedule_part;

/* Adding cannot fail: a failure is kept, and ls_schedule_finish() reports it. A zeroed one is empty. */
typedef struct {
    ls_status status;
    struct ls_pending_job *pending;
    size_t pending_count, pending_capacity;

    char *bytes; /* the graph, the shapes, and the jobs of finished parts, as the device will have them */
    size_t byte_count, byte_capacity;
    struct ls_launch *launches;
    size_t launch_count, launch_capacity;

    ls_buffer *buffer;
    ls_schedule_part *parts;
    size_t part_count, part_capacity;
} ls_schedule;

/* Empties it, but keeps its memory. */
void ls_schedule_restart(ls_schedule *schedule, const ls_wave_graph *graph);
void ls_schedule_release(ls_schedule *schedule);

/* Copies a shape into the jobs' buffer. */
ls_address ls_schedule_keep(ls_schedule *schedule, const void *shape, size_t bytes);

/* So many rows, whatever the wave. */
ls_job_rows ls_fixed_rows(ls_schedule *schedule, size_t count);

void ls_schedule_add(ls_schedule *schedule, const ls_job_rows *rows, const ls_job_draft *draft);

/* The jobs so far run before all that follow, which may therefore use the same memory for other arrays. */
void ls_schedule_fence(ls_schedule *schedule);

/* The jobs since the last such call become a part, which is run as a whole. */
void ls_schedule_end_part(ls_schedule *schedule);

/* Uploads it, and records each part. buffers[k] is the one that has the number k + 1. */
ls_status ls_schedule_finish(ls_schedule *schedule, ls_device *device, ls_kernel *const *kernels,
                             const ls_buffer *const buffers[LS_ENGINE_BUFFER]);

static inline bool ls_schedule_is_recorded(const ls_schedule *schedule) {
    return schedule->part_count && schedule->parts[schedule->part_count - 1].recording;
}

static inline void ls_schedule_run(const ls_schedule *schedule, size_t part) {
    ls_recording_replay(schedule->parts[part].recording);
}

#endif
