/* The energy of two atoms alone against their distance, for the commonest pairs of the training frames. */
#ifndef LS_REPORT_GATHER_DIMERS_H
#define LS_REPORT_GATHER_DIMERS_H

#include "report/findings.h"
#include "report/gather/predictions.h"

/* `training` may be NULL. */
ls_status ls_find_dimers(const ls_evaluators *evaluators, const ls_subset *training, ls_effort effort,
                         ls_findings *findings);

#endif
