/* Reading the environment. */
#ifndef LS_BASE_VARIABLE_H
#define LS_BASE_VARIABLE_H

#include <stdlib.h>

/* The value of an environment variable. NULL if it is not set or is empty, or if `name` is NULL. */
static inline const char *ls_variable(const char *name) {
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

#endif
