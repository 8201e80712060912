#include "potential/evaluator.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/team.h"
#include "potential/evaluator_parts.h"
#include "potential/footprint.h"

enum {
    LARGE_BYTES = 256000000, /* past this a frame is lean, unless LS_LARGE_FRAME_MB says otherwise */
    ATOM_BLOCK = 64,         /* a thread's piece, where an atom costs little */
};

ls_status ls_evaluator_create(const ls_model *model, ls_evaluator **out) {
    *out = NULL;
    ls_evaluator *evaluator;
    LS_CHECK(LS_ALLOC(evaluator, 1));
    evaluator->whole = evaluator->model = model;
    evaluator->chosen = LS_ALL_MEMBERS;
    evaluator->threads = 1;
    evaluator->for_gradient.is_sparse = true; /* it has room for every type, and for the finest tables */

    const ls_routines *routines = &ls_model_member(model, 0)->routines;
    evaluator->graph.is_directed = ls_radials_are_directed(routines->radials, routines->radial_count);
    evaluator->geometry = (ls_geometry){
        .graph = &evaluator->graph,
        .dtype = model->spec.dtype,
        .l_max = ls_model_spec_l_max(&model->spec),
        .convolves = routines->forces.convolves,
    };

    ls_status status = ls_large_frame_bytes(LARGE_BYTES, &evaluator->large_bytes);
    for (size_t k = 0; k < ls_model_member_count(model) && status == LS_OK; k++)
        status = ls_executor_create(&evaluator->pool, &ls_model_member(model, k)->cpu, &evaluator->geometry,
                                    &evaluator->executors[k]);
    if (status == LS_OK)
        *out = evaluator;
    else
        ls_evaluator_destroy(evaluator);
    return status;
}

void ls_evaluator_shrink(ls_evaluator *evaluator) {
    ls_scratch_release(&evaluator->for_forces);
    ls_scratch_release(&evaluator->for_gradient);
    ls_graph_release(&evaluator->graph);
    evaluator->admitted_atoms = 0;
}

void ls_evaluator_destroy(ls_evaluator *evaluator) {
    if (!evaluator) return;
    ls_evaluator_shrink(evaluator);
    ls_neighbours_release(&evaluator->neighbours);
    ls_pool_release(&evaluator->pool);
    ls_consensus_release(&evaluator->consensus);
    free(evaluator->mean_gradients);
    free(evaluator->types);
    free(evaluator);
}

void ls_evaluator_set_threads(ls_evaluator *evaluator, size_t threads) {
    evaluator->threads = evaluator->neighbours.threads = threads;
}

void ls_evaluator_keep_for_gradient(ls_evaluator *evaluator, bool keep) {
    evaluator->forces_only = !keep;
}

void ls_evaluator_choose_member(ls_evaluator *evaluator, size_t member) {
    evaluator->chosen = member;
}

/* Energies and forces */

static double output_of(const ls_evaluator *evaluator, ls_pass pass, size_t atom) {
    return ls_real_get(evaluator->model->spec.dtype, ls_executor_output(evaluator->executor, pass),
                       atom * LS_LANES);
}

static const double *by_type(const ls_model *model, const ls_packed *direct) {
    return ls_working_values(&model->weights, direct->weights);
}

/* Runs a forward pass, and then `pass` in reverse from `factor` times the energy. */
static void run_network(ls_evaluator *evaluator, ls_pass pass, double factor) {
    const ls_model *model = evaluator->model;
    const ls_system *system = &evaluator->graph.system;
    void *seeds = ls_executor_output(evaluator->executor, pass);
    memset(seeds, 0, system->owned_count * LS_LANES * ls_dtype_size(model->spec.dtype));
    for (size_t atom = 0; atom < system->owned_count; atom++)
        ls_real_set(model->spec.dtype, seeds, atom * LS_LANES,
                    factor * by_type(model, &model->scales)[system->types[atom]]);

    ls_executor_run(evaluator->executor, pass == LS_SECOND ? &evaluator->gradients : NULL);
}

static ls_rows pair_block(const ls_graph *graph, size_t block) {
    return ls_block_of_rows(graph->pair_count, LS_PAIR_BLOCK, block);
}

