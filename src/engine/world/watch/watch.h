/* Tells a lost rank from a slow one, and ends the job on all ranks for one reason.
 *
 * The ranks form a tree, and neighbours in it exchange a note every second. Notes towards rank 0 carry a
 * census of the ranks below. Rank 0 judges from it whether all have left, or are stuck; any rank can find
 * that a neighbour has fallen silent. The verdict spreads as each link's last note.
 *
 * It has no thread or lock of its own: the caller makes one call at a time. */
#ifndef LS_ENGINE_WORLD_WATCH_WATCH_H
#define LS_ENGINE_WORLD_WATCH_WATCH_H

#include <stdatomic.h>
#include <sys/types.h>

#include "engine/world/watch/census.h"
#include "lockstep/world.h"

typedef struct ls_watch ls_watch;

typedef struct {
    double timeout;
    bool allows_silence; /* ranks cannot speak while they are outside the library */
    ls_failure_handler on_failure;
    void *context;
} ls_watch_rules;

/* The transport must outlive it. */
ls_status ls_watch_create(const ls_transport *transport, const ls_watch_rules *rules, ls_watch **out);

/* Accepts NULL. */
void ls_watch_destroy(ls_watch *watch);

/* Where a rank shows the others of its node why the job broke, which works when the transport does not. */
typedef struct {
    atomic_bool is_up;
    ls_verdict verdict;
} ls_notice;

typedef struct {
    size_t rank;
    ls_host host;
    /* Zero, unless it shares memory with this rank, or is this rank. */
    pid_t process;
    ls_notice *notice;
} ls_acquaintance;

void ls_watch_introduce(ls_watch *watch, const ls_acquaintance *other);

/* Listens, judges and speaks. `wait` is the call that this rank waits in, or empty, and `moved` says whether
 * any request has moved since the last look. Returns the seconds until the next look is due. */
double ls_watch_look(ls_watch *watch, const ls_wait *wait, bool moved);

/* This rank makes no more calls. Unless `status` is LS_OK, the last error is why. */
void ls_watch_leave(ls_watch *watch, ls_status status);

/* The transport has failed with the last error, and must not be called again. */
void ls_watch_lose_transport(ls_watch *watch);

/* Whether there is a verdict, which may still be spreading. No request may move from then on. */
bool ls_watch_has_decided(const ls_watch *watch);

/* The verdict once it has spread, and until then NULL. */
const ls_verdict *ls_watch_outcome(const ls_watch *watch);

/* Whether all ranks left and every link was closed, so that the transport is fit for further use. */
bool ls_watch_ended_in_order(const ls_watch *watch);

bool ls_watch_has_transport(const ls_watch *watch);

#endif
