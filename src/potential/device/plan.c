#include "potential/device/plan.h"

#include "potential/device/calls.h"
#include "potential/footprint.h"

/* A lean wave runs in LS_BLOCKS blocks. It needs this many atoms for each block's launches to fill a GPU. */
enum { LARGE_ATOMS = 1 << 16 };

ls_status ls_wave_plan_start(ls_wave_plan *plan, const ls_model *model, const ls_routine *routine) {
    plan->routine = routine;
    LS_CHECK(LS_POOL_ALLOC(&plan->pool, plan->convolutions, model->routines.radial_count));
    LS_CHECK(LS_POOL_ALLOC(&plan->pool, plan->exchange_points, routine->second_half));
    return LS_POOL_ALLOC(&plan->pool, plan->arrays.terms, model->weights.derived_count);
}

void ls_wave_plan_release(ls_wave_plan *plan) {
    ls_schedule_release(&plan->schedule);
    ls_pool_release(&plan->pool);
    free(plan->temporaries);
}

/* Memory */

bool ls_wave_is_lean(const size_t rows[LS_ROW_KINDS], size_t bytes, size_t large_bytes, size_t available) {
    if (bytes > available && rows[LS_FRAME_ROWS] == 1) return true;
    return large_bytes == SIZE_MAX ? rows[LS_FRAME_ROWS] == 1 && rows[LS_ATOM_ROWS] > LARGE_ATOMS
                                   : bytes > large_bytes;
}

size_t ls_wave_plan_bytes(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS]) {
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
        if (rows[kind] * plan->arena.row_items[kind] > INT32_MAX - LS_JOB_THREADS) return SIZE_MAX;
    if (!plan->is_lean) return ls_arena_bytes(&plan->arena, rows);

    const size_t around =
        ls_max_size(ls_arena_bytes(&plan->records, rows), ls_arena_bytes(&plan->results, rows));
    return ls_arena_bytes(&plan->arena, rows) + ls_max_size(around, ls_blocks_bytes(&plan->blocks, rows));
}

/* The most atoms that fit, with as many pairs and edges each as these have. */
static size_t count_fitting_atoms(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS],
                                  size_t available) {
    size_t fewer[LS_ROW_KINDS], low = 0, high = rows[LS_ATOM_ROWS];
    memcpy(fewer, rows, sizeof fewer);
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        for (size_t kind = LS_ATOM_ROWS; kind <= LS_EDGE_ROWS; kind++)
            fewer[kind] = ls_divide_up(rows[kind] * middle, rows[LS_ATOM_ROWS]);
        *(ls_wave_plan_bytes(plan, fewer) <= available ? &low : &high) = middle;
    }
    return low;
}

ls_status ls_wave_plan_refuse(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS],
                              const ls_device *device, size_t available) {
    const size_t atoms = rows[LS_ATOM_ROWS], bytes = ls_wave_plan_bytes(plan, rows);
    const size_t fitting = ls_safe_atom_count((double)count_fitting_atoms(plan, rows, available));
    const char *title = ls_device_get_info(device)->title;

    if (bytes == SIZE_MAX)
        return ls_fail(
            LS_ERR_MEMORY,
            "%zu atoms are more than %s can take at once: about %zu atoms at that density would fit", atoms,
            title, fitting);
    return ls_fail(
        LS_ERR_MEMORY,
        "%zu atoms need %.1f MB on %s, which has %.1f MB for them: about %zu atoms at that density "
        "would fit",
        atoms, (double)bytes / 1e6, title, (double)available / 1e6, fitting);
}

/* The wave's rows of a kind. In a lean plan their arrays come from `turn`, one of the arenas that share
 * memory. */
