/* Progress reports of long passes over data. They go to a watcher, which may end the pass. Only the main
 * thread may use them. */
#ifndef LS_DATA_METER_H
#define LS_DATA_METER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct {
    const char *doing;  /* such as "reading" */
    const char *path;   /* with `doing`, it tells one pass from the next */
    size_t done, total; /* frames; the total is 0 if it is not known */
    bool in_bytes;      /* they are bytes of the file instead */
    const char *unit;   /* or else this, if it is not NULL */
} ls_meter;

/* NULL, as at the start, watches nothing. */
void ls_meter_set_watcher(ls_status (*watch)(const ls_meter *meter));

/* Cheap enough for every frame. The caller passes a failure on. */
ls_status ls_meter_report(ls_meter meter);

/* Until this is called with NULL, `outer` is reported in place of every other meter. So the passes over a
 * collection's files show as one. */
void ls_meter_enclose(const ls_meter *outer);

/* Until it is called with -1, reports also go to that file, for other processes that wait for this one. */
void ls_meter_share(int descriptor);

/* Reports, as our own pass over `path`, what another process last shared in that file. */
ls_status ls_meter_follow(int descriptor, const char *doing, const char *path);

#endif
