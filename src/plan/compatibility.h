/* The classes and keys of nequip, Lightning and torch that a config may name, whether or not we have them. */
#ifndef LS_PLAN_COMPATIBILITY_H
#define LS_PLAN_COMPATIBILITY_H

#include "plan/reader.h"

/* The index among classes[count] of the section's `_target_`. Any module path within the class's package
 * will do. A real class that we lack is refused with advice, from a table in compatibility.c.
 * If there is no such index, the rest of the section counts as absent and this gives 0. */
size_t ls_read_target(ls_section *section, const char *const *classes, size_t count);

/* For a section that can be only one class. */
void ls_expect_target(ls_section *section, const char *class_name);

/* A key of the other programs that Lockstep does not act on. */
typedef struct {
    const char *key;
    const char *harmless; /* what we do anyway, such as "false" or "{e: silu}"; LS_ANY_VALUE; or NULL */
    const char *instead;  /* what happens, if the key changes no result; NULL refuses it */
} ls_lacked_key;

#define LS_ANY_VALUE "*"

/* Checks each of those keys that the section has. An empty list or map is always harmless. */
void ls_read_lacked(ls_section *section, const ls_lacked_key *keys, size_t count);

/* Accepts `node`, with all that is in it, as something that changes no result, and says what happens. */
void ls_pass_over(ls_reader *reader, ls_node *node, const char *instead);

#endif
