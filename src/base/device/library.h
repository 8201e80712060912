/* Loading a driver's library, and keeping it from changing the process. */
#ifndef LS_BASE_DEVICE_LIBRARY_H
#define LS_BASE_DEVICE_LIBRARY_H

#include <fenv.h>
#include <signal.h>
#include <stddef.h>

#include "base/status.h"

/* A driver's functions are listed as X(result, name, parameters), and its constants as X(name, value).
 * These macros turn such lists into a struct of pointers, the names in the same order, and an enum. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration
#define LS_FUNCTION_POINTER(result, name, parameters) result(*name) parameters;
#define LS_FUNCTION_NAME(result, name, parameters) #name,
#define LS_CONSTANT(name, value) LS_##name = (value),

/* Fills `functions`, a struct of `count` pointers. The library stays loaded. LS_ERR_INPUT if it is absent. */
ls_status ls_library_load(const char *file, const char *const *names, size_t count, void *functions);

/* What a driver may change when it starts or compiles: LLVM takes over the handlers of USR1 and others. */
typedef struct {
    struct sigaction actions[32]; /* the signals that are not real-time ones */
    sigset_t mask;
    fenv_t float_modes;
} ls_host_state;

/* Calls that may start a driver or its compiler go between these two. Only one thread is there at a time,
 * and it runs in the default floating-point modes. The signals that ask for a stop are blocked meanwhile,
 * so the threads that the driver starts never receive them. */
void ls_host_save(ls_host_state *host);
void ls_host_restore(const ls_host_state *host);

#endif
