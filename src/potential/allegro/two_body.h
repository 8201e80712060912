/* Tables of all that follows from an edge's length and two types alone: unit 0's exit, and the chains that
 * start there. That is about half of the products.
 *
 * They serve frames that no gradient follows. In training they would be made at each step, and a few types
 * have more rows of tables than a small batch has edges. */
#ifndef LS_POTENTIAL_ALLEGRO_TWO_BODY_H
#define LS_POTENTIAL_ALLEGRO_TWO_BODY_H

#include "potential/allegro/network.h"

/* The tables of all pairs of types together. Past this, they would come from main memory. */
enum { LS_TWO_BODY_BYTES = 24 << 20 };

/* Sets network->two_body, or leaves it NULL for a model that could never use it. */
ls_status ls_two_body_create(ls_weights *weights, ls_allegro *network);

/* Whether the tables stand for the weights last prepared: each within its tolerance, and all within their
 * room. The first to ask makes them. Threads may call at once. */
bool ls_two_body_is_usable(const ls_allegro *network);

/* Of the table of one pair of types, or 0 unless the tables are usable. */
size_t ls_two_body_intervals(const ls_allegro *network, size_t centre, size_t neighbour);

/* A row has unit 0's exit, and then a part for each unit: the tensors' weights for unit 0, and unit 0's term
 * in the entry of each later one. This is where a unit's part starts. */
size_t ls_two_body_column(const ls_allegro *network, size_t unit);
size_t ls_two_body_width(const ls_allegro *network);

/* Sets the VALUE of each edge's row, and its slope by the length as the TANGENT. */
void ls_two_body_look_up(const ls_allegro *network, const ls_block_pass *block, const ls_quantity *rows);

#endif
