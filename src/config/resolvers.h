/* The functions that ${NAME:ARGUMENTS} may call. */
#ifndef LS_CONFIG_RESOLVERS_H
#define LS_CONFIG_RESOLVERS_H

#include "config/config.h"

typedef struct {
    ls_tree *tree;
    ls_late_values late;
    const ls_node *site;      /* the node that holds the call */
    const ls_node *arguments; /* a resolved list */
} ls_resolver_call;

/* *out is a new node, or NULL if the value is not known yet. */
ls_status ls_resolver_apply(const char *name, const ls_resolver_call *call, ls_node **out);

#endif
