/* From any number of points to a bounded number of dots. */
#ifndef LS_REPORT_GATHER_CLOUD_H
#define LS_REPORT_GATHER_CLOUD_H

#include "report/findings.h"

/* Plots predicted[count] against labels[count], and their differences likewise. The dots live in `pool`. */
ls_status ls_make_clouds(ls_pool *pool, const double *labels, const double *predicted, size_t count,
                         ls_cloud *parity, ls_cloud *residuals);

#endif
