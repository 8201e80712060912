/* The ranks of a job and their threads.
 *
 * Every rank must make a call marked "collective", in the same order, from the thread that made the world. */
#ifndef LOCKSTEP_WORLD_H
#define LOCKSTEP_WORLD_H

#include <stddef.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_world ls_world;

/** Like every options struct, this starts from its _DEFAULTS macro, which sets `size`.
 *  Later releases add fields at the end only. */
typedef struct {
    size_t size;
    /** Threads of this rank. 0 takes OMP_NUM_THREADS, else SLURM_CPUS_PER_TASK, else its share of the cores.
     */
    size_t threads;
} ls_world_options;

#define LS_WORLD_DEFAULTS                                                                                    \
    { sizeof(ls_world_options), 0 }

/** Collective. Joins the MPI job that launched this process, or that the host program has initialised.
 *  A lone process is a world of one and never starts MPI. LS_BACKEND=local|mpi overrides that choice.
 *  It is LS_ERR_INPUT if the launcher announces more ranks than joined. `options` may be NULL.
 *
 *  Ranks but the first stop logging. On failure *out is NULL. MPI that we started is finalised at exit. */
LS_API ls_status ls_world_create(const ls_world_options *options, ls_world **out);

/** Collective. Accepts NULL. */
LS_API void ls_world_destroy(ls_world *world);

LS_API size_t ls_world_rank(const ls_world *world);
LS_API size_t ls_world_size(const ls_world *world);
LS_API size_t ls_world_threads(const ls_world *world);

/** The rank that the launcher's environment gives this process, or 0. It needs no world, so it can choose
 *  who prints an error from before or during ls_world_create(). */
LS_API size_t ls_launcher_rank(void);

/** Collective. Returns once every rank has called it. */
LS_API ls_status ls_world_barrier(ls_world *world);

/** Collective. Copies the root's `size` bytes over everyone else's. */
LS_API ls_status ls_world_broadcast(ls_world *world, void *bytes, size_t size, size_t root);

/** Collective. Every rank gives `size` bytes, and gets them all in rank order. The buffers must not overlap.
 */
LS_API ls_status ls_world_all_gather(ls_world *world, const void *mine, size_t size, void *all);

/** Collective. Each rank passes the outcome of its local work. If any failed, all return the status of the
 *  lowest failed rank, and ls_last_error() has its message, with that rank's number unless all failed. */
LS_API ls_status ls_world_agree(ls_world *world, ls_status mine);

/** Makes `message` this thread's last error and returns `status`: how a callback says why it failed. */
LS_API ls_status ls_raise(ls_status status, const char *message);

#ifdef __cplusplus
}
#endif
#endif
