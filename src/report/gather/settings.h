/* A run's config.yaml, as text and as a list of keys. */
#ifndef LS_REPORT_GATHER_SETTINGS_H
#define LS_REPORT_GATHER_SETTINGS_H

#include "report/findings.h"

ls_status ls_read_settings(const char *path, ls_findings *findings);

#endif
