/* Numbers in words. */
#ifndef LS_CLI_PHRASES_H
#define LS_CLI_PHRASES_H

#include "config/tree.h"

/* "1 rank", "2 ranks". */
ls_phrase ls_counted(size_t count, const char *noun);

/* 4.2s, 3m07s, 2h05m or 5d04h. */
ls_phrase ls_duration(double seconds);

/* 0.42, 3.1 or 250: no fewer than two digits, and no exponent. */
ls_phrase ls_rate(double per_second);

#endif
