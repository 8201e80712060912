/* The ranks of a job and their threads.
 *
 * Every rank of a world must make a call marked "collective", in the same order, one thread at a time. Ranks
 * that make different calls, or disagree on a size, root or name, all get an LS_ERR_ARG that quotes two of
 * them, and the world stays usable. No call waits for ever: when a rank is lost, or has left, or the ranks
 * wait for each other in different sub-worlds, all get LS_ERR_COMM with one message that says so. After that,
 * the world and its sub-worlds can only be finished and destroyed. */
#ifndef LOCKSTEP_WORLD_H
#define LOCKSTEP_WORLD_H

#include <stdbool.h>
#include <stddef.h>

#include "lockstep/cluster.h"
#include "lockstep/dtype.h"
#include "lockstep/status.h"
#include "lockstep/transport.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_world ls_world;

/** Whether this rank should show why the job failed, so that it is shown once. */
typedef enum {
    LS_VOICE_SPEAKER = 0, /**< Yes, now. */
    /** Only if no launcher has ended it after a few seconds: the speaker may be lost too. */
    LS_VOICE_STAND_IN = 1,
    LS_VOICE_SILENT = 2,
} ls_voice;

/** Hears that the job has failed, once, on any thread, and before any call returns that failure. It must not
 *  call the library, nor exit(). It may _exit(), which is how to end a rank that is deep in local work. */
typedef void (*ls_failure_handler)(void *context, ls_status status, const char *message, ls_voice voice);

/** Like every options struct, this starts from its _DEFAULTS macro, which sets `size`.
 *  Later releases add fields at the end only. */
typedef struct {
    size_t size;
    /** Threads of this rank. 0 takes OMP_NUM_THREADS, else SLURM_CPUS_PER_TASK, else its share of the
     *  cores. */
    size_t threads;
    /** The host's own messages, which then decide who takes part. It is copied. NULL uses MPI if need be. */
    const ls_transport *transport;
    /** A launcher to look for before the built-in ones, or NULL. */
    const ls_cluster *cluster;
    /** Seconds of silence after which a rank counts as lost. Slow work is not silence. 0 takes LS_TIMEOUT,
     *  else 120; INFINITY waits for ever. The ranks must also reach ls_world_create() within it. */
    double timeout;
    ls_failure_handler on_failure; /**< May be NULL. */
    void *failure_context;
} ls_world_options;

#define LS_WORLD_DEFAULTS                                                                                    \
    { sizeof(ls_world_options), 0, NULL, NULL, 0, NULL, NULL }

/** Collective. Joins the MPI job that launched this process, or that the host program has initialised.
 *  A lone process is a world of one and never starts MPI. LS_BACKEND=local|mpi overrides that choice.
 *  It is LS_ERR_INPUT if the launcher announces more ranks than joined. `options` may be NULL.
 *
 *  While the world lives, ranks but the first do not log. On failure *out is NULL. A program that calls MPI
 *  itself must initialise it first, and finalise it last; MPI that we started is finalised at exit. */
LS_API ls_status ls_world_create(const ls_world_options *options, ls_world **out);

/** Collective. Makes sub-worlds: the ranks that give one `colour` form a world of their own, ordered by `key`
 *  and then by their rank here. It has the same threads, and may outlive this one. On failure *out is
 *  NULL. */
LS_API ls_status ls_world_split(ls_world *world, size_t colour, size_t key, ls_world **out);

/** Ends this rank's part in the job, in this world and in all its relatives by splitting, with the outcome of
 *  its work: unless that is LS_OK, ls_last_error() must say why. It may be called whatever the other ranks
 *  are doing. If it failed and they do not follow within seconds, their calls fail with its message.
 *
 *  Returns once all ranks have finished or the job has failed: `mine` if all gave the same status, and else
 *  the first failure, whose message names its rank and host. Only destroying may follow. */
LS_API ls_status ls_world_finish(ls_world *world, ls_status mine);

/** Collective. Accepts NULL. Destroying the last of a world and its sub-worlds finishes it, with LS_OK. */
LS_API void ls_world_destroy(ls_world *world);