static ls_job_rows rows_in(ls_wave_plan *plan, ls_arena *turn, int kind) {
    ls_job_rows rows = plan->arrays.rows[kind];
    if (plan->is_lean) rows.arena = turn;
    return rows;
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

/* Room for the records that are not stored. A record's size is linear in its rows, but for its padding. */
static void lay_out_records(ls_wave_plan *plan) {
    const int64_t many = LS_ALIGNMENT, empty = ls_record_layout_of(0, 0, 0).bytes;
    const int64_t row_bytes[] = {
        [LS_FRAME_ROWS] = empty + LS_ALIGNMENT,
        [LS_ATOM_ROWS] = (ls_record_layout_of(many, 0, 0).bytes - empty) / many,
        [LS_PAIR_ROWS] = (ls_record_layout_of(0, many, 0).bytes - empty) / many,
        [LS_EDGE_ROWS] = (ls_record_layout_of(0, 0, many).bytes - empty) / many,
    };

    plan->records_offset = plan->arena.used;
    for (int kind = 0; kind < (int)LS_COUNT(row_bytes); kind++) {
        const ls_job_rows rows = rows_in(plan, &plan->records, kind);
        if (row_bytes[kind]) ls_take_rows(&rows, (size_t)row_bytes[kind]);
    }
}

static void lay_out_labels(ls_wave_plan *plan) {
    const ls_job_rows *rows = plan->arrays.rows;
    plan->arrays.graph.labels = ls_take_doubles(&rows[LS_FRAME_ROWS], LS_FRAME_NUMBERS).array;
    plan->arrays.graph.force_labels = ls_take_doubles(&rows[LS_ATOM_ROWS], 3).array;
}

/* A lean plan's convolutions measure their own links. */
static bool has_edge_rows(const ls_wave_plan *plan) {
    return !plan->is_lean || !plan->routine->convolves;
}

static ls_address take_if(bool is_read, const ls_job_rows *rows, size_t row_bytes) {
    return is_read ? ls_take_rows(rows, row_bytes) : 0;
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
    graph->keys[0] = ls_take_rows(atoms, sizeof(int32_t));
    for (int which = LS_RECEIVED; which <= LS_SENT; which++)
        graph->links[which] = ls_take_rows(edges, sizeof(ls_link));

    const bool by_edge = has_edge_rows(plan), by_pair = !plan->is_lean || !plan->reads_only_tables;
    graph->pair_lengths = pairs->lengths = take_if(by_pair, pairs, sizeof(double));
    graph->edge_lengths = edges->lengths = take_if(by_edge, edges, sizeof(double));
    graph->receivers = take_if(by_edge, edges, sizeof(int32_t));
    for (int kind = 1; kind < LS_KEY_KINDS; kind++) {
        graph->keys[kind] = take_if(by_edge, edges, sizeof(int32_t));
        graph->pair_keys[kind] = take_if(by_pair, pairs, sizeof(int32_t));
    }
}

/* The jobs around the network's, as in evaluator.c */

static void add(const ls_binding *binding, int rows, const ls_job_draft *draft) {
    ls_schedule_add(binding->schedule, &binding->wave->rows[rows], draft);
}

static void add_exchange(ls_wave_plan *plan, const ls_binding *binding, const ls_operand *node,
                         bool reverse) {
    plan->exchange_points[plan->exchange_count++] =
        (ls_exchange_point){ls_bind_array(binding, node->index).array, node->row_stride, reverse};
    ls_schedule_end_part(binding->schedule);
}

static void exchange_before(ls_wave_plan *plan, const ls_binding *binding, const ls_call *call) {
    if (plan->exchanges && ls_call_ghost_input(call))
        add_exchange(plan, binding, ls_call_ghost_input(call), false);
}

static void exchange_after(ls_wave_plan *plan, const ls_binding *binding, const ls_call *call) {
    if (plan->exchanges && call->exchanges && !ls_is_forward(call->pass))
        add_exchange(plan, binding, &call->out[0], true);
}

static void add_call(ls_wave_plan *plan, const ls_binding *binding, const ls_call *call) {
    if (call->kind == LS_CALL_CONVOLVE)
        ls_add_convolution(binding, call, &plan->convolutions[call->convolution->radial]);
    else if (call->kind == LS_CALL_LOOK_UP)
        ls_add_look_up(binding, call);
    else
        ls_add_jobs(binding, call);
}

static bool has_tables(const ls_wave_plan *plan, const ls_model_layout *layout, size_t radial) {
    return layout->radials[radial].pair_places ? plan->has_pair_tables
                                               : plan->convolutions[radial].most_level < LS_TABLE_LEVELS;
}

bool ls_wave_plan_reads_only_tables(const ls_wave_plan *plan, const ls_model_layout *layout) {
    bool all = true;
    for (size_t k = 0; k < layout->model->routines.radial_count; k++)
        all &= has_tables(plan, layout, k);
    return all;
}

static void prepare_if_first(ls_wave_plan *plan, const ls_binding *binding, const ls_call *call) {
    if (call->kind != LS_CALL_CONVOLVE || call->pass != LS_VALUE) return;
    const size_t radial = call->convolution->radial;
    plan->convolutions[radial].is_interpolated = plan->is_lean && has_tables(plan, binding->layout, radial);
    ls_prepare_convolution(binding, call->convolution, &plan->convolutions[radial]);
}

/* As on the CPU, ghosts take part in what comes before a forward pass's first convolution. They send
 * messages, but receive none. */
static void add_network(ls_wave_plan *plan, const ls_binding *all, size_t first, size_t end) {
    ls_binding owned = *all;
    owned.rows[LS_ATOMS].extent =
        plan->arrays.graph.extents + LS_OWNED_EXTENT * (ls_address)sizeof(ls_extent);

    const ls_binding *binding = plan->routine->convolves ? all : &owned;
    for (const ls_call *call = plan->routine->calls.at + first; call < plan->routine->calls.at + end;
         call++) {
        const bool convolves = call->kind == LS_CALL_CONVOLVE;
        if (plan->routine->convolves && call->pass == LS_TANGENT && call[-1].pass == LS_VALUE) binding = all;
        if (convolves) binding = &owned;

        exchange_before(plan, all, call);
        prepare_if_first(plan, all, call);
        add_call(plan, convolves && !ls_is_forward(call->pass) ? all : binding, call);
        exchange_after(plan, all, call);
    }
}

/* Runs a stretch block by block. With ghosts, a convolution is the first call of its stretch, so the
 * exchanges come before or after all the blocks. */
static void add_stretch(ls_wave_plan *plan, const ls_binding *whole, const ls_stretch *stretch) {
    const ls_call *first = whole->routine->calls.at + stretch->first,
                  *end = whole->routine->calls.at + stretch->end;
    int links = LS_RECEIVED;
    for (const ls_call *call = first; call < end; call++)
        if (call->kind == LS_CALL_CONVOLVE && call->pass == LS_ADJOINT) links = LS_SENT;

    exchange_before(plan, whole, first);
    for (size_t block = 0; block < LS_BLOCKS; block++) {
        const ls_binding binding = ls_block_begin(&plan->blocks, whole, stretch, links, block);
        for (const ls_call *call = first; call < end; call++)
            add_call(plan, &binding, call);
        ls_block_end(&plan->blocks, whole);
    }
    exchange_after(plan, whole, first);
}

/* Arrays that last through all the blocks are taken first, since the arenas that share memory follow them. */
static void add_lean_network(ls_wave_plan *plan, const ls_binding *whole) {
    const ls_placement *placement = plan->blocks.placement;
    ls_bind_array(whole, LS_OUTPUT + LS_VALUE);
    for (size_t k = 0; k < whole->routine->calls.count; k++)
        prepare_if_first(plan, whole, &whole->routine->calls.at[k]);

    plan->records = plan->results = (ls_arena){LS_WORK_BUFFER, .used = plan->arena.used};
    if (!plan->is_given_graph) lay_out_records(plan);
    ls_blocks_begin(&plan->blocks, whole, plan->arena.used);
    for (size_t k = 0; k < placement->stretch_count; k++)
        add_stretch(plan, whole, &placement->stretches[k]);
    ls_blocks_end(whole);
}

static void add_first_half(ls_wave_plan *plan, const ls_binding *binding) {
    if (plan->is_lean)
        add_lean_network(plan, binding);
    else
        add_network(plan, binding, 0, plan->routine->second_half);
}

static ls_job_view by_type(const ls_binding *binding, const ls_packed *direct) {
    return ls_bind(binding, direct->weights, 1, 0);
}

static void add_seeds(const ls_binding *binding, ls_pass pass, ls_job_view slopes) {
    add(binding, LS_ATOM_ROWS,
        &(ls_job_draft){{.kind = LS_JOB_SEED},
                        LS_LANES,
                        .out = {ls_bind_array(binding, LS_OUTPUT + pass)},
                        .in = {by_type(binding, &binding->layout->model->scales), slopes}});
}

static ls_job_view take_repulsions(ls_wave_plan *plan, const ls_binding *binding) {
    const ls_job_rows pairs = rows_in(plan, &plan->results, LS_PAIR_ROWS);
    if (binding->layout->model->spec.zbl.units == LS_ZBL_NONE) return (ls_job_view){0};
    return ls_take_doubles(&pairs, sizeof(ls_repulsion) / sizeof(double));
}

static void add_pair_job(const ls_binding *binding, ls_job_view harmonics, ls_job_view adjoints,
                         ls_job_view repulsions) {
    const ls_address zbl = ls_schedule_keep(binding->schedule, &binding->layout->zbl, sizeof(ls_job_zbl));
    add(binding, LS_PAIR_ROWS,
        &(ls_job_draft){{LS_JOB_HARMONICS, .shape = zbl}, 1, .out = {harmonics, adjoints, repulsions}});
}

static void add_geometry(const ls_wave_plan *plan, const ls_binding *binding, ls_job_view repulsions) {
    static const int joined[] = {LS_FRAME_ROWS, LS_ATOM_ROWS, LS_PAIR_ROWS, LS_EDGE_ROWS};
    for (int k = 0; k < (int)LS_COUNT(joined) && !plan->is_given_graph; k++)
        add(binding, joined[k], &(ls_job_draft){{LS_JOB_JOIN_FRAMES + k, .choice = joined[k]}, .items = 1});

    const ls_job_view adjoints = ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT);
    add_pair_job(binding,
                 has_edge_rows(plan) ? ls_bind_array(binding, LS_HARMONICS + LS_VALUE) : (ls_job_view){0},
                 adjoints, repulsions);
}

