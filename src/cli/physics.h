/* A check of physics on the terminal. */
#ifndef LS_CLI_PHYSICS_H
#define LS_CLI_PHYSICS_H

#include "physics/result.h"

/* All that was measured, and then the verdict. */
void ls_print_physics(const ls_physics *result);

/* Ends the run in that folder with the check's failures, or with a line that says there were none. */
void ls_print_quick_check(const ls_physics *result, const char *folder);

#endif
