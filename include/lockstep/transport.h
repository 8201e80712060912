/* Running over a host program's own messages, in place of MPI. */
#ifndef LOCKSTEP_TRANSPORT_H
#define LOCKSTEP_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Every collective is built from the first three calls, and from shared memory between the ranks of a node.
 *
 *  None may block. They are called one at a time, but from any thread, also while the host is outside the
 *  library. Messages with one sender, receiver and tag arrive in order, and both ends give the same size,
 *  from 1 byte to 1 MiB. Tags are below 2048, and `peer` is never this rank. Two live worlds cannot share
 *  tags.
 *
 *  Tag 2047 carries heartbeats: while a world lives, a receive from each of a few peers is always under way,
 *  and is tested ten times a second. A job that ends in order leaves no message unfinished.
 *
 *  A call that fails returns ls_raise(). No call follows it, so the transport must then drop its unfinished
 *  messages and touch their bytes no more. */
typedef struct {
    size_t size;
    size_t rank, world_size;
    void *context;
    /** Each starts a message and sets *handle, which means something to the transport alone. */
    ls_status (*send)(void *context, size_t peer, int tag, const void *bytes, size_t size, uint64_t *handle);
    ls_status (*receive)(void *context, size_t peer, int tag, void *bytes, size_t size, uint64_t *handle);
    /** Says whether a message is done with its bytes. Once it is, its handle is not used again. */
    ls_status (*test)(void *context, uint64_t handle, bool *done);
    /** Gives up an unfinished message of a job that has failed: its bytes are about to be freed. May be NULL
     *  if the transport touches a message's bytes only inside the calls above. */
    void (*cancel)(void *context, uint64_t handle);
} ls_transport;

#define LS_TRANSPORT_DEFAULTS                                                                                \
    { sizeof(ls_transport), 0, 1, NULL, NULL, NULL, NULL, NULL }

#ifdef __cplusplus
}
#endif
#endif
