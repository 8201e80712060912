/* report.html: one page, with no script and no link, on one run or several. docs/report.md describes it. */
#ifndef LS_REPORT_REPORT_H
#define LS_REPORT_REPORT_H

#include "run/run.h"

/* Collective. Call it once the run has been executed. It returns that `outcome`, with its message. The
 * first rank writes the page, in a small share of the time that training took. If it cannot, that is only
 * a warning. */
ls_status ls_write_run_report(const ls_run *run, ls_status outcome);

/* On the first rank, for a run that is over. Writes the report if it is missing, as after a kill between the
 * summary and the page, and says whether it did. */
bool ls_write_lost_report(const ls_run *run);

typedef struct {
    const char *const *folders;
    size_t folder_count;
    const char *path; /* to write */
    const char *keys; /* as --keys, or NULL */
    size_t threads;
} ls_report_request;

/* Local, and from the runs' folders alone. Warns of whatever the page has to leave out.
 * LS_ERR_INPUT for a folder that is not a run's, and for a path that has something other than a report. */
ls_status ls_write_report(const ls_report_request *request);

#endif
