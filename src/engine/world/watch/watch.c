#include "engine/world/watch/watch.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/process.h"
#include "engine/world/watch/link.h"

enum { CHILDREN = 16, NEIGHBOURS = CHILDREN + 1, BEATS_PER_TIMEOUT = 8 };

/* Seconds. */
static const double LONGEST_BEAT = 1, SHORTEST_PAUSE = 5e-5;
static const double SPREADING = 1;     /* the most that a broken job waits for its links to close */
static const double LAST_WORDS = 0.4;  /* a process that has ended may have sent the reason first */
static const double SAME_MOMENT = 0.5; /* failures closer than this count as simultaneous */

/* A ward is a rank whose fate this one follows. The wards are its neighbours in the tree, and the next
 * rank on this machine. */
typedef struct {
    ls_acquaintance is;
    double seen_at;
} ward;

struct ls_watch {
    const ls_transport *transport;
    ls_watch_rules rules;
    ls_awake_clock clock;
    double now, changed_at; /* on that clock, as are all times here */

    ls_link links[NEIGHBOURS]; /* the parent's comes first */
    ward wards[NEIGHBOURS + 1];
    size_t link_count;
    ls_notice *notice;

    ls_census own;
    double moved_at;
    ls_cause first_failure;
    double failed_at;

    ls_verdict verdict;
    bool is_over, has_lost_transport;
    ls_watch *next_parked;
};

static size_t parent_of(size_t rank) {
    return (rank - 1) / CHILDREN;
}

static void add_link(ls_watch *watch, size_t peer) {
    watch->wards[watch->link_count].is.rank = peer;
    watch->links[watch->link_count++].peer = peer;
}

ls_status ls_watch_create(const ls_transport *transport, const ls_watch_rules *rules, ls_watch **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    ls_watch *watch = *out;
    watch->transport = transport;
    watch->rules = *rules;

    if (transport->rank > 0) add_link(watch, parent_of(transport->rank));
    const size_t first = transport->rank * CHILDREN + 1;
    for (size_t child = first; child < first + CHILDREN && child < transport->world_size; child++)
        add_link(watch, child);
    return LS_OK;
}

static bool all_closed(const ls_watch *watch) {
    for (size_t i = 0; i < watch->link_count; i++)
        if (!ls_link_is_closed(&watch->links[i])) return false;
    return true;
}

/* A watch that had to cancel a message is never freed, since the transport may still be writing into its
 * note. */
void ls_watch_destroy(ls_watch *watch) {
    static _Atomic(ls_watch *) parked;
    if (watch && watch->is_over && !all_closed(watch))
        watch->next_parked = atomic_exchange(&parked, watch);
    else
        free(watch);
}

void ls_watch_introduce(ls_watch *watch, const ls_acquaintance *other) {
    const ward introduced = {*other, watch->now};
    for (size_t i = 0; i < watch->link_count; i++)
        if (watch->wards[i].is.rank == other->rank) watch->wards[i] = introduced;

    /* The last ward is the nearest rank after this one, in a circle, that shares its memory. */
    const size_t me = watch->transport->rank, size = watch->transport->world_size;
    ward *next = &watch->wards[NEIGHBOURS];
    if (other->rank == me)
        watch->notice = other->notice;
    else if (other->process &&
             (!next->is.process || (other->rank + size - me) % size < (next->is.rank + size - me) % size))
        *next = introduced;
}

static void decide(ls_watch *watch, const ls_verdict *verdict) {
    if (watch->verdict.kind != LS_UNDECIDED || verdict->kind == LS_UNDECIDED) return;
    watch->verdict = *verdict;
    watch->changed_at = watch->now;

    if (verdict->kind != LS_BROKEN_OFF || !watch->notice) return;
    watch->notice->verdict = *verdict;
    watch->notice->is_up = true;
}

/* Which rank reports a broken job: rank 0, or rank 1 if that is lost. One that may be cut off from it
 * stands in. */
