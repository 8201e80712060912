/* The one-line syntax of overrides and of resolvers' arguments. Unlike YAML it allows {a:1} and [${b}]. */
#ifndef LS_CONFIG_INLINE_H
#define LS_CONFIG_INLINE_H

#include "config/tree.h"

/* The '}' that closes the "${" at `open`, or NULL. */
const char *ls_interpolation_end(const char *open);

/* Values separated by commas, as a list. Interpolations stay as written. */
ls_status ls_inline_values(ls_tree *tree, ls_place place, const char *text, ls_node **list);

/* The names in a.b.0 or a.b[0], as a list of strings. */
ls_status ls_inline_path(ls_tree *tree, ls_place place, const char *text, ls_node **list);

#endif
