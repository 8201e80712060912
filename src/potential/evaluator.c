#include "potential/evaluator.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/team.h"
#include "potential/model_parts.h"

struct ls_evaluator {
    const ls_model *model;
    ls_pool pool;
    size_t threads;
    bool forces_only;

    int32_t *types;
    size_t type_capacity;
    ls_neighbours neighbours;
    ls_graph graph;
    double volume;

    ls_scratch for_forces, for_gradient;
    ls_geometry geometry;
    void *work;          /* the network's */
    ls_quantity outputs; /* the network's: channel 0 of each owned atom */
    double *atom_energies;
    double (*forces)[3], (*pair_gradients)[3];
    ls_sloped *repulsions; /* [pairs], of ZBL */
    ls_gradients gradients;
};

ls_status ls_evaluator_create(const ls_model *model, ls_evaluator **out) {
    *out = NULL;
    ls_evaluator *evaluator;
    LS_CHECK(LS_ALLOC(evaluator, 1));
    evaluator->model = model;
    evaluator->threads = 1;
    evaluator->for_gradient.is_sparse = true; /* it has room for every type, and for the finest tables */
    evaluator->geometry = (ls_geometry){
        .graph = &evaluator->graph,
        .dtype = model->spec.dtype,
        .l_max = ls_model_spec_l_max(&model->spec),
    };
    const ls_status status = model->architecture->create_work(&evaluator->pool, model->network,
                                                              &evaluator->geometry, &evaluator->work);
    if (status == LS_OK)
        *out = evaluator;
    else
        ls_evaluator_destroy(evaluator);
    return status;
}

void ls_evaluator_destroy(ls_evaluator *evaluator) {
    if (!evaluator) return;
    ls_scratch_release(&evaluator->for_forces);
    ls_scratch_release(&evaluator->for_gradient);
    ls_graph_release(&evaluator->graph);
    ls_neighbours_release(&evaluator->neighbours);
    ls_pool_release(&evaluator->pool);
    free(evaluator->types);
    free(evaluator);
}

void ls_evaluator_set_threads(ls_evaluator *evaluator, size_t threads) {
    evaluator->threads = evaluator->neighbours.threads = threads;
}

void ls_evaluator_keep_for_gradient(ls_evaluator *evaluator, bool keep) {
    evaluator->forces_only = !keep;
}

static bool has_zbl(const ls_evaluator *evaluator) {
    return evaluator->model->spec.zbl.units != LS_ZBL_NONE;
}

static void lay_out(void *context, ls_scratch *scratch) {
    ls_evaluator *evaluator = context;
    const ls_system *system = &evaluator->graph.system;
    const ls_layout layout = {scratch, evaluator->model->weights.kernels.element_size,
                              scratch == &evaluator->for_gradient, evaluator->forces_only};
    if (layout.for_gradient) {
        evaluator->gradients = ls_gradients_lay_out(&evaluator->model->weights, scratch);
    } else {
        LS_TAKE(scratch, evaluator->repulsions, has_zbl(evaluator) ? evaluator->graph.pair_count : 0);
        LS_TAKE(scratch, evaluator->atom_energies, system->owned_count);
        LS_TAKE(scratch, evaluator->forces, system->atom_count);
        LS_TAKE(scratch, evaluator->pair_gradients, evaluator->graph.pair_count);
    }
    ls_quantity_lay_out(&evaluator->outputs, &layout, system->owned_count, LS_LANES);
    ls_geometry_lay_out(&evaluator->geometry, &layout);
    evaluator->model->architecture->lay_out(evaluator->work, &layout);
}

static double output_of(const ls_evaluator *evaluator, ls_pass pass, size_t atom) {
    return ls_real_get(evaluator->model->spec.dtype, evaluator->outputs.data[pass], atom * LS_LANES);
}

/* Runs a forward pass, and then `pass` in reverse from `factor` times the energy. */
static void run_network(ls_evaluator *evaluator, ls_pass pass, double factor) {
    const ls_model *model = evaluator->model;
    const ls_system *system = &evaluator->graph.system;
    void *seeds = evaluator->outputs.data[pass];
    memset(seeds, 0, system->owned_count * LS_LANES * model->weights.kernels.element_size);
    for (size_t atom = 0; atom < system->owned_count; atom++)
        ls_real_set(model->spec.dtype, seeds, atom * LS_LANES,
                    factor * model->scales.values[system->types[atom]]);
    model->architecture->run(evaluator->work, evaluator->outputs,
                             pass == LS_SECOND ? &evaluator->gradients : NULL);
}

