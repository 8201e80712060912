/* The errors that a committee expects on a set, against those that it makes. */
#ifndef LS_REPORT_GATHER_UNCERTAINTY_H
#define LS_REPORT_GATHER_UNCERTAINTY_H

#include "report/findings.h"
#include "report/gather/predictions.h"

/* Fills set->expectations, in `pool`. A single model's predictions give none. */
ls_status ls_find_expectations(const ls_predicted_set *predicted, ls_pool *pool, ls_set_findings *set);

#endif
