/* A committee is a model that is made of several whole models of one spec, its members. To a trainer and
 * in a file it has their tensors and groups end to end. It has no network of its own, since executors run
 * its members. */
#ifndef LS_POTENTIAL_COMMITTEE_H
#define LS_POTENTIAL_COMMITTEE_H

#include <stddef.h>

#include "base/status.h"

struct ls_weights;

/* The first member's tensors have a plain model's names. The others' start with "member2." and so on. */
typedef struct {
    char text[32];
} ls_member_prefix;

ls_member_prefix ls_prefix_of_member(size_t member);

/* The name without its member's prefix. */
const char *ls_name_within_member(const char *name);

/* Lists a member's tensors and groups after those of the members before it. The values stay the member's. */
ls_status ls_committee_list_member(struct ls_weights *all, size_t member, const struct ls_weights *own);

#endif
