/* Loading a driver's library, and keeping it from changing the process. */
#ifndef LS_BASE_DEVICE_LIBRARY_H
#define LS_BASE_DEVICE_LIBRARY_H

#include <fenv.h>
#include <signal.h>
#include <stddef.h>

#include "base/status.h"

/* A driver's functions are a list of X(result, name, parameters), and its constants one of X(name, value).
 * These make of them a struct of pointers, their names in the same order, and an enum. */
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

/* One thread at a time is between these two, in the default floating-point modes. The signals that ask for a
 * stop are held back from it, and so for good from the threads that the driver starts. */
void ls_host_save(ls_host_state *host);
void ls_host_restore(const ls_host_state *host);

/* NULL if it is not set, or empty. */
const char *ls_variable(const char *name);

#endif
