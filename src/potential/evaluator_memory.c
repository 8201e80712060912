/* An evaluator's memory: where a frame's arrays lie, and whether they fit. */
#include "base/team.h"
#include "potential/evaluator.h"
#include "potential/evaluator_parts.h"
#include "potential/footprint.h"
#include "potential/geometry/type_set.h"

/* Below this, a check of memory would be a noticeable part of the work. */
enum { LEAST_CHECKED_PAIRS = 4096 };

/* Laying out */

/* The arrays that are filled once the network has run. */
static void lay_out_results(ls_evaluator *evaluator, ls_scratch *scratch) {
    const ls_system *system = &evaluator->graph.system;
    LS_TAKE(scratch, evaluator->repulsions, has_zbl(evaluator) ? evaluator->graph.pair_count : 0);
    LS_TAKE(scratch, evaluator->atom_energies, system->owned_count);
    LS_TAKE(scratch, evaluator->forces, system->atom_count);
    LS_TAKE(scratch, evaluator->by_strain, system->atom_count);
    LS_TAKE(scratch, evaluator->pair_gradients, evaluator->graph.pair_count);
}

/* In a lean frame, the results take the place of the network's arrays. */
static void lay_out_forces(void *context, ls_scratch *scratch) {
    ls_evaluator *evaluator = context;
    if (evaluator->graph.system.velocities) ls_flux_lay_out(&evaluator->flux, &evaluator->geometry, scratch);
    ls_geometry_lay_out(&evaluator->geometry, scratch, false);
    const size_t spent = ls_executor_lay_out(evaluator->executor, scratch, false), end = scratch->used;

    if (evaluator->geometry.is_lean) scratch->used = spent;
    lay_out_results(evaluator, scratch);
    scratch->used = ls_max_size(scratch->used, end);
}

static void lay_out_gradient(void *context, ls_scratch *scratch) {
    ls_evaluator *evaluator = context;
    evaluator->gradients = ls_gradients_lay_out(&evaluator->model->weights, scratch);
    ls_geometry_lay_out(&evaluator->geometry, scratch, true);
    ls_executor_lay_out(evaluator->executor, scratch, true);
}

static ls_status begin_executor(ls_evaluator *evaluator, bool describes, bool is_lean) {
    evaluator->geometry.is_lean = is_lean;
    return describes ? ls_executor_begin_features(evaluator->executor)
                     : ls_executor_begin(evaluator->executor, !evaluator->forces_only);
}

/* Readies a member for the graph: as a lean frame, if its arrays would otherwise be large. */
static ls_status choose_routine(ls_evaluator *evaluator, size_t member, bool describes) {
    evaluator->model = ls_model_member(evaluator->whole, member);
    evaluator->executor = evaluator->executors[member];
    LS_CHECK(begin_executor(evaluator, describes, false));

    const bool may_be_lean = describes || (evaluator->forces_only && !evaluator->graph.system.velocities);
    if (!may_be_lean || ls_scratch_measure(lay_out_forces, evaluator) <= evaluator->large_bytes) return LS_OK;
    return begin_executor(evaluator, describes, true);
}

ls_status ls_evaluator_begin_member(ls_evaluator *evaluator, size_t member, bool describes) {
    LS_CHECK(choose_routine(evaluator, member, describes));
    return ls_scratch_fit(&evaluator->for_forces, lay_out_forces, evaluator);
}

ls_status ls_evaluator_begin_gradient(ls_evaluator *evaluator) {
    LS_CHECK(ls_executor_begin_gradient(evaluator->executor));
    return ls_scratch_fit(&evaluator->for_gradient, lay_out_gradient, evaluator);
}

/* Admitting a frame */

/* Adds the bytes of the member's arrays to `need`. The evaluator's graph must be an outline, and is
 * spoilt. */