static void add_features(ls_wave_plan *plan, const ls_binding *binding) {
    add_geometry(plan, binding, (ls_job_view){0});
    add_first_half(plan, binding);
}

/* Before the network: the harmonics' tangents along the velocities. */
static void begin_flux(ls_wave_plan *plan, const ls_binding *binding) {
    const ls_job_view velocities = ls_take_doubles(&plan->arrays.rows[LS_ATOM_ROWS], 3);
    plan->velocities = velocities.array;
    plan->arrays.edge_powers = ls_take_doubles(&plan->arrays.rows[LS_EDGE_ROWS], 1);
    add(binding, LS_PAIR_ROWS,
        &(ls_job_draft){{.kind = LS_JOB_MOTION},
                        1,
                        .out = {ls_bind_array(binding, LS_HARMONICS + LS_TANGENT), plan->arrays.edge_powers},
                        .in = {velocities}});
}

/* After the network: each pair's power, and each atom's share of the flux. */
static void finish_flux(ls_wave_plan *plan, const ls_binding *binding, ls_job_view repulsions) {
    const ls_job_view powers = ls_take_doubles(&plan->arrays.rows[LS_PAIR_ROWS], 1),
                      fluxes = ls_take_doubles(&plan->arrays.rows[LS_ATOM_ROWS], 3);
    plan->atom_fluxes = fluxes.array;
    add(binding, LS_PAIR_ROWS,
        &(ls_job_draft){{.kind = LS_JOB_PAIR_POWERS},
                        1,
                        .out = {powers},
                        .in = {ls_whole_view(plan->velocities, 3), plan->arrays.edge_powers,
                               ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT), repulsions}});
    add(binding, LS_ATOM_ROWS,
        &(ls_job_draft){{.kind = LS_JOB_ATOM_FLUXES}, 1, .out = {fluxes}, .in = {powers}});
}

