/* Messages that are not failures. They go to the handler of ls_set_log_handler(), if there is one. */
#ifndef LS_BASE_LOG_H
#define LS_BASE_LOG_H

#include <stdbool.h>

#include "base/status.h"

void ls_log(ls_log_level level, const char *format, ...) LS_PRINTF(2);

/* Drops this process's messages, until every call with true has been undone by one with false. Every rank
 * but the first is muted, so that a job says each thing once. */
void ls_log_mute(bool muted);

#endif