/* The exponentials of a block are taken together, by the vector kernel. */
static void find_repulsions(const ls_evaluator *evaluator, ls_rows block) {
    const ls_zbl *zbl = &evaluator->model->zbl;
    const ls_graph_pair *pairs = evaluator->graph.pairs + block.first;
    const int32_t *types = evaluator->graph.system.types;
    double exponentials[LS_PAIR_BLOCK][LS_ZBL_TERMS] = {{0}};
    ls_zbl_atom atoms[LS_PAIR_BLOCK][2];
    for (size_t n = 0; n < block.count; n++) {
        for (int side = 0; side < 2; side++)
            atoms[n][side] = zbl->atoms[types[pairs[n].atoms[side]]];
        for (int i = 0; i < LS_ZBL_TERMS; i++)
            exponentials[n][i] = ls_zbl_exponent(&zbl->form, atoms[n], i, pairs[n].length);
    }

    ls_pointwise_kernels_for(evaluator->model->cpu.cpu.kernels.isa, LS_F64)
        ->exponentiate(exponentials, ls_padded(block.count * LS_ZBL_TERMS));
    for (size_t n = 0; n < block.count; n++)
        evaluator->repulsions[block.first + n] =
            ls_zbl_pair(&zbl->form, atoms[n], &pairs[n], exponentials[n]);
}

static void measure_pairs(void *context, size_t block, size_t seat) {
    (void)seat;
    const ls_evaluator *evaluator = context;
    const ls_rows pairs = pair_block(&evaluator->graph, block);
    for (size_t p = pairs.first; p < pairs.first + pairs.count; p++)
        ls_geometry_evaluate(&evaluator->geometry, p);
}

static void find_pair_gradients(void *context, size_t block, size_t seat) {
    (void)seat;
    const ls_evaluator *evaluator = context;
    const ls_rows pairs = pair_block(&evaluator->graph, block);
    if (has_zbl(evaluator)) find_repulsions(evaluator, pairs);

    for (size_t p = pairs.first; p < pairs.first + pairs.count; p++) {
        double *gradient = evaluator->pair_gradients[p];
        ls_geometry_pair_gradient(&evaluator->geometry, p, gradient);
        if (has_zbl(evaluator))
            ls_add_repulsion(&evaluator->graph.pairs[p], evaluator->repulsions[p].slope, gradient);
    }
}

typedef struct {
    double energy, force[3], by_strain[9];
} atom_sums;

/* Adds a pair's repulsion, its dE/dvector and its dE/dstrain to an atom's sums. Both its ends may be that
 * atom. */
static inline void add_pair(const ls_evaluator *evaluator, int32_t atom, size_t p, atom_sums *sums) {
    const ls_graph_pair *pair = &evaluator->graph.pairs[p];
    const double *gradient = evaluator->pair_gradients[p];
    for (size_t side = 0; side < 2 && has_zbl(evaluator); side++)
        if (pair->atoms[side] == atom && pair->edges[side] != LS_NO_EDGE)
            sums->energy += evaluator->repulsions[p].energies[side];

    for (size_t d = 0; d < 3 && pair->atoms[0] == atom; d++) {
        sums->force[d] += gradient[d];
        for (size_t e = 0; e < 3; e++)
            sums->by_strain[3 * d + e] += gradient[d] * pair->vector[e];
    }
    for (size_t d = 0; d < 3 && pair->atoms[1] == atom; d++)
        sums->force[d] -= gradient[d];
}

static inline size_t pair_at(const ls_link *link, const ls_link *end) {
    return link < end ? (size_t)link->pair_side / 2 : SIZE_MAX;
}

/* An atom adds its pairs in rising order. It may have a pair among its received edges, its sent edges or
 * both, so the two lists are merged. */
static void add_pairs(const ls_evaluator *evaluator, size_t atom, atom_sums *sums) {
    const ls_adjacency in = evaluator->graph.by_receiver, out = evaluator->graph.by_sender;
    const ls_link *received = in.links + in.starts[atom], *last_received = in.links + in.starts[atom + 1];
    const ls_link *sent = out.links + out.starts[atom], *last_sent = out.links + out.starts[atom + 1];

    while (received < last_received || sent < last_sent) {
        const size_t p = ls_min_size(pair_at(received, last_received), pair_at(sent, last_sent));
        add_pair(evaluator, (int32_t)atom, p, sums);
        while (pair_at(received, last_received) == p)
            received++;
        while (pair_at(sent, last_sent) == p)
            sent++;
    }
}

