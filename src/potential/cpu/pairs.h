/* A frame's pairs in the radial networks: from their tables, or else from the networks themselves. */
#ifndef LS_POTENTIAL_CPU_PAIRS_H
#define LS_POTENTIAL_CPU_PAIRS_H

#include "potential/cpu/pair_tables.h"

typedef struct {
    const ls_cpu_model *model;
    const ls_graph *graph;
    ls_pair_tables *by_types;              /* or NULL */
    bool reads_by_types;                   /* in this frame */
    ls_stencil *stencils[LS_TABLE_LEVELS]; /* [pairs], for the levels in use */
    ls_seat_scratch spare;                 /* for a curve's arrays, or a table's right ends */
} ls_radial_pairs;

/* Comes first for each frame. */
ls_status ls_radial_pairs_begin(ls_radial_pairs *pairs, bool gradient_follows);

static inline bool ls_radial_reads_tables(const ls_radial_pairs *pairs, const ls_cpu_radial *radial) {
    return ls_table_intervals(&radial->table) ||
           (pairs->reads_by_types && radial->network->tabulation == LS_TABLES_BY_PAIR);
}

/* The derived tensor that has the gradient of a network's present table. */
static inline size_t ls_table_term(const ls_cpu_radial *radial) {
    return radial->network->first_table + radial->table.level;
}

/* A lean frame has no stencils. */
void ls_radial_pairs_lay_out(ls_radial_pairs *pairs, ls_scratch *scratch, bool for_gradient, bool is_lean);

/* Comes first, for each of the graph's blocks of pairs. */
void ls_radial_pairs_locate(const ls_radial_pairs *pairs, ls_rows block);

/* Sets R and R', with a row for each of `rows`. Those are one block of pairs. From tables they may be any
 * list, and `slopes` may be NULL. */
void ls_radial_evaluate(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows rows, size_t seat,
                        void *values, void *slopes);

/* The same from a network's one table, at lengths[count]. `stencils` is scratch for as many. */
void ls_radial_interpolate(const ls_cpu_radial *radial, const double *lengths, size_t count,
                           ls_stencil *stencils, void *values, void *slopes);

/* The gradient comes from the loss's derivatives by R and by R'. With a table, a thread opens it, adds any
 * lists of pairs, and closes it. */
void ls_radial_open_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, size_t seat);
void ls_radial_add_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows rows,
                            size_t seat, const void *by_value, const void *by_slope,
                            const ls_gradients *terms);
void ls_radial_close_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, size_t seat,
                              const ls_gradients *terms);

/* Without a table, the gradient goes through the network itself, once for each pair of a block. Both
 * arrays are [2, pairs, width], with a row for each edge that a pair has, and they are spoilt. */
void ls_radial_add_network_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows block,
                                    size_t seat, void *by_value, void *by_slope, const ls_gradients *terms);

#endif
