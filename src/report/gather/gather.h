/* From a run's folder to its findings. It takes no lock and changes no file, so the run may be going on. */
#ifndef LS_REPORT_GATHER_GATHER_H
#define LS_REPORT_GATHER_GATHER_H

#include "report/findings.h"
#include "report/gather/effort.h"
#include "run/run.h"

typedef struct {
    ls_effort effort;
    const ls_run *run; /* whose plan and data are at hand; or NULL */
    const char *keys;  /* as --keys, or NULL */
} ls_gathering;

/* Whatever cannot be had becomes a note. The findings start zeroed, except for `folder`, and perhaps
 * `state` and some notes. The caller releases their pool. */
ls_status ls_gather_findings(const ls_gathering *how, ls_findings *findings);

#endif