static void finish_atoms(void *context, size_t block, size_t seat) {
    (void)seat;
    const ls_evaluator *evaluator = context;
    const ls_model *model = evaluator->model;
    const ls_system *system = &evaluator->graph.system;
    const double *scales = by_type(model, &model->scales), *shifts = by_type(model, &model->shifts);
    const ls_rows atoms = ls_block_of_rows(system->atom_count, ATOM_BLOCK, block);

    for (size_t atom = atoms.first; atom < atoms.first + atoms.count; atom++) {
        const int32_t type = system->types[atom];
        const bool is_owned = atom < system->owned_count;
        atom_sums sums = {
            .energy = is_owned ? scales[type] * output_of(evaluator, LS_VALUE, atom) + shifts[type] : 0};
        add_pairs(evaluator, atom, &sums);
        if (is_owned) evaluator->atom_energies[atom] = sums.energy;
        memcpy(evaluator->forces[atom], sums.force, sizeof sums.force);
        memcpy(evaluator->by_strain[atom], sums.by_strain, sizeof sums.by_strain);
    }
}

static void sum_frame(const ls_evaluator *evaluator, ls_prediction *prediction) {
    const ls_system *system = &evaluator->graph.system;
    double by_strain[9];
    for (size_t k = 0; k < LS_COUNT(by_strain); k++)
        by_strain[k] =
            ls_sum_atoms((double *)evaluator->by_strain + k, system->atom_count, LS_COUNT(by_strain));

    *prediction = (ls_prediction){ls_sum_atoms(evaluator->atom_energies, system->owned_count, 1),
                                  evaluator->atom_energies, .forces = (const double *)evaluator->forces};
    ls_find_stress(by_strain, evaluator->volume, (double *)prediction->virial, (double *)prediction->stress);
}

/* What a public call was given. */
typedef struct {
    ls_evaluator *evaluator;
    const ls_system *system;
    ls_prediction *prediction;
    const ls_loss_slopes *slopes;
    double *features;
} call;

/* With one thread it stays in the caller's team, whose idle threads then help. */
static ls_status run_call(call *given, ls_task task) {
    if (given->evaluator->threads > 1) return ls_team_run(given->evaluator->threads, 1, task, given);
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = task(given, 0, 0);
    ls_float_modes_leave(&modes);
    return status;
}

static ls_status evaluate_member(ls_evaluator *evaluator, size_t member, ls_prediction *prediction) {
    const ls_system *system = &evaluator->graph.system;
    LS_CHECK(ls_evaluator_begin_member(evaluator, member, false));

    const size_t blocks = ls_pair_block_count(&evaluator->graph);
    ls_team_share(blocks, measure_pairs, evaluator);
    if (system->velocities) ls_flux_begin(&evaluator->flux);
    run_network(evaluator, LS_ADJOINT, 1);
    ls_team_share(blocks, find_pair_gradients, evaluator);
    ls_team_share(ls_divide_up(system->atom_count, ATOM_BLOCK), finish_atoms, evaluator);

    sum_frame(evaluator, prediction);
    if (system->velocities)
        ls_flux_finish(&evaluator->flux, has_zbl(evaluator) ? evaluator->repulsions : NULL,
                       prediction->heat_flux);
    return LS_OK;
}

/* The members run from the last to the first, so the first one's arrays remain. Only the pairs' gradients
 * are replaced by the members' mean, for the atoms' virials. */
static ls_status evaluate_committee(ls_evaluator *evaluator, ls_prediction *prediction) {
    const size_t members = ls_model_member_count(evaluator->whole), pairs = evaluator->graph.pair_count;
    LS_CHECK(ls_consensus_begin(&evaluator->consensus, members, &evaluator->graph.system));
    LS_CHECK(LS_RESERVE(evaluator->mean_gradients, evaluator->mean_capacity, pairs + 1));
    memset(evaluator->mean_gradients, 0, pairs * sizeof *evaluator->mean_gradients);

    for (size_t member = members; member-- > 0;) {
        LS_CHECK(evaluate_member(evaluator, member, prediction));
        ls_consensus_add(&evaluator->consensus, member, prediction);
        for (size_t p = 0; p < pairs; p++)
            for (size_t d = 0; d < 3; d++)
                evaluator->mean_gradients[p][d] += evaluator->pair_gradients[p][d] / (double)members;
    }

    evaluator->pair_gradients = evaluator->mean_gradients;
    *prediction = ls_consensus_finish(&evaluator->consensus, evaluator->whole->calibration);
    return LS_OK;
}

