/* Tables of radial networks that depend on the types at a pair's ends.
 *
 * A model of the periodic table has thousands of such pairs, so each evaluator makes the tables that its
 * frames need. They serve frames that have few types, and that no gradient follows: in training, a table
 * would have more points than its pair has edges. A table follows from the weights and its two types alone,
 * so no result depends on which ones are at hand.
 *
 * Unlike those of two_body.h, each table here may step aside by itself. */
#ifndef LS_POTENTIAL_CPU_PAIR_TABLES_H
#define LS_POTENTIAL_CPU_PAIR_TABLES_H

#include "potential/cpu/groups.h"
#include "potential/geometry/type_set.h"

enum {
    LS_PAIR_SLOTS = LS_FEW_TYPES * LS_FEW_TYPES,
    LS_PAIR_TABLE_LEVELS = 6, /* past these, one pair's table steps aside */
};

/* The tables of one pair of types. */
typedef struct {
    size_t receiver, sender;
    size_t version; /* 0 if it is empty. It changes whenever the tables do */
    struct ls_slot_table {
        size_t intervals; /* 0 if there is none */
        void *rows;
    } * by_radial;
} ls_pair_slot;

typedef struct {
    const ls_cpu_model *model;
    ls_pool *pool;
    bool is_directed;
    ls_table *fitting; /* by radial network */

    size_t made_for, last_version;
    ls_pair_slot slots[LS_PAIR_SLOTS];
    uint8_t slot_of[LS_MAX_TYPES][LS_MAX_TYPES]; /* [receiver][sender], for the types last held */
} ls_pair_tables;

/* They grow in the pool. Leaves *out NULL for a model that could never use them. */
ls_status ls_pair_tables_create(ls_pool *pool, const ls_cpu_model *model, ls_pair_tables **out);

/* Makes what is missing of the tables for all pairs of a few types, from the present working weights. Other
 * pairs' may give way. */
ls_status ls_pair_tables_hold(ls_pair_tables *self, const ls_type_set *types);

static inline const struct ls_slot_table *ls_pair_table_of(const ls_pair_tables *self, size_t radial,
                                                           size_t receiver, size_t sender) {
    return &self->slots[self->slot_of[receiver][sender]].by_radial[radial];
}

#endif