static ls_voice voice_of(const ls_watch *watch) {
    const size_t me = watch->transport->rank;
    if (me == (watch->verdict.missing == 0 ? 1 : 0)) return LS_VOICE_SPEAKER;
    const bool is_last = me + 1 == watch->transport->world_size;
    return watch->has_lost_transport || (watch->verdict.lacks_root && is_last) ? LS_VOICE_STAND_IN
                                                                               : LS_VOICE_SILENT;
}

static void conclude(ls_watch *watch) {
    watch->is_over = true;
    for (size_t i = 0; i < watch->link_count && !watch->has_lost_transport; i++)
        ls_link_cancel(&watch->links[i], watch->transport);

    if (watch->verdict.kind == LS_BROKEN_OFF && watch->rules.on_failure)
        watch->rules.on_failure(watch->rules.context, watch->verdict.status, watch->verdict.text,
                                voice_of(watch));
}

void ls_watch_lose_transport(ls_watch *watch) {
    ls_verdict verdict = {.kind = LS_BROKEN_OFF, .status = LS_ERR_COMM, .missing = LS_NO_RANK};
    snprintf(verdict.text, sizeof verdict.text, "%s", ls_last_error());
    decide(watch, &verdict);
    watch->has_lost_transport = true;
    conclude(watch);
}

static bool is_child(const ls_watch *watch, const ls_link *link) {
    return link->peer > watch->transport->rank;
}

static ls_census take_census(ls_watch *watch) {
    ls_census census = watch->own;
    census.stalled = watch->now - watch->moved_at;
    for (const ls_link *link = watch->links; link < watch->links + watch->link_count; link++)
        if (is_child(watch, link)) ls_census_add(&census, &link->heard.census, watch->now - link->heard_at);

    /* The leaver that explains a failure may change for a moment, and then stays. */
    if (watch->first_failure.status == LS_OK) watch->failed_at = watch->now;
    if (watch->now - watch->failed_at < SAME_MOMENT) watch->first_failure = census.leaver;
    census.leaver = watch->first_failure;
    return census;
}

static void miss(ls_watch *watch, const ls_census *census, const ls_acquaintance *missing, const char *what) {
    ls_verdict verdict = ls_census_miss(census, missing->rank, missing->host.text, what);
    verdict.lacks_root = missing->rank < watch->transport->rank;
    decide(watch, &verdict);
}

/* Looks for ranks that have died or fallen silent. Once this rank has left, a process that ends proves
 * nothing: all may have left, before we hear of it. */
static void find_missing(ls_watch *watch, const ls_census *census) {
    for (ward *next = watch->wards; next < watch->wards + LS_COUNT(watch->wards); next++) {
        if (next->is.notice && next->is.notice->is_up) decide(watch, &next->is.notice->verdict);
        if (!next->is.process || watch->own.departures || watch->now - next->seen_at < LAST_WORDS / 4)
            continue;
        if (ls_process_look(next->is.process).state != LS_PROCESS_ENDED) next->seen_at = watch->now;
        if (watch->now - next->seen_at >= LAST_WORDS) miss(watch, census, &next->is, "has died");
    }

    for (size_t i = 0; i < watch->link_count && !watch->rules.allows_silence; i++) {
        if (watch->now - watch->links[i].heard_at < watch->rules.timeout) continue;
        char what[96];
        snprintf(what, sizeof what, "is frozen, dead or cut off: it has been silent for %g s",
                 watch->rules.timeout);
        miss(watch, census, &watch->wards[i].is, what);
    }
}

static bool has_news(const ls_watch *watch, const ls_link *link, const ls_note *note) {
    if (note->is_last || !link->has_sent) return true;
    if (!is_child(watch, link) && note->census.departures != link->sent.census.departures) return true;
    const double theirs = link->heard.timeout > 0 ? link->heard.timeout : INFINITY;
    return watch->now - link->sent_at >= fmin(LONGEST_BEAT, fmin(note->timeout, theirs) / BEATS_PER_TIMEOUT);
}