static ls_status evaluate_system(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const call *given = context;
    ls_evaluator *evaluator = given->evaluator;
    LS_CHECK(ls_evaluator_build_graph(evaluator, given->system, false));

    if (runs_all_members(evaluator)) return evaluate_committee(evaluator, given->prediction);
    return evaluate_member(evaluator, evaluator->chosen == LS_ALL_MEMBERS ? 0 : evaluator->chosen,
                           given->prediction);
}

ls_status ls_evaluate_system(ls_evaluator *evaluator, const ls_system *system, double volume,
                             ls_prediction *prediction) {
    if (system->velocities && !evaluator->forces_only)
        return ls_fail(LS_ERR_ARG, "an evaluator that keeps its frames for a gradient gives no heat flux");
    evaluator->volume = volume;
    return run_call(&(call){evaluator, system, .prediction = prediction}, evaluate_system);
}

ls_status ls_evaluate_pairs(ls_evaluator *evaluator, const ls_frame *frame, const ls_neighbours *neighbours,
                            ls_prediction *prediction) {
    ls_system system;
    LS_CHECK(ls_system_of_frame(&evaluator->model->spec, frame, neighbours, &evaluator->types,
                                &evaluator->type_capacity, &system));
    return ls_evaluate_system(evaluator, &system, ls_frame_volume(frame), prediction);
}

static ls_status search_and_evaluate(ls_evaluator *evaluator, const ls_frame *frame,
                                     ls_prediction *prediction) {
    const ls_model_spec *spec = &evaluator->whole->spec;
    if (is_worth_sampling(evaluator, frame)) {
        ls_system typed;
        LS_CHECK(ls_system_of_frame(spec, frame, &(ls_neighbours){0}, &evaluator->types,
                                    &evaluator->type_capacity, &typed));
        LS_CHECK(ls_evaluator_admit_frame(evaluator, frame, typed.types, NULL));
    }

    ls_evaluator_make_way(evaluator);
    LS_CHECK(ls_neighbours_find(&evaluator->neighbours, frame, spec->r_max));
    ls_evaluator_lend_pairs(evaluator, evaluator->neighbours.pairs);
    return ls_evaluate_pairs(evaluator, frame, &evaluator->neighbours, prediction);
}

ls_status ls_evaluate(ls_evaluator *evaluator, const ls_frame *frame, ls_prediction *prediction) {
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = search_and_evaluate(evaluator, frame, prediction);
    ls_float_modes_leave(&modes);
    return status;
}

static ls_status describe_system(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const call *given = context;
    ls_evaluator *evaluator = given->evaluator;
    LS_CHECK(ls_evaluator_build_graph(evaluator, given->system, true));
    LS_CHECK(ls_evaluator_begin_member(evaluator, 0, true));

    ls_team_share(ls_pair_block_count(&evaluator->graph), measure_pairs, evaluator);
    ls_executor_run(evaluator->executor, NULL);

    ls_pick_features(&evaluator->model->routines.features, evaluator->model->spec.dtype,
                     ls_executor_output(evaluator->executor, LS_VALUE), given->system->owned_count,
                     given->features);
    return LS_OK;
}

ls_status ls_describe_system(ls_evaluator *evaluator, const ls_system *system, double *features) {
    return run_call(&(call){evaluator, system, .features = features}, describe_system);
}

ls_status ls_describe_pairs(ls_evaluator *evaluator, const ls_frame *frame, const ls_neighbours *neighbours,
                            double *features) {
    ls_system system;
    LS_CHECK(ls_system_of_frame(&evaluator->model->spec, frame, neighbours, &evaluator->types,
                                &evaluator->type_capacity, &system));
    return ls_describe_system(evaluator, &system, features);
}