LS_API size_t ls_world_rank(const ls_world *world);
LS_API size_t ls_world_size(const ls_world *world);
LS_API bool ls_world_is_rank_zero(const ls_world *world);
LS_API size_t ls_world_threads(const ls_world *world);
LS_API double ls_world_timeout(const ls_world *world);

/** Nodes are numbered in the order of their lowest ranks, and a node's ranks in their own order.
 *  A sub-world counts only its own ranks and their nodes. */
LS_API size_t ls_world_node_rank(const ls_world *world);
LS_API size_t ls_world_node_count(const ls_world *world);
LS_API size_t ls_world_local_rank(const ls_world *world);
LS_API size_t ls_world_local_size(const ls_world *world);

/** What a distributed sampler needs: the samples are cut into *replicas shares, of which this rank takes
 *  number *replica. With `by_node`, as under ddp2, the ranks of a node have one share between them. */
LS_API void ls_world_sampler_arguments(const ls_world *world, bool by_node, size_t *replicas,
                                       size_t *replica);

/** Collective. Returns once every rank has called it. */
LS_API ls_status ls_world_barrier(ls_world *world);

/** Collective. Copies the root's `size` bytes over everyone else's. */
LS_API ls_status ls_world_broadcast(ls_world *world, void *bytes, size_t size, size_t root);

/** Collective. The same when only the root knows the length: the others' `bytes` and `size` are not read.
 *  Every rank gets *copy[*copy_size], and releases it with free(). On failure *copy is NULL. */
LS_API ls_status ls_world_broadcast_copy(ls_world *world, const void *bytes, size_t size, size_t root,
                                         void **copy, size_t *copy_size);

/** Collective. Every rank gives `size` bytes, and gets them all in rank order. The buffers must not
 *  overlap. */
LS_API ls_status ls_world_all_gather(ls_world *world, const void *mine, size_t size, void *all);

/** Collective. The same with a `count` of its own from each rank, which may be 0. It fills counts[world
 *  size]. The caller releases *all with free(). On failure *all is NULL. */
LS_API ls_status ls_world_all_gather_uneven(ls_world *world, const void *mine, size_t count,
                                            size_t element_size, void **all, size_t *counts);

/** Collective. The backward of both gathers. Each rank gives its gradient of all that was gathered, and gets
 *  in `mine` the exact sum over ranks of the part that it had given. counts[world size] are in elements. */
LS_API ls_status ls_world_all_gather_backward(ls_world *world, ls_dtype dtype, const void *all,
                                              const size_t *counts, void *mine);

/** Collective. Reduces mine[count] over the ranks, element by element, into every rank's result[count].
 *  `name` is sum, mean or avg, min, max, product, or for integers band, bor or bxor, in any letter case.
 *
 *  Sums and means of floats are exact until their one rounding, so no order of ranks changes them. Products
 *  are taken in rank order, and a NaN always wins. An integer that overflows is LS_ERR_NUMERIC.
 *  `result_dtype` must be `dtype`, but LS_F64 for a mean of integers, which is never truncated. `mine` is
 *  left alone unless it is `result` too. */
LS_API ls_status ls_world_reduce(ls_world *world, const char *name, size_t count, ls_dtype dtype,
                                 const void *mine, ls_dtype result_dtype, void *result);

/** Collective. Whether all ranks, or any, passed true. */
LS_API ls_status ls_world_all(ls_world *world, bool mine, bool *decision);
LS_API ls_status ls_world_any(ls_world *world, bool mine, bool *decision);

/** Collective. Each rank passes the outcome of its local work. If any failed, all return the status of the
 *  lowest failed rank, and ls_last_error() has its message, with its number and host unless all failed. */
LS_API ls_status ls_world_agree(ls_world *world, ls_status mine);

/** What the MPI library calls itself, which may take several lines. It loads the library but starts no MPI,
 *  and the text is static. If no MPI is found it is NULL, and ls_last_error() says why. */
LS_API const char *ls_mpi_library(void);

/** In the same way, the path of the mpiexec that belongs to that library. */
LS_API const char *ls_mpi_launcher(void);

/** Makes `message` this thread's last error and returns `status`: how a callback says why it failed. */
LS_API ls_status ls_raise(ls_status status, const char *message);

#ifdef __cplusplus
}
#endif
#endif
