/* What the two files of the evaluator share. */
#ifndef LS_POTENTIAL_EVALUATOR_PARTS_H
#define LS_POTENTIAL_EVALUATOR_PARTS_H

#include "atoms/estimate.h"
#include "potential/consensus.h"
#include "potential/cpu/executor.h"
#include "potential/geometry/flux.h"
#include "potential/model_parts.h"

typedef struct ls_evaluator {
    const ls_model *whole; /* a plain model, or a committee */
    const ls_model *model; /* the member that is running, to which `executor` belongs */
    ls_pool pool;
    size_t threads;
    bool forces_only;
    size_t large_bytes, admitted_atoms;

    int32_t *types;
    size_t type_capacity;
    ls_neighbours neighbours;
    ls_pair *lent_pairs; /* the next system's, if it may discard them */
    ls_graph graph;
    double volume;

    ls_scratch for_forces, for_gradient;
    ls_geometry geometry;
    ls_executor *executor;
    double *atom_energies;
    double (*forces)[3], (*pair_gradients)[3];
    double (*by_strain)[9];   /* [atoms]: dE/dstrain of the pairs that start there */
    ls_repulsion *repulsions; /* [pairs], of ZBL */
    ls_gradients gradients;
    ls_flux flux;

    size_t chosen;
    ls_executor *executors[LS_MAX_MEMBERS];
    ls_consensus consensus;
    double (*mean_gradients)[3]; /* [pairs] */
    size_t mean_capacity;
} ls_evaluator;

static inline bool runs_all_members(const ls_evaluator *evaluator) {
    return evaluator->chosen == LS_ALL_MEMBERS && ls_model_member_count(evaluator->whole) > 1;
}

static inline bool has_zbl(const ls_evaluator *evaluator) {
    return evaluator->model->spec.zbl.units != LS_ZBL_NONE;
}

static inline bool is_worth_sampling(const ls_evaluator *evaluator, const ls_frame *frame) {
    return frame->atom_count >= LS_LEAST_SAMPLED_ATOMS && frame->atom_count > evaluator->admitted_atoms;
}

/* Refuses a system that cannot fit. `describes` is whether it is for the atoms' features. */
ls_status ls_evaluator_build_graph(ls_evaluator *evaluator, const ls_system *system, bool describes);

/* These two ready the arrays of a half: the first for a member, on the graph, and the second after it. */
ls_status ls_evaluator_begin_member(ls_evaluator *evaluator, size_t member, bool describes);
ls_status ls_evaluator_begin_gradient(ls_evaluator *evaluator);

#endif