static ls_status add_arrays(ls_evaluator *evaluator, bool describes, ls_footprint *need) {
    ls_graph *graph = &evaluator->graph;
    LS_CHECK(choose_routine(evaluator, 0, describes));
    need->growing_bytes += ls_scratch_measure(lay_out_forces, evaluator);
    if (runs_all_members(evaluator))
        need->growing_bytes += graph->pair_count * sizeof *evaluator->mean_gradients;
    if (evaluator->forces_only || describes) return LS_OK;

    /* The terms have room for every type, and only that of the frame's types is touched. */
    ls_type_set types = {0};
    ls_type_set_add(&types, graph->system.types, graph->system.atom_count);
    const size_t all = ls_scratch_measure(lay_out_gradient, evaluator);
    *graph = (ls_graph){0};
    const size_t terms = ls_scratch_measure(lay_out_gradient, evaluator);
    need->growing_bytes += all - terms;
    need->fixed_bytes += terms / evaluator->whole->spec.type_count * types.count;
    return LS_OK;
}

static ls_status check_memory(ls_evaluator *evaluator, const ls_system *system, bool describes) {
    const ls_graph built = evaluator->graph;
    evaluator->graph = (ls_graph){.is_directed = built.is_directed};
    ls_footprint need = {system->owned_count, .growing_bytes = ls_outline_graph(
                                                  &evaluator->graph, &evaluator->whole->spec, system)};

    const ls_status status = add_arrays(evaluator, describes, &need);
    evaluator->graph = built;
    LS_CHECK(status);

    const size_t held = ls_scratch_held(&built.scratch) + ls_scratch_held(&evaluator->for_forces) +
                        ls_scratch_held(&evaluator->for_gradient);
    return ls_check_memory(need, held);
}

/* If memory is short it tries again as a lean frame, and from then on every frame that can be lean is. */
static ls_status admit(ls_evaluator *evaluator, const ls_system *system, bool describes) {
    if (system->atom_count + system->pair_count < LEAST_CHECKED_PAIRS) return LS_OK;
    const ls_status status = check_memory(evaluator, system, describes);
    if (status != LS_ERR_MEMORY || evaluator->geometry.is_lean) return status;

    evaluator->large_bytes = 0;
    return check_memory(evaluator, system, describes);
}

ls_status ls_evaluator_admit(ls_evaluator *evaluator, const ls_system *system) {
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = admit(evaluator, system, false);
    ls_float_modes_leave(&modes);
    return status;
}

ls_status ls_evaluator_admit_frame(ls_evaluator *evaluator, const ls_frame *frame, const int32_t *types,
                                   const double *velocities) {
    if (!is_worth_sampling(evaluator, frame)) return LS_OK;
    const ls_system outline = {frame->atom_count, frame->atom_count, types,
                               .pair_count = ls_estimate_pairs(frame, evaluator->whole->spec.r_max),
                               .velocities = velocities};
    if (outline.pair_count) LS_CHECK(ls_evaluator_admit(evaluator, &outline));
    evaluator->admitted_atoms = frame->atom_count;
    return LS_OK;
}

/* Taking turns */

/* A list of pairs is needed only until the graph is built, and the network's arrays only after that. So each
 * gives its pages back while the other is in use. That is not worth the page faults for a short list. */
static size_t bytes_to_give_back(const ls_evaluator *evaluator) {
    const size_t bytes = evaluator->graph.system.pair_count * sizeof(ls_pair);
    return bytes > evaluator->large_bytes / 16 ? bytes : 0;
}

void ls_evaluator_make_way(ls_evaluator *evaluator) {
    const ls_scratch *arrays = &evaluator->for_forces;
    if (arrays->base) ls_discard(arrays->base, ls_min_size(bytes_to_give_back(evaluator), arrays->capacity));
}

void ls_evaluator_lend_pairs(ls_evaluator *evaluator, ls_pair *pairs) {
    evaluator->lent_pairs = pairs;
}

ls_status ls_evaluator_build_graph(ls_evaluator *evaluator, const ls_system *system, bool describes) {
    ls_pair *lent = evaluator->lent_pairs;
    evaluator->lent_pairs = NULL;

    LS_CHECK(admit(evaluator, system, describes));
    LS_CHECK(ls_graph_build(&evaluator->graph, &evaluator->whole->spec, system));
    if (lent && lent == system->pairs) ls_discard(lent, bytes_to_give_back(evaluator));
    return LS_OK;
}
