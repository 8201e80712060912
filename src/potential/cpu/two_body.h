/* Tables of a network's two-body functions, one for each pair of types.
 *
 * They serve frames that no gradient follows. In training they would be made at each step, and a few types
 * have more rows of tables than a small batch has edges.
 *
 * Unlike those of pair_tables.h, they replace a part of the routine. So the model has all of them or none,
 * and all its evaluators share them. */
#ifndef LS_POTENTIAL_CPU_TWO_BODY_H
#define LS_POTENTIAL_CPU_TWO_BODY_H

#include <stdatomic.h>

#include "potential/cpu/table.h"

/* The tables of all pairs of types together. Past this, they would come from main memory. */
enum { LS_TWO_BODY_BYTES = 24 << 20 };

typedef struct {
    size_t intervals;
    size_t start; /* in bytes */
} ls_pair_table;

typedef struct {
    ls_pair_table *by_pair; /* [receiver's type, sender's] */
    char *rows;
    size_t used_bytes;

    bool usable;
    atomic_size_t made_for;
    atomic_bool making;
    ls_table table; /* of the pair that is being fitted */
} ls_two_body;

/* Leaves *out NULL for a model that could never use them. */
ls_status ls_two_body_create(ls_pool *pool, const ls_cpu *cpu, const ls_routine *curve, ls_two_body **out);

/* Whether the tables stand for the working weights, which have changed `preparations` times so far: each
 * within its tolerance, and all within their room. The first to ask makes them. Threads may call at once. */
bool ls_two_body_is_usable(ls_two_body *self, size_t preparations);

/* Runs an LS_CALL_LOOK_UP. */
void ls_two_body_look_up(const ls_two_body *self, const ls_call_context *context, const ls_call *call);

#endif
