#include "engine/world/watch/census.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Seconds. When one rank has failed, the others have often failed too and are on their way out. So the job
 * is broken off only once they are stuck, or take too long. A rank that has left in good order gets more
 * time, since its bytes may still be travelling. */
static const double STALL_AFTER_FAILURE = 0.5, WORK_AFTER_FAILURE = 4, STALL_AFTER_LEAVING = 3;

ls_host ls_host_named(const char *name) {
    ls_host host = {""};
    memcpy(host.text, name, strnlen(name, sizeof host.text - 1));
    return host;
}

ls_host ls_host_here(void) {
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    return ls_host_named(name);
}

/* A rank that fails and cleans up makes other calls than the rest do. Their LS_ERR_ARG is then only an
 * echo, and counts for less. */
static int weight_of(ls_status status) {
    return status == LS_OK ? 0 : status == LS_ERR_ARG ? 1 : 2;
}

static bool explains_better(const ls_cause *a, const ls_cause *b) {
    const int lead = weight_of(a->status) - weight_of(b->status);
    return lead > 0 || (lead == 0 && a->rank < b->rank);
}

static void add_wait(ls_wait waits[2], const ls_wait *wait) {
    if (!*waits[0].text)
        waits[0] = *wait;
    else if (!*waits[1].text && strcmp(waits[0].text, wait->text) != 0)
        waits[1] = *wait;
}

void ls_census_add(ls_census *census, const ls_census *other, double age) {
    if (other->departures && (!census->departures || explains_better(&other->leaver, &census->leaver)))
        census->leaver = other->leaver;
    census->departures += other->departures;
    census->statuses |= other->statuses;

    add_wait(census->waits, &other->waits[0]);
    add_wait(census->waits, &other->waits[1]);

    /* The others may have moved since, so only the part of their stall that surely overlaps ours counts. */
    census->stalled = fmin(census->stalled, other->stalled - age);
}

static ls_verdict blame(const ls_cause *cause, ls_verdict verdict) {
    verdict.status = cause->status;
    snprintf(verdict.text, sizeof verdict.text, "%s (on rank %d, host %s)", cause->text, cause->rank,
             cause->host.text);
    return verdict;
}

ls_verdict ls_census_judge(const ls_census *census, size_t ranks, double failed_for, double timeout) {
    const ls_cause *leaver = &census->leaver;
    const ls_wait *waits = census->waits;
    ls_verdict verdict = {.kind = LS_ALL_LEFT, .missing = LS_NO_RANK};
    /* If all have left with the same status, each rank's own outcome stands. */
    if (census->departures == ranks)
        return census->statuses & (census->statuses - 1) ? blame(leaver, verdict) : verdict;

    verdict = (ls_verdict){.kind = LS_BROKEN_OFF, .status = LS_ERR_COMM, .missing = LS_NO_RANK};
    if (leaver->status != LS_OK &&
        (census->stalled >= STALL_AFTER_FAILURE || failed_for >= WORK_AFTER_FAILURE))
        return blame(leaver, verdict);

    if (census->departures && census->stalled >= fmin(STALL_AFTER_LEAVING, timeout))
        snprintf(verdict.text, sizeof verdict.text,
                 "rank %d (host %s) has left the job, while rank %d waits in %s", leaver->rank,
                 leaver->host.text, waits[0].rank, waits[0].text);
    else if (census->stalled < timeout)
        verdict.kind = LS_UNDECIDED;
    else if (*waits[1].text)
        snprintf(verdict.text, sizeof verdict.text,
                 "the ranks have waited for each other for %g s: rank %d is in %s, but rank %d is in %s",
                 timeout, waits[0].rank, waits[0].text, waits[1].rank, waits[1].text);
    else
        snprintf(verdict.text, sizeof verdict.text, "no rank has made progress for %g s in %s", timeout,
                 waits[0].text);
    return verdict;
}

ls_verdict ls_census_miss(const ls_census *census, size_t missing, const char *host, const char *what) {
    ls_verdict verdict = {.kind = LS_BROKEN_OFF, .status = LS_ERR_COMM, .missing = (int32_t)missing};
    if (census->leaver.status != LS_OK) return blame(&census->leaver, verdict); /* that came first */

    char place[LS_HOST_CAPACITY + 16] = "", doing[sizeof(ls_wait) + 48] = "";
    if (*host) snprintf(place, sizeof place, " (host %s)", host);
    if (*census->waits[0].text)
        snprintf(doing, sizeof doing, ", while rank %d waits in %s", census->waits[0].rank,
                 census->waits[0].text);
    snprintf(verdict.text, sizeof verdict.text, "rank %zu%s %s%s", missing, place, what, doing);
    return verdict;
}
