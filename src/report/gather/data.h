/* The frames that a run used, from the run itself or found again from its folder. */
#ifndef LS_REPORT_GATHER_DATA_H
#define LS_REPORT_GATHER_DATA_H

#include "report/findings.h"
#include "run/sets.h"

/* A view of the first sets of each stage, under the run's own numbers. One that is missing is NULL. */
typedef struct {
    const ls_subset *of[LS_STAGE_COUNT][LS_MOST_SETS_OF_A_STAGE];
} ls_report_data;

ls_report_data ls_report_data_of(const ls_sets *sets);

/* Reads into `sets` what is still there, and notes what is not. `record` is that of the run's checkpoint,
 * or NULL, and a set that differs from it is left out. The missing files are removed from the plan. */
ls_status ls_reopen_data(ls_plan *plan, const char *config_path, const char *record, size_t threads,
                         ls_sets *sets, ls_findings *findings, ls_report_data *data);

#endif
