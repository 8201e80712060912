/* How far a long task has come: a bar on a terminal, and in a log a line now and then. */
#ifndef LS_CLI_BAR_H
#define LS_CLI_BAR_H

#include <stdbool.h>

#include "config/tree.h"

typedef struct {
    const char *label;
    double fraction;    /* NaN if the end is not known */
    ls_phrase notes[3]; /* a narrow terminal drops them from the last; any may be empty */
} ls_bar;

/* Whether a bar should be shown now. A terminal gets ten a second, and a log gets one after `patience`
 * seconds of silence. */
bool ls_bar_is_due(double patience);

void ls_bar_show(const ls_bar *bar);

#endif
