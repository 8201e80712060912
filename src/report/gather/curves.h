/* Learning curves from metrics.csv, in one pass and in fixed memory. */
#ifndef LS_REPORT_GATHER_CURVES_H
#define LS_REPORT_GATHER_CURVES_H

#include "report/findings.h"

/* The file may still be growing. Also raises the findings' steps and epochs to the log's, and finds the last
 * step of their best epoch. It gives up at `deadline`, or soon after a signal, with a note. */
ls_status ls_read_curves(const char *path, double deadline, ls_findings *findings);

#endif
