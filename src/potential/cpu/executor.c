/* Choosing a frame's routines, and laying out their arrays. stretches.c runs them. */
#include "potential/cpu/executor.h"

#include "base/team.h"
#include "potential/cpu/executor_parts.h"
#include "potential/program/by_tensor.h"
#include "potential/program/chunks.h"
#include "potential/program/lean.h"

/* If a network with no convolution would keep more than this for a frame's gradient, it keeps nothing, and
 * runs the first half again. The bits are the same. */
enum { KEPT_BYTES = 256 << 20 };

ls_status ls_executor_create(ls_pool *pool, const ls_cpu_model *model, const ls_geometry *geometry,
                             ls_executor **out) {
    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    **out = (ls_executor){pool, model, geometry, .graph = geometry->graph};
    return model->routines->forces.convolves ? ls_convolver_start(&(*out)->convolver, pool, model, geometry)
                                             : LS_OK;
}

static ls_status place_lean(ls_executor *self, ls_placing how, ls_placement *placement) {
    ls_lean_routine *lean;
    LS_CHECK(LS_POOL_ALLOC(self->pool, lean, 1));
    LS_CHECK(ls_make_lean(self->pool, &self->model->routines->forces, how.has_ghosts, lean));
    how.cuts = lean->cuts;
    return ls_place_routine(self->pool, &lean->routine, self->geometry->dtype, how, placement);
}

static ls_status place_by_tensor(ls_executor *self, ls_placing how, ls_placement *placement) {
    ls_by_tensor_routine *ordered;
    LS_CHECK(LS_POOL_ALLOC(self->pool, ordered, 1));
    LS_CHECK(ls_order_by_tensor(self->pool, &self->model->routines->training, ordered));
    if (convolves(self)) LS_CHECK(ls_strands_start(&self->strands, self->pool, &self->convolver));
    how.cuts = ordered->cuts;
    return ls_place_routine(self->pool, &ordered->routine, self->geometry->dtype, how, placement);
}

/* Finds the placement of a mode's routine for this frame, and makes it if this is the first such frame. */
static ls_status place(ls_executor *self, mode which, const ls_placement **out) {
    const ls_routines *routines = self->model->routines;
    const ls_system *system = &self->graph->system;
    ls_placing how = {system->exchange || system->atom_count > system->owned_count,
                      .is_one_piece = which == TRAINING_AGAIN};
    ls_placement *placement = &self->placements[which][how.has_ghosts];
    *out = placement;
    if (placement->routine) return LS_OK;

    if (which == LEAN) return place_lean(self, how, placement);
    if (which == BY_TENSOR) return place_by_tensor(self, how, placement);

    const ls_routine *routine = which == FORCES      ? &routines->forces
                                : which == TABULATED ? &routines->tabulated
                                : which == FLUX      ? &routines->flux
                                : which == FEATURES  ? &routines->features.routine
                                                     : &routines->training;
    return ls_place_routine(self->pool, routine, self->geometry->dtype, how, placement);
}

static ls_status prepare_types(ls_executor *self, bool gradient_follows) {
    const ls_system *system = &self->graph->system;
    ls_cpu_prepare_types(self->model, system->types, system->owned_count);
    return ls_radial_pairs_begin(&self->convolver.pairs, gradient_follows);
}

ls_status ls_executor_begin_features(ls_executor *self) {
    LS_CHECK(prepare_types(self, false));
    return place(self, FEATURES, &self->halves[0]);
}

