/* Running a model on a run's sets. */
#ifndef LS_REPORT_GATHER_MEASURE_H
#define LS_REPORT_GATHER_MEASURE_H

#include "potential/model.h"
#include "report/gather/data.h"
#include "report/gather/effort.h"

/* Fills the findings' dimers, and those of their sets that `data` has. */
ls_status ls_measure_model(const ls_model *model, const ls_report_data *data, ls_effort effort,
                           ls_findings *findings);

#endif
