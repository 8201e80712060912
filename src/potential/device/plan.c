#include "potential/device/plan.h"

#include "potential/device/calls.h"

ls_status ls_wave_plan_start(ls_wave_plan *plan, const ls_model *model, const ls_routine *routine) {
    plan->routine = routine;
    LS_CHECK(LS_POOL_ALLOC(&plan->pool, plan->convolutions, model->routines.radial_count));
    LS_CHECK(LS_POOL_ALLOC(&plan->pool, plan->exchange_points, routine->second_half));
    LS_CHECK(LS_POOL_ALLOC(&plan->pool, plan->arrays.terms, model->weights.derived_count));
    return LS_POOL_ALLOC(&plan->pool, plan->temporaries, routine->array_count);
}

void ls_wave_plan_release(ls_wave_plan *plan) {
    ls_schedule_release(&plan->schedule);
    ls_pool_release(&plan->pool);
}

size_t ls_wave_plan_bytes(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS]) {
    size_t bytes = 2 * plan->arena.array_count * LS_ALIGNMENT;
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++) {
        if (rows[kind] * plan->arena.row_items[kind] > INT32_MAX - LS_JOB_THREADS) return SIZE_MAX;
        bytes += rows[kind] * plan->arena.row_bytes[kind];
    }
    return bytes;
}

/* The graph */

static void lay_out_header(ls_wave_plan *plan) {
    ls_wave_arrays *arrays = &plan->arrays;
    const ls_address extents = ls_arena_take(&plan->arena, LS_EXTENTS * sizeof(ls_extent));
    for (int kind = 0; kind < LS_ROW_KINDS; kind++)
        arrays->rows[kind] = (ls_job_rows){&plan->arena, kind, plan->capacity[kind],
                                           .extent = extents + kind * (ls_address)sizeof(ls_extent)};

    arrays->graph.extents = extents;
    arrays->graph.frames = ls_take_rows(&arrays->rows[LS_FRAME_ROWS], sizeof(ls_wave_frame));
    for (int kind = 0; kind < LS_KEY_KINDS; kind++)
        arrays->frame_keys[kind] = ls_take_rows(&arrays->rows[LS_KEYED_ROWS + kind], sizeof(ls_frame_key));
    plan->header_bytes = plan->arena.used;
}

/* Room for the records that are not stored, and for the labels of all. A record's size is linear in its rows,
 * but for its padding. */
static void lay_out_staging(ls_wave_plan *plan) {
    const ls_job_rows *rows = plan->arrays.rows;
    const int64_t many = LS_ALIGNMENT, empty = ls_record_layout_of(0, 0, 0).bytes;
    ls_take_rows(&rows[LS_FRAME_ROWS], (size_t)empty + LS_ALIGNMENT);
    ls_take_rows(&rows[LS_ATOM_ROWS], (size_t)((ls_record_layout_of(many, 0, 0).bytes - empty) / many));
    ls_take_rows(&rows[LS_PAIR_ROWS], (size_t)((ls_record_layout_of(0, many, 0).bytes - empty) / many));
    ls_take_rows(&rows[LS_EDGE_ROWS], (size_t)((ls_record_layout_of(0, 0, many).bytes - empty) / many));

    plan->arrays.graph.labels = ls_take_doubles(&rows[LS_FRAME_ROWS], LS_FRAME_NUMBERS).array;
    plan->arrays.graph.force_labels = ls_take_doubles(&rows[LS_ATOM_ROWS], 3).array;
}

static void lay_out_graph(ls_wave_plan *plan, size_t type_count) {
    ls_job_rows *rows = plan->arrays.rows, *atoms = &rows[LS_ATOM_ROWS], *pairs = &rows[LS_PAIR_ROWS],
                *edges = &rows[LS_EDGE_ROWS];
    ls_wave_graph *graph = &plan->arrays.graph;
    graph->type_count = (int64_t)type_count;
    graph->frame_of_atom = ls_take_rows(atoms, sizeof(int32_t));
    for (int which = 0; which <= LS_PAIRED; which++) {
        graph->starts[which] = ls_take_rows(atoms, sizeof(int32_t));
        ls_arena_take(&plan->arena, sizeof(int32_t)); /* for the end of the last atom's */
    }

    graph->pairs = ls_take_rows(pairs, sizeof(ls_graph_pair));
    graph->pair_sides = ls_take_rows(pairs, 2 * sizeof(int32_t));
    graph->pair_lengths = pairs->lengths = ls_take_doubles(pairs, 1).array;
    graph->edge_lengths = edges->lengths = ls_take_doubles(edges, 1).array;
    graph->receivers = ls_take_rows(edges, sizeof(int32_t));
    for (int which = LS_RECEIVED; which <= LS_SENT; which++)
        graph->links[which] = ls_take_rows(edges, sizeof(ls_link));
    for (int kind = 0; kind < LS_KEY_KINDS; kind++) {
        graph->keys[kind] = ls_take_rows(kind ? edges : atoms, sizeof(int32_t));
        graph->pair_keys[kind] = kind ? ls_take_rows(pairs, sizeof(int32_t)) : 0;
    }
}