ls_status ls_executor_begin(ls_executor *self, bool gradient_follows) {
    const ls_graph *graph = self->graph;
    LS_CHECK(prepare_types(self, gradient_follows));

    if (ls_runs_flux_routine(self->model->routines, graph->system.velocities))
        return place(self, FLUX, &self->halves[0]);
    if (self->geometry->is_lean && convolves(self)) return place(self, LEAN, &self->halves[0]);
    if (!gradient_follows)
        return place(self, ls_cpu_has_two_body_tables(self->model) ? TABULATED : FORCES, &self->halves[0]);

    self->chunk_count =
        ls_chunk_count(&self->model->routines->training, graph->system.owned_count, graph->edge_count);
    LS_CHECK(place(self, TRAINING, &self->halves[0]));
    self->halves[1] = self->halves[0];

    const size_t *row_bytes = self->halves[0]->row_bytes;
    if (convolves(self) ||
        graph->system.owned_count * row_bytes[LS_OWNED_BANK] + graph->edge_count * row_bytes[LS_EDGE_BANK] <=
            KEPT_BYTES)
        return LS_OK;

    LS_CHECK(place(self, FORCES, &self->halves[0]));
    return place(self, TRAINING_AGAIN, &self->halves[1]);
}

/* Whether to share the gradient by tensor (program/by_tensor.h). That takes more arrays out of the blocks,
 * and passes them from core to core. Arrays by edge are so large that it pays only with two threads for
 * each chunk. */
static bool suits_tensors(const ls_executor *self, size_t threads) {
    if (self->chunk_count >= LS_MOST_OPEN_CHUNKS) return false;
    return convolves(self) ? threads > self->chunk_count : threads >= 2 * self->chunk_count;
}

/* Both placements have the first half's arrays in the same places. */
ls_status ls_executor_begin_gradient(ls_executor *self) {
    if (self->halves[0] != &self->placements[TRAINING][false]) return LS_OK;
    return place(self, suits_tensors(self, ls_team_idle() + 1) ? BY_TENSOR : TRAINING, &self->halves[1]);
}

size_t ls_executor_lay_out(ls_executor *self, ls_scratch *scratch, bool for_gradient) {
    const ls_placement *placement = self->halves[for_gradient];
    const ls_system *system = &self->graph->system;
    const ls_pass forward = for_gradient ? LS_TANGENT : LS_VALUE,
                  reverse = for_gradient ? LS_SECOND : LS_ADJOINT;
    const size_t output_bytes =
        placement->routine->arrays[LS_OUTPUT].width * self->model->cpu.kernels.element_size;
    ls_bank *given = &self->banks[LS_FIRST_GIVEN_BANK];
    given[LS_OUTPUT + forward].base = ls_scratch_take(scratch, system->owned_count, output_bytes);
    given[LS_OUTPUT + reverse].base = ls_scratch_take(scratch, system->owned_count, output_bytes);
    given[LS_HARMONICS + forward].base = self->geometry->harmonics[forward];
    given[LS_HARMONICS + LS_ADJOINT].base = (char *)self->geometry->edge_adjoints;

    const size_t spent = scratch->used;
    const size_t rows[LS_FRAME_BANKS] = {system->owned_count, system->atom_count, self->graph->edge_count};
    for (size_t k = 0; k < LS_FRAME_BANKS; k++) {
        const size_t bank = LS_OWNED_BANK + (for_gradient ? LS_FRAME_BANKS : 0) + k;
        self->banks[bank] =
            (ls_bank){ls_scratch_take(scratch, rows[k], placement->row_bytes[bank]), rows[k], 0};
    }

    self->by_seat = ls_scratch_take_for_seats(scratch, ls_block_scratch_bytes(self, for_gradient));
    if (convolves(self)) ls_convolver_lay_out(&self->convolver, scratch, for_gradient);
    if (for_gradient && convolves(self) && goes_by_tensor(self)) ls_strands_lay_out(&self->strands, scratch);
    if (for_gradient)
        self->parts = ls_gradient_parts_lay_out(
            self->model->cpu.weights, scratch,
            ls_min_size(self->chunk_count - 1, chunks_in_a_round(self, ls_team_size())));
    return spent;
}

void *ls_executor_output(const ls_executor *self, ls_pass pass) {
    return self->banks[LS_FIRST_GIVEN_BANK + LS_OUTPUT + pass].base;
}
