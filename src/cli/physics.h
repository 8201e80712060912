/* A check of physics on the terminal. */
#ifndef LS_CLI_PHYSICS_H
#define LS_CLI_PHYSICS_H

#include "physics/result.h"

/* All that was measured, and then the verdict. */
void ls_print_physics(const ls_physics *result);

/* The failures, or a line that there are none, at the end of the run in that folder. */
void ls_print_quick_check(const ls_physics *result, const char *folder);

#endif