/* From the edges' adjoints to the pairs' gradients, the atoms' forces and energies, and each frame's sums. */
static void add_results(ls_wave_plan *plan, const ls_binding *binding, ls_job_view repulsions) {
    const ls_model *model = binding->layout->model;
    const ls_job_rows pairs = rows_in(plan, &plan->results, LS_PAIR_ROWS),
                      atoms = rows_in(plan, &plan->results, LS_ATOM_ROWS);
    const ls_job_view adjoints = ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT);
    const ls_job_view gradients = ls_take_doubles(&pairs, 3), by_strain = ls_take_doubles(&atoms, 9);
    const ls_job_view energies = ls_whole_view(plan->energies, 1);
    plan->gradients = gradients.array;

    add(binding, LS_PAIR_ROWS,
        &(ls_job_draft){
            {.kind = LS_JOB_PAIR_GRADIENTS}, 1, .out = {gradients}, .in = {adjoints, repulsions}});
    add(binding, LS_ATOM_ROWS,
        &(ls_job_draft){{.kind = LS_JOB_FORCES},
                        1,
                        .out = {ls_whole_view(plan->forces, 3), energies, by_strain},
                        .in = {gradients, repulsions, ls_bind_array(binding, LS_OUTPUT + LS_VALUE),
                               by_type(binding, &model->scales), by_type(binding, &model->shifts)}});
    add(binding, LS_FRAME_ROWS,
        &(ls_job_draft){{.kind = LS_JOB_SUM_FRAMES},
                        (size_t)LS_FRAME_NUMBERS * LS_LANES,
                        .out = {ls_whole_view(plan->sums, LS_FRAME_NUMBERS)},
                        .in = {energies, by_strain}});
}