/* The jobs around the network's, as in evaluator.c */

static void add(const ls_binding *binding, int rows, const ls_draft *draft) {
    ls_schedule_add(binding->schedule, &binding->wave->rows[rows], draft);
}

static void add_exchange(ls_wave_plan *plan, const ls_binding *binding, const ls_operand *node,
                         bool reverse) {
    plan->exchange_points[plan->exchange_count++] =
        (ls_exchange_point){ls_bind_array(binding, node->index).array, node->row_stride, reverse};
    ls_schedule_end_part(binding->schedule);
}

/* Ghosts send messages, but receive none. */
static void add_convolution(ls_wave_plan *plan, const ls_binding *all, const ls_binding *owned,
                            const ls_call *call) {
    const bool forward = ls_is_forward(call->pass), exchanges = plan->exchanges && call->exchanges;
    if (exchanges && ls_call_ghost_input(call)) add_exchange(plan, all, ls_call_ghost_input(call), false);
    ls_add_convolution(forward ? owned : all, call, &plan->convolutions[call->convolution->radial]);
    if (exchanges && !forward) add_exchange(plan, all, &call->out[0], true);
}

/* As on the CPU, ghosts take part in what comes before a forward pass's first convolution. */
static void add_network(ls_wave_plan *plan, const ls_binding *all, size_t first, size_t end) {
    ls_binding owned = *all;
    owned.rows[LS_ATOMS].extent =
        plan->arrays.graph.extents + LS_OWNED_EXTENT * (ls_address)sizeof(ls_extent);

    const ls_binding *binding = plan->routine->convolves ? all : &owned;
    for (const ls_call *call = plan->routine->calls.at + first; call < plan->routine->calls.at + end;
         call++) {
        if (plan->routine->convolves && call->pass == LS_TANGENT && call[-1].pass == LS_VALUE) binding = all;
        if (call->kind == LS_CALL_CONVOLVE) {
            add_convolution(plan, all, &owned, call);
            binding = &owned;
        } else if (call->kind == LS_CALL_LOOK_UP) {
            ls_add_look_up(binding, call);
        } else {
            ls_add_jobs(binding, call);
        }
    }
}

static ls_job_view by_type(const ls_binding *binding, const ls_packed *direct) {
    return ls_bind(binding, direct->weights, 1, 0);
}

static void add_seeds(const ls_binding *binding, ls_pass pass, ls_job_view slopes) {
    add(binding, LS_ATOM_ROWS,
        &(ls_draft){{.kind = LS_JOB_SEED},
                    LS_LANES,
                    .out = {ls_bind_array(binding, LS_OUTPUT + pass)},
                    .in = {by_type(binding, &binding->layout->model->scales), slopes}});
}

/* Returns the pairs' repulsions, if the model has any. */
static ls_job_view add_geometry(const ls_wave_plan *plan, const ls_binding *binding) {
    static const int joined[] = {LS_FRAME_ROWS, LS_ATOM_ROWS, LS_PAIR_ROWS, LS_EDGE_ROWS};
    const ls_model *model = binding->layout->model;
    const ls_job_rows *rows = plan->arrays.rows;
    for (int k = 0; k < (int)LS_COUNT(joined) && !plan->is_given_graph; k++)
        add(binding, joined[k], &(ls_draft){{LS_JOB_JOIN_FRAMES + k, .choice = joined[k]}, .items = 1});

    const ls_job_view repulsions =
        model->spec.zbl.units != LS_ZBL_NONE
            ? ls_take_doubles(&rows[LS_PAIR_ROWS], sizeof(ls_repulsion) / sizeof(double))
            : (ls_job_view){0};
    const ls_job_view adjoints = ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT);
    const ls_address zbl = ls_schedule_keep(binding->schedule, &binding->layout->zbl, sizeof(ls_job_zbl));
    add(binding, LS_PAIR_ROWS,
        &(ls_draft){{LS_JOB_HARMONICS, .shape = zbl},
                    1,
                    .out = {ls_bind_array(binding, LS_HARMONICS + LS_VALUE), adjoints, repulsions}});
    return repulsions;
}

