/* What a run has itself recorded: summary.json, and the errors in it or in its log. */
#ifndef LS_REPORT_GATHER_SUMMARY_H
#define LS_REPORT_GATHER_SUMMARY_H

#include <jansson.h>

#include "report/findings.h"

/* A run with a summary is finished. *out is NULL if there is none, and otherwise needs json_decref(). */
ls_status ls_read_summary(const char *path, ls_findings *findings, json_t **out);

/* Replaces those of the set's errors that were logged, and says whether there were any. */
bool ls_take_logged_errors(const json_t *summary, const ls_findings *findings, ls_set_findings *set);

#endif
