/* What every world must do, whatever carries it. Each of its ranks makes these calls. */
#ifndef LS_TESTS_WORLD_CASES_H
#define LS_TESTS_WORLD_CASES_H

#include "engine/world/world.h"

void check_bytes(ls_world *world);
void check_reductions(ls_world *world);
void check_misuse(ls_world *world);

/* All three, and then check_bytes() in sub-groups. */
void check_world(ls_world *world);

/* Requests finish while no rank is inside the library. */
void check_background(ls_world *world);

/* Ranks of a node see each other's parts if `shares`, and no others do. */
void check_shared_memory(ls_world *world, bool shares);

/* Options whose launcher puts this rank on the node that a digit names. */
ls_world_options options_on_node(char digit, ls_cluster *cluster);

/* Sets the variables that options_on_node() points to. */
void announce_nodes(void);

#endif