static void add_features(ls_wave_plan *plan, const ls_binding *binding) {
    add_geometry(plan, binding);
    add_network(plan, binding, 0, plan->routine->calls.count);
}

static void begin_flux(ls_wave_plan *plan, const ls_binding *binding) {
    const ls_job_view velocities = ls_take_doubles(&plan->arrays.rows[LS_ATOM_ROWS], 3);
    plan->velocities = velocities.array;
    plan->arrays.edge_powers = ls_take_doubles(&plan->arrays.rows[LS_EDGE_ROWS], 1);
    add(binding, LS_PAIR_ROWS,
        &(ls_draft){{.kind = LS_JOB_MOTION},
                    1,
                    .out = {ls_bind_array(binding, LS_HARMONICS + LS_TANGENT), plan->arrays.edge_powers},
                    .in = {velocities}});
}

static void finish_flux(ls_wave_plan *plan, const ls_binding *binding, ls_job_view repulsions) {
    const ls_job_view powers = ls_take_doubles(&plan->arrays.rows[LS_PAIR_ROWS], 1),
                      fluxes = ls_take_doubles(&plan->arrays.rows[LS_ATOM_ROWS], 3);
    plan->atom_fluxes = fluxes.array;
    add(binding, LS_PAIR_ROWS,
        &(ls_draft){{.kind = LS_JOB_PAIR_POWERS},
                    1,
                    .out = {powers},
                    .in = {ls_whole_view(plan->velocities, 3), plan->arrays.edge_powers,
                           ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT), repulsions}});
    add(binding, LS_ATOM_ROWS, &(ls_draft){{.kind = LS_JOB_ATOM_FLUXES}, 1, .out = {fluxes}, .in = {powers}});
}

static void add_forces(ls_wave_plan *plan, const ls_binding *binding) {
    const ls_model *model = binding->layout->model;
    const ls_job_rows *rows = plan->arrays.rows;
    const ls_job_view repulsions = add_geometry(plan, binding);
    const ls_job_view adjoints = ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT);
    add_seeds(binding, LS_ADJOINT, (ls_job_view){0});
    if (plan->has_flux) begin_flux(plan, binding);
    add_network(plan, binding, 0, plan->routine->second_half);
    if (plan->has_flux) finish_flux(plan, binding, repulsions);

    const ls_job_view gradients = ls_take_doubles(&rows[LS_PAIR_ROWS], 3),
                      by_strain = ls_take_doubles(&rows[LS_ATOM_ROWS], 9);
    const ls_job_view energies = ls_whole_view(plan->energies, 1);
    plan->gradients = gradients.array;
    add(binding, LS_PAIR_ROWS,
        &(ls_draft){{.kind = LS_JOB_PAIR_GRADIENTS}, 1, .out = {gradients}, .in = {adjoints, repulsions}});
    add(binding, LS_ATOM_ROWS,
        &(ls_draft){{.kind = LS_JOB_FORCES},
                    1,
                    .out = {ls_whole_view(plan->forces, 3), energies, by_strain},
                    .in = {gradients, repulsions, ls_bind_array(binding, LS_OUTPUT + LS_VALUE),
                           by_type(binding, &model->scales), by_type(binding, &model->shifts)}});
    add(binding, LS_FRAME_ROWS,
        &(ls_draft){{.kind = LS_JOB_SUM_FRAMES},
                    (size_t)LS_FRAME_NUMBERS * LS_LANES,
                    .out = {ls_whole_view(plan->sums, LS_FRAME_NUMBERS)},
                    .in = {energies, by_strain}});
}