static ls_status name_peer(const ls_watch *watch, const ls_link *link, ls_status status) {
    if (status == LS_OK) return LS_OK;
    return ls_fail_within(status, "rank %zu cannot reach rank %zu", watch->transport->rank, link->peer);
}

static ls_status exchange_notes(ls_watch *watch) {
    ls_link *const end = watch->links + watch->link_count;
    for (ls_link *link = watch->links; link < end; link++) {
        LS_CHECK(name_peer(watch, link, ls_link_listen(link, watch->transport, watch->now)));
        if (link->heard.is_last) decide(watch, &link->heard.verdict);
    }

    ls_note note = {.timeout = watch->rules.timeout};
    if (!ls_watch_has_decided(watch)) {
        note.census = take_census(watch);
        if (watch->transport->rank == 0) {
            const ls_verdict verdict = ls_census_judge(&note.census, watch->transport->world_size,
                                                       watch->now - watch->failed_at, watch->rules.timeout);
            decide(watch, &verdict);
        }
        find_missing(watch, &note.census);
    }

    note.is_last = ls_watch_has_decided(watch);
    if (note.is_last) note.verdict = watch->verdict;
    for (ls_link *link = watch->links; link < end; link++)
        if (has_news(watch, link, &note))
            LS_CHECK(name_peer(watch, link, ls_link_tell(link, watch->transport, &note, watch->now)));
    return LS_OK;
}

static bool has_spread(const ls_watch *watch) {
    const double patience = watch->verdict.kind == LS_BROKEN_OFF ? SPREADING : watch->rules.timeout;
    for (const ls_link *link = watch->links; link < watch->links + watch->link_count; link++)
        if (!ls_link_is_closed(link) && link->peer != (size_t)watch->verdict.missing)
            return watch->now - watch->changed_at >= patience;
    return true;
}

double ls_watch_look(ls_watch *watch, const ls_wait *wait, bool moved) {
    if (watch->is_over) return INFINITY;
    watch->now = ls_awake_seconds(&watch->clock);

    if (!watch->own.departures) {
        if (moved || !*wait->text) watch->moved_at = watch->now;
        watch->own.waits[0] = *wait;
    }

    if (exchange_notes(watch) != LS_OK)
        ls_watch_lose_transport(watch);
    else if (ls_watch_has_decided(watch) && has_spread(watch))
        conclude(watch);

    const double tick = fmin(LS_AWAKE_TICK, watch->rules.timeout / BEATS_PER_TIMEOUT);
    if (!watch->own.departures && !ls_watch_has_decided(watch)) return tick;
    return fmin(tick, fmax(SHORTEST_PAUSE, (watch->now - watch->changed_at) / 16)); /* the end is near */
}

void ls_watch_leave(ls_watch *watch, ls_status status) {
    if (watch->own.departures) return;
    watch->own = (ls_census){.departures = 1, .statuses = 1U << ls_min_size(status, 31)};

    ls_cause *cause = &watch->own.leaver;
    *cause = (ls_cause){.status = status, .rank = (int32_t)watch->transport->rank, .host = ls_host_here()};
    if (status != LS_OK) snprintf(cause->text, sizeof cause->text, "%s", ls_last_error());
    watch->changed_at = watch->moved_at = ls_awake_seconds(&watch->clock);
}

bool ls_watch_has_decided(const ls_watch *watch) {
    return watch->verdict.kind != LS_UNDECIDED;
}

const ls_verdict *ls_watch_outcome(const ls_watch *watch) {
    return watch->is_over ? &watch->verdict : NULL;
}

bool ls_watch_ended_in_order(const ls_watch *watch) {
    return watch->verdict.kind == LS_ALL_LEFT && all_closed(watch);
}

bool ls_watch_has_transport(const ls_watch *watch) {
    return !watch->has_lost_transport;
}
