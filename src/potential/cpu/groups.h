/* A model's working weights on the CPU: making them, and pulling their gradients back. model.h explains
 * both. */
#ifndef LS_POTENTIAL_CPU_GROUPS_H
#define LS_POTENTIAL_CPU_GROUPS_H

#include "potential/cpu/folding.h"
#include "potential/cpu/two_body.h"
#include "potential/program/routines.h"
#include "potential/radial/radial.h"

typedef struct {
    const ls_radial *network;
    ls_table table;
    void *samples; /* the derivatives by R' at the table's points */
    ls_placement at_pairs, through_pairs;
} ls_cpu_radial;

typedef struct {
    ls_cpu cpu;
    const ls_routines *routines;
    ls_cpu_radial *radials;
    ls_two_body *two_body;             /* or NULL */
    struct ls_type_group *type_groups; /* by group */
    ls_folding **foldings;             /* by group; NULL but for a self-connection */
    atomic_size_t preparations;        /* of any group, so far */
} ls_cpu_model;

/* It lives in the weights' pool, and sets each group's `prepared_bytes`. */
ls_status ls_cpu_model_start(ls_cpu_model *model, ls_weights *weights, const ls_routines *routines,
                             ls_isa isa);

void ls_cpu_prepare(ls_cpu_model *model, size_t group, const void *const *values);
void ls_cpu_pull_back(ls_cpu_model *model, size_t group, const void *const *values, const void *const *sums,
                      void *const *gradients);

/* Copies what ls_cpu_prepare() has made of a group `to` some bytes or, if that is NULL, back `from` them. */
void ls_cpu_copy_prepared(ls_cpu_model *model, size_t group, void *to, const void *from);

/* A model with many types leaves the weights of each until a frame has it. This makes those of types[count]
 * that are not yet made. Threads may call at once. */
void ls_cpu_prepare_types(const ls_cpu_model *model, const int32_t *types, size_t count);

static inline bool ls_cpu_has_two_body_tables(const ls_cpu_model *model) {
    return ls_two_body_is_usable(model->two_body, model->preparations);
}

#endif