static void measure_pairs(void *context, size_t block, size_t worker) {
    (void)worker;
    const ls_evaluator *evaluator = context;
    const ls_rows pairs = ls_pair_block(&evaluator->graph, block);
    for (size_t p = pairs.first; p < pairs.first + pairs.count; p++)
        ls_geometry_evaluate(&evaluator->geometry, p);
    if (has_zbl(evaluator))
        ls_zbl_edges(&evaluator->model->zbl, &evaluator->graph, pairs.first, pairs.count,
                     evaluator->repulsions + pairs.first);
}

static void find_pair_gradients(void *context, size_t block, size_t worker) {
    (void)worker;
    const ls_evaluator *evaluator = context;
    const ls_rows pairs = ls_pair_block(&evaluator->graph, block);
    for (size_t p = pairs.first; p < pairs.first + pairs.count; p++) {
        double *gradient = evaluator->pair_gradients[p];
        ls_geometry_pair_gradient(&evaluator->geometry, p, gradient);
        if (!has_zbl(evaluator)) continue;
        const ls_graph_pair *pair = &evaluator->graph.pairs[p];
        const int edges = (pair->edges[0] != LS_NO_EDGE) + (pair->edges[1] != LS_NO_EDGE);
        const double along = edges * evaluator->repulsions[p].slope / pair->length;
        for (size_t d = 0; d < 3; d++)
            gradient[d] += along * pair->vector[d];
    }
}

/* Turns each pair's dE/dvector into forces and the virial. */
static void add_pairs(ls_evaluator *evaluator, ls_prediction *prediction) {
    const ls_graph *graph = &evaluator->graph;
    double by_strain[3][3] = {{0}};
    memset(evaluator->forces, 0, graph->system.atom_count * sizeof *evaluator->forces);
    for (size_t p = 0; p < graph->pair_count; p++) {
        const ls_graph_pair *pair = &graph->pairs[p];
        const double *given = evaluator->pair_gradients[p], gradient[3] = {given[0], given[1], given[2]};
        for (size_t side = 0; side < 2 && has_zbl(evaluator); side++)
            if (pair->edges[side] != LS_NO_EDGE)
                evaluator->atom_energies[pair->atoms[side]] += evaluator->repulsions[p].value;
        for (size_t d = 0; d < 3; d++) {
            evaluator->forces[pair->atoms[0]][d] += gradient[d];
            evaluator->forces[pair->atoms[1]][d] -= gradient[d];
            for (size_t e = 0; e < 3; e++)
                by_strain[d][e] += gradient[d] * pair->vector[e];
        }
    }
    for (size_t d = 0; d < 3; d++)
        for (size_t e = 0; e < 3; e++) {
            const double symmetric = 0.5 * (by_strain[d][e] + by_strain[e][d]);
            prediction->virial[d][e] = -symmetric;
            prediction->stress[d][e] = evaluator->volume > 0 ? symmetric / evaluator->volume : NAN;
        }
}

/* What a public call was given. */
typedef struct {
    ls_evaluator *evaluator;
    const ls_system *system;
    ls_prediction *prediction;
    const ls_loss_slopes *slopes;
} call;

/* With one thread it stays in the caller's team, whose idle threads then help. */
static ls_status run_call(call *given, ls_task task) {
    if (given->evaluator->threads > 1) return ls_team_run(given->evaluator->threads, 1, task, given);
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = task(given, 0, 0);
    ls_float_modes_leave(&modes);
    return status;
}

static ls_status evaluate_system(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const call *given = context;
    ls_evaluator *evaluator = given->evaluator;
    const ls_system *system = given->system;
    ls_prediction *prediction = given->prediction;
    const ls_model *model = evaluator->model;
    LS_CHECK(ls_graph_build(&evaluator->graph, &model->spec, system));
    LS_CHECK(ls_scratch_fit(&evaluator->for_forces, lay_out, evaluator));
    const size_t blocks = ls_pair_block_count(&evaluator->graph);
    ls_team_share(blocks, measure_pairs, evaluator);
    run_network(evaluator, LS_ADJOINT, 1);
    ls_team_share(blocks, find_pair_gradients, evaluator);

    *prediction = (ls_prediction){.atom_energies = evaluator->atom_energies,
                                  .forces = (const double *)evaluator->forces};
    for (size_t atom = 0; atom < system->owned_count; atom++) {
        const int32_t type = system->types[atom];
        evaluator->atom_energies[atom] =
            model->scales.values[type] * output_of(evaluator, LS_VALUE, atom) + model->shifts.values[type];
    }
    add_pairs(evaluator, prediction);
    for (size_t atom = 0; atom < system->owned_count; atom++)
        prediction->energy += evaluator->atom_energies[atom];
    return LS_OK;
}

