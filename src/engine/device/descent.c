/* The norm and the update on a device. The host makes every decision, and finds the coefficients. */
#include "engine/device/replica.h"

static void launch(const ls_replica *replica, ls_engine_kernel kernel, size_t work_groups) {
    LS_LAUNCH(replica->kernels[kernel], work_groups, ls_buffer_argument(replica->buffer));
}

void ls_replica_measure(ls_replica *replica, const int64_t *sources) {
    const ls_arena *arena = replica->arena;
    const size_t length = (size_t)sources[arena->shape.optimizer->parameter_count];
    ls_buffer_upload(replica->buffer, (size_t)arena->regions.sources, sources, length * sizeof *sources);
    launch(replica, LS_GATHER_GRADIENTS, arena->blocks);
    ls_buffer_download(replica->squares, replica->buffer, (size_t)arena->regions.squares,
                       arena->blocks * sizeof(double));
}

ls_norm ls_replica_norm(const ls_replica *replica) {
    const ls_arena *arena = replica->arena;
    ls_norm norm = {.not_finite = SIZE_MAX};
    for (const ls_segment *segment = arena->segments; segment < arena->segments + arena->segment_count;
         segment++) {
        const double *squares = replica->squares + segment->first_block;
        for (size_t b = 0; b < ls_divide_up((size_t)segment->count, LS_NORM_BLOCK); b++)
            if (isfinite(squares[b]))
                ls_accumulator_add(&norm.powers, squares[b]);
            else
                norm.not_finite = ls_min_size(norm.not_finite, (size_t)segment->parameter);
    }
    return norm;
}

static int64_t way_to_move(const ls_optimizer *optimizer, const ls_parameter *parameter) {
    const ls_optimizer_options *rule = &optimizer->rules[parameter->rule];
    if (!ls_optimizer_moves(optimizer, parameter)) return LS_BY_NOTHING;
    if (ls_is_adam(rule->kind)) return rule->amsgrad ? LS_BY_AMSGRAD : LS_BY_ADAM;
    if (rule->kind == LS_MUON) return LS_BY_MUON;
    if (rule->momentum == 0) return LS_BY_GRADIENT;
    return rule->nesterov ? LS_BY_NESTEROV : LS_BY_MOMENTUM;
}

static void run_muon(const ls_replica *replica) {
    const ls_arena *arena = replica->arena;

    launch(replica, LS_MUON_BEGIN, arena->blocks);
    launch(replica, LS_MUON_NORMALIZE, arena->tiles);
    for (size_t round = 0; round < LS_MUON_ROUNDS; round++)
        for (size_t product = 0; product < LS_MUON_PRODUCTS; product++)
            LS_LAUNCH(replica->kernels[LS_MUON_MULTIPLY], arena->tiles, ls_buffer_argument(replica->buffer),
                      ls_size_argument(round), ls_size_argument(product));
    launch(replica, LS_MUON_MOVE, arena->blocks);
}

void ls_replica_update(ls_replica *replica) {
    const ls_arena *arena = replica->arena;
    const ls_optimizer *optimizer = arena->shape.optimizer;
    ls_descent_job *jobs = (ls_descent_job *)replica->table;
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        const ls_parameter *parameter = &optimizer->parameters[p];
        jobs[p] = (ls_descent_job){ls_optimizer_coefficients(optimizer, parameter),
                                   way_to_move(optimizer, parameter), parameter->has_gradient};
    }

    ls_buffer_upload(replica->buffer, (size_t)arena->regions.descents, jobs,
                     optimizer->parameter_count * sizeof *jobs);
    launch(replica, LS_DESCEND, arena->blocks);
    if (arena->tiles > 0) run_muon(replica);
}
