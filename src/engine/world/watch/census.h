/* What a set of ranks is doing, in a fixed size however many they are, and the verdict that follows. */
#ifndef LS_ENGINE_WORLD_WATCH_CENSUS_H
#define LS_ENGINE_WORLD_WATCH_CENSUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

enum { LS_NO_RANK = -1, LS_HOST_CAPACITY = 64 };

typedef struct {
    char text[LS_HOST_CAPACITY];
} ls_host;

ls_host ls_host_named(const char *name);
ls_host ls_host_here(void);

/* Empty texts and a zeroed cause stand for none. */
typedef struct {
    int32_t rank;
    char text[172]; /* such as "collective 7 (a barrier)" */
} ls_wait;

typedef struct {
    ls_status status;
    int32_t rank;
    ls_host host;
    char text[768];
} ls_cause;

typedef struct {
    uint32_t departures; /* ranks that have left */
    uint32_t statuses;   /* a bit for each status that one left with */
    ls_cause leaver;     /* the one that best explains why the job cannot go on */
    ls_wait waits[2];    /* of two ranks that wait, in different calls */
    double stalled;      /* seconds for which all the ranks at once had left, or waited with nothing moving */
} ls_census;

typedef struct {
    enum { LS_UNDECIDED, LS_ALL_LEFT, LS_BROKEN_OFF } kind;
    ls_status status; /* of LS_ALL_LEFT it is LS_OK if each rank's own outcome stands */
    int32_t missing;  /* a rank that was lost, or LS_NO_RANK */
    bool lacks_root;  /* news may not reach rank 0 from where that was noticed */
    char text[1200];
} ls_verdict;

/* `age` is the time since `other` was taken. */
void ls_census_add(ls_census *census, const ls_census *other, double age);

/* From the census of all `ranks`. `failed_for` is the time since it first showed a failure. */
ls_verdict ls_census_judge(const ls_census *census, size_t ranks, double failed_for, double timeout);

/* For a rank that is lost. `what` says how, and the census is the witness's. */
ls_verdict ls_census_miss(const ls_census *census, size_t missing, const char *host, const char *what);

#endif