void ls_evaluator_atom_virials(const ls_evaluator *evaluator, double (*virials)[3][3]) {
    const ls_graph *graph = &evaluator->graph;
    const fenv_t modes = ls_float_modes_enter();
    memset(virials, 0, graph->system.atom_count * sizeof *virials);

    for (size_t p = 0; p < graph->pair_count; p++) {
        const ls_graph_pair *pair = &graph->pairs[p];
        const double *gradient = evaluator->pair_gradients[p];
        for (size_t d = 0; d < 3; d++)
            for (size_t e = 0; e < 3; e++) {
                const double half = -0.25 * (gradient[d] * pair->vector[e] + gradient[e] * pair->vector[d]);
                virials[pair->atoms[0]][d][e] += half;
                virials[pair->atoms[1]][d][e] += half;
            }
    }
    ls_float_modes_leave(&modes);
}

/* The reverse of add_pairs(): the loss's derivative by each pair's dE/dvector is that vector's tangent. */
static void set_tangents(void *context, size_t block, size_t seat) {
    (void)seat;
    const ls_evaluator *evaluator = ((const call *)context)->evaluator;
    const ls_loss_slopes *slopes = ((const call *)context)->slopes;
    const ls_rows pairs = pair_block(&evaluator->graph, block);
    double strain[9];
    ls_find_strain((const double *)slopes->stress, evaluator->volume, strain);

    for (size_t p = pairs.first; p < pairs.first + pairs.count; p++) {
        const ls_graph_pair *pair = &evaluator->graph.pairs[p];
        double tangent[3];
        for (size_t d = 0; d < 3; d++) {
            tangent[d] = ls_dot3(strain + 3 * d, pair->vector);
            if (slopes->forces)
                tangent[d] += slopes->forces[3 * (size_t)pair->atoms[0] + d] -
                              slopes->forces[3 * (size_t)pair->atoms[1] + d];
        }
        ls_geometry_set_tangent(&evaluator->geometry, p, tangent);
    }
}

/* An atom's energy is  scale x + shift,  where x is the network's output. So the atom adds  by_energy x +
 * x'  to the gradient of its scale, and by_energy to that of its shift. */
static void find_gradient_by_type(const ls_evaluator *evaluator, const ls_packed *direct, double by_energy) {
    if (direct->term.storage == LS_NOWHERE) return;
    const ls_model *model = evaluator->model;
    const ls_system *system = &evaluator->graph.system;

    double partial[LS_MAX_TYPES][LS_LANES];
    memset(partial, 0, model->spec.type_count * sizeof *partial);
    for (size_t atom = 0; atom < system->owned_count; atom++)
        partial[system->types[atom]][atom % LS_LANES] +=
            direct == &model->scales
                ? by_energy * output_of(evaluator, LS_VALUE, atom) + output_of(evaluator, LS_TANGENT, atom)
                : by_energy;

    double *gradient = ls_gradient_of(&evaluator->gradients, direct->term.index);
    for (size_t type = 0; type < model->spec.type_count; type++)
        gradient[type] = ls_sum_sixteen(partial[type]);
}

static ls_status evaluate_gradient(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const call *given = context;
    ls_evaluator *evaluator = given->evaluator;
    LS_CHECK(ls_evaluator_begin_gradient(evaluator));
    ls_gradients_reset(&evaluator->gradients);

    ls_team_share(ls_pair_block_count(&evaluator->graph), set_tangents, context);

    run_network(evaluator, LS_SECOND, given->slopes->energy);
    find_gradient_by_type(evaluator, &evaluator->model->scales, given->slopes->energy);
    find_gradient_by_type(evaluator, &evaluator->model->shifts, given->slopes->energy);
    return LS_OK;
}

ls_status ls_evaluate_gradient(ls_evaluator *evaluator, const ls_loss_slopes *slopes,
                               const void *const **derived) {
    if (evaluator->forces_only) return ls_fail(LS_ERR_ARG, "this evaluator keeps nothing for a gradient");
    if (runs_all_members(evaluator))
        return ls_fail(LS_ERR_ARG, "only one member of a committee has a gradient");
    LS_CHECK(run_call(&(call){evaluator, .slopes = slopes}, evaluate_gradient));
    *derived = evaluator->gradients.touched;
    return LS_OK;
}