ls_status ls_evaluate_system(ls_evaluator *evaluator, const ls_system *system, double volume,
                             ls_prediction *prediction) {
    evaluator->volume = volume;
    return run_call(&(call){evaluator, system, .prediction = prediction}, evaluate_system);
}

ls_status ls_evaluate_pairs(ls_evaluator *evaluator, const ls_frame *frame, const ls_neighbours *neighbours,
                            ls_prediction *prediction) {
    const ls_model_spec *spec = &evaluator->model->spec;
    LS_CHECK(LS_RESERVE(evaluator->types, evaluator->type_capacity, frame->atom_count));
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        evaluator->types[atom] = spec->type_of_element[frame->atomic_numbers[atom]];
        if (evaluator->types[atom] == LS_NO_TYPE)
            return ls_fail(LS_ERR_INPUT, "atom %zu is %s, an element that the model lacks", atom + 1,
                           ls_element_symbol(frame->atomic_numbers[atom]));
    }
    const ls_system system = {
        .atom_count = frame->atom_count,
        .owned_count = frame->atom_count,
        .types = evaluator->types,
        .pairs = neighbours->pairs,
        .pair_count = neighbours->count,
    };
    return ls_evaluate_system(evaluator, &system, ls_frame_volume(frame), prediction);
}

ls_status ls_evaluate(ls_evaluator *evaluator, const ls_frame *frame, ls_prediction *prediction) {
    const fenv_t modes = ls_float_modes_enter();
    ls_status status = ls_neighbours_find(&evaluator->neighbours, frame, evaluator->model->spec.r_max);
    if (status == LS_OK) status = ls_evaluate_pairs(evaluator, frame, &evaluator->neighbours, prediction);
    ls_float_modes_leave(&modes);
    return status;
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
static void set_tangents(void *context, size_t block, size_t worker) {
    (void)worker;
    const ls_evaluator *evaluator = ((const call *)context)->evaluator;
    const ls_loss_slopes *slopes = ((const call *)context)->slopes;
    const ls_rows pairs = ls_pair_block(&evaluator->graph, block);
    double strain[3][3] = {{0}};
    for (size_t d = 0; d < 3 && evaluator->volume > 0; d++)
        for (size_t e = 0; e < 3; e++)
            strain[d][e] = 0.5 * (slopes->stress[d][e] + slopes->stress[e][d]) / evaluator->volume;
    for (size_t p = pairs.first; p < pairs.first + pairs.count; p++) {
        const ls_graph_pair *pair = &evaluator->graph.pairs[p];
        double tangent[3];
        for (size_t d = 0; d < 3; d++) {
            tangent[d] = strain[d][0] * pair->vector[0] + strain[d][1] * pair->vector[1] +
                         strain[d][2] * pair->vector[2];
            if (slopes->forces)
                tangent[d] += slopes->forces[3 * (size_t)pair->atoms[0] + d] -
                              slopes->forces[3 * (size_t)pair->atoms[1] + d];
        }
        ls_geometry_set_tangent(&evaluator->geometry, p, tangent);
    }
}

static void add_scale_and_shift_gradients(ls_evaluator *evaluator, double by_energy) {
    const ls_model *model = evaluator->model;
    const ls_system *system = &evaluator->graph.system;
    double *scales = ls_direct_gradient(&model->scales, &evaluator->gradients);
    double *shifts = ls_direct_gradient(&model->shifts, &evaluator->gradients);
    for (size_t atom = 0; atom < system->owned_count; atom++) {
        if (scales)
            scales[system->types[atom]] +=
                by_energy * output_of(evaluator, LS_VALUE, atom) + output_of(evaluator, LS_TANGENT, atom);
        if (shifts) shifts[system->types[atom]] += by_energy;
    }
}

static ls_status evaluate_gradient(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const call *given = context;
    ls_evaluator *evaluator = given->evaluator;
    LS_CHECK(ls_scratch_fit(&evaluator->for_gradient, lay_out, evaluator));
    ls_gradients_reset(&evaluator->gradients);
    ls_team_share(ls_pair_block_count(&evaluator->graph), set_tangents, context);
    run_network(evaluator, LS_SECOND, given->slopes->energy);
    add_scale_and_shift_gradients(evaluator, given->slopes->energy);
    return LS_OK;
}

ls_status ls_evaluate_gradient(ls_evaluator *evaluator, const ls_loss_slopes *slopes,
                               const void *const **derived) {
    if (evaluator->forces_only) return ls_fail(LS_ERR_ARG, "this evaluator keeps nothing for a gradient");
    LS_CHECK(run_call(&(call){evaluator, .slopes = slopes}, evaluate_gradient));
    *derived = evaluator->gradients.touched;
    return LS_OK;
}