static void add_gradient_by_type(const ls_binding *binding, const ls_packed *direct, ls_job_view slopes) {
    const ls_model *model = binding->layout->model;
    if (direct->term.storage == LS_NOWHERE) return;
    ls_draft draft = {{LS_JOB_SUM_TYPES, .key_count = (int32_t)model->spec.type_count},
                      model->spec.type_count * LS_LANES,
                      .out = {ls_bind_terms(binding, direct->term.index, LS_NO_KEY, model->spec.type_count)},
                      .in = {slopes}};
    if (direct == &model->scales) {
        draft.in[1] = ls_bind_array(binding, LS_OUTPUT + LS_VALUE);
        draft.in[2] = ls_bind_array(binding, LS_OUTPUT + LS_TANGENT);
    }
    add(binding, LS_FRAME_ROWS, &draft);
}

static void add_gradient(ls_wave_plan *plan, const ls_binding *binding) {
    const ls_job_view slopes = ls_take_doubles(&plan->arrays.rows[LS_FRAME_ROWS], LS_FRAME_NUMBERS);
    const ls_job_view force_slopes = ls_take_doubles(&plan->arrays.rows[LS_ATOM_ROWS], 3);
    plan->slopes = slopes.array;
    plan->force_slopes = force_slopes.array;

    add(binding, LS_PAIR_ROWS,
        &(ls_draft){{.kind = LS_JOB_TANGENTS},
                    1,
                    .out = {ls_bind_array(binding, LS_HARMONICS + LS_TANGENT)},
                    .in = {slopes, force_slopes}});
    add_seeds(binding, LS_SECOND, slopes);
    add_network(plan, binding, plan->routine->second_half, plan->routine->calls.count);
    add_gradient_by_type(binding, &binding->layout->model->scales, slopes);
    add_gradient_by_type(binding, &binding->layout->model->shifts, slopes);
}

ls_status ls_wave_plan_make(ls_wave_plan *plan, const ls_model_layout *layout) {
    ls_wave_arrays *arrays = &plan->arrays;
    plan->arena = (ls_arena){.buffer = LS_WORK_BUFFER};
    plan->exchange_count = 0;
    memset(arrays->terms, 0, layout->model->weights.derived_count * sizeof *arrays->terms);
    memset(plan->temporaries, 0, plan->routine->array_count * sizeof *plan->temporaries);
    lay_out_header(plan);
    if (!plan->is_given_graph) lay_out_staging(plan);
    lay_out_graph(plan, layout->model->spec.type_count);
    plan->graph_bytes = plan->arena.used;
    plan->sums = ls_take_doubles(&arrays->rows[LS_FRAME_ROWS], LS_FRAME_NUMBERS).array;
    plan->energies = ls_take_doubles(&arrays->rows[LS_ATOM_ROWS], 1).array;
    plan->forces = ls_take_doubles(&arrays->rows[LS_ATOM_ROWS], 3).array;

    const ls_binding binding = {
        &plan->schedule,
        layout,
        plan->routine,
        plan->temporaries,
        .rows = {[LS_ATOMS] = arrays->rows[LS_ATOM_ROWS], [LS_EDGES] = arrays->rows[LS_EDGE_ROWS]},
        .wave = arrays};
    ls_schedule_restart(&plan->schedule, &arrays->graph);
    if (plan->routine == &layout->model->routines.features.routine)
        add_features(plan, &binding);
    else
        add_forces(plan, &binding);
    ls_schedule_end_part(&plan->schedule);
    if (plan->routine->second_half < plan->routine->calls.count) {
        add_gradient(plan, &binding);
        ls_schedule_end_part(&plan->schedule);
    }
    return plan->schedule.status;
}

ls_wave ls_wave_of_plan(const ls_wave_plan *plan, ls_buffer *work, const size_t rows[LS_ROW_KINDS]) {
    const ls_wave_graph *graph = &plan->arrays.graph;
    return (ls_wave){
        .frame_count = rows[LS_FRAME_ROWS],
        .atom_count = rows[LS_ATOM_ROWS],
        .buffer = work,
        .frames = ls_offset_of(graph->frames),
        .frame_of_atom = ls_offset_of(graph->frame_of_atom),
        .types = ls_offset_of(graph->keys[0]),
        .sums = ls_offset_of(plan->sums),
        .labels = ls_offset_of(graph->labels),
        .slopes = ls_offset_of(plan->slopes),
        .forces = ls_offset_of(plan->forces),
        .force_labels = ls_offset_of(graph->force_labels),
        .force_slopes = ls_offset_of(plan->force_slopes),
        .atom_energies = ls_offset_of(plan->energies),
    };
}