/* A lean plan has room for the repulsions only once its network has run. */
static void add_forces(ls_wave_plan *plan, const ls_binding *binding) {
    const ls_job_view none = {0};
    ls_job_view repulsions = plan->is_lean ? none : take_repulsions(plan, binding);
    add_geometry(plan, binding, repulsions);
    add_seeds(binding, LS_ADJOINT, none);

    if (plan->has_flux) begin_flux(plan, binding);
    add_first_half(plan, binding);
    if (plan->has_flux) finish_flux(plan, binding, repulsions);

    if (plan->is_lean) repulsions = take_repulsions(plan, binding);
    if (plan->is_lean && repulsions.array) add_pair_job(binding, none, none, repulsions);
    add_results(plan, binding, repulsions);
}

static void add_gradient_by_type(const ls_binding *binding, const ls_packed *direct, ls_job_view slopes) {
    const ls_model *model = binding->layout->model;
    if (direct->term.storage == LS_NOWHERE) return;
    ls_job_draft draft = {
        {LS_JOB_SUM_TYPES, .key_count = (int32_t)model->spec.type_count},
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
        &(ls_job_draft){{.kind = LS_JOB_TANGENTS},
                        1,
                        .out = {ls_bind_array(binding, LS_HARMONICS + LS_TANGENT)},
                        .in = {slopes, force_slopes}});
    add_seeds(binding, LS_SECOND, slopes);
    add_network(plan, binding, plan->routine->second_half, plan->routine->calls.count);
    add_gradient_by_type(binding, &binding->layout->model->scales, slopes);
    add_gradient_by_type(binding, &binding->layout->model->shifts, slopes);
}

/* A network that needs no exchanges may be given ghosts all the same, so it is always placed for them. */
static ls_status place_blocks(ls_wave_plan *plan, ls_dtype dtype) {
    bool needs_exchanges = false;
    for (size_t k = 0; k < plan->routine->calls.count; k++)
        needs_exchanges |= plan->routine->calls.at[k].exchanges;
    return ls_blocks_place(&plan->blocks, &plan->pool, plan->routine, dtype,
                           plan->exchanges || !needs_exchanges);
}

static void lay_out_start(ls_wave_plan *plan, const ls_model_layout *layout) {
    ls_wave_arrays *arrays = &plan->arrays;
    plan->arena = (ls_arena){.buffer = LS_WORK_BUFFER};
    lay_out_header(plan);
    if (plan->is_lean)
        plan->blocks.extents = ls_arena_take(&plan->arena, sizeof(ls_block_extents[LS_CUTS][LS_BLOCKS]));
    if (!plan->is_given_graph && !plan->is_lean) lay_out_records(plan);
    if (!plan->is_given_graph) lay_out_labels(plan);

    lay_out_graph(plan, layout->model->spec.type_count);
    plan->graph_bytes = plan->arena.used;
    plan->sums = ls_take_doubles(&arrays->rows[LS_FRAME_ROWS], LS_FRAME_NUMBERS).array;
    plan->energies = ls_take_doubles(&arrays->rows[LS_ATOM_ROWS], 1).array;
    plan->forces = ls_take_doubles(&arrays->rows[LS_ATOM_ROWS], 3).array;
}

ls_status ls_wave_plan_make(ls_wave_plan *plan, const ls_model_layout *layout) {
    if (plan->is_lean) LS_CHECK(place_blocks(plan, layout->model->spec.dtype));
    const ls_routine *routine = plan->is_lean ? plan->blocks.placement->routine : plan->routine;

    LS_CHECK(LS_RESERVE(plan->temporaries, plan->temporary_capacity, routine->array_count));
    memset(plan->temporaries, 0, routine->array_count * sizeof *plan->temporaries);
    ls_wave_arrays *arrays = &plan->arrays;
    memset(arrays->terms, 0, layout->model->weights.derived_count * sizeof *arrays->terms);
    plan->exchange_count = 0;
    lay_out_start(plan, layout);

    const ls_binding binding = {
        &plan->schedule,
        layout,
        routine,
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

    if (plan->is_lean)
        plan->arena.used =
            ls_max_size(plan->blocks.widest.used, ls_max_size(plan->records.used, plan->results.used));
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
