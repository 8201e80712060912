#include "potential/device/convolution.h"

#include "potential/device/calls.h"
#include "potential/device/source.h"

static const ls_job_rows *rows_of(const ls_binding *binding, int kind) {
    return &binding->wave->rows[kind];
}

/* Reading tables */

/* `places` has a table for each of the rows' keys. Returns where each row lies in its own. */
static ls_job_view locate(const ls_binding *binding, const ls_job_rows *rows, ls_address places,
                          ls_address keys) {
    const ls_job_view located = ls_take_view(rows, sizeof(ls_located), 0);
    const ls_job_draft draft = {
        {LS_JOB_LOCATE, .keys = keys, .shape = places, .factor = binding->layout->model->cpu.cpu.grids->join},
        1,
        .out = {located},
        .in = {[LS_LENGTHS_IN] = ls_whole_view(rows->lengths, 1)}};
    ls_schedule_add(binding->schedule, rows, &draft);
    return located;
}

/* values, slopes [rows, width] = R and R', from the tables at the places in `located`. */
static void interpolate(const ls_binding *binding, const ls_job_rows *rows, ls_job_view located,
                        ls_address tables, ls_job_view values, ls_job_view slopes) {
    const size_t width = (size_t)values.operand.row_stride;
    const ls_job_draft draft = {{LS_JOB_INTERPOLATE, .components = 1, .width = (int32_t)width},
                                width / LS_FOUR,
                                .out = {values, slopes},
                                .in = {located, ls_whole_view(tables, width)}};
    ls_schedule_add(binding->schedule, rows, &draft);
}

void ls_add_look_up(const ls_binding *binding, const ls_call *call) {
    const ls_job_rows *edges = &binding->rows[LS_EDGES];
    const ls_job_view located = locate(binding, edges, binding->layout->two_body_places,
                                       binding->wave->graph.keys[LS_BY_BOTH - LS_BY_TYPE]);
    interpolate(binding, edges, located, binding->layout->two_body_tables,
                ls_bind_array(binding, call->out[0].index), ls_bind_array(binding, call->out[1].index));
}

/* Radial networks */

/* Runs a curve at the pairs' lengths, with two passes' arrays of its output. */
static void run_curve(const ls_binding *of_wave, const ls_job_rows *pairs, const ls_routine *curve,
                      const ls_job_view output[LS_PASSES]) {
    ls_binding binding = {of_wave->schedule, of_wave->layout, curve, .wave = of_wave->wave};
    binding.rows[LS_POINTS] = *pairs;
    if (LS_ALLOC(binding.arrays, curve->array_count) != LS_OK) {
        binding.schedule->status = LS_ERR_MEMORY;
        return;
    }

    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        binding.arrays[LS_OUTPUT + pass] = output[pass].array;
    ls_add_jobs_of(&binding, &curve->calls, 0, curve->calls.count);
    free(binding.arrays);
}

/* A wave's pairs all run the network, or all read tables, or do both if some table is missing. The tables
 * that exist then overwrite the network's rows. ls_device_pair_tables_direct() chooses. */
static void find_by_types(const ls_binding *binding, size_t index, const ls_convolution_arrays *arrays) {
    const ls_model_layout *layout = binding->layout;
    ls_job_rows pairs = *rows_of(binding, LS_PAIR_ROWS);
    pairs.extent = layout->pair_extents;
    run_curve(binding, &pairs, &layout->model->routines.radials[index].at_pairs,
              (ls_job_view[LS_PASSES]){[LS_VALUE] = arrays->values, [LS_TANGENT] = arrays->slopes});

    pairs.extent += (ls_address)sizeof(ls_extent);
    const ls_job_view located = locate(binding, &pairs, layout->radials[index].pair_places,
                                       binding->wave->graph.pair_keys[LS_BY_BOTH - LS_BY_TYPE]);
    interpolate(binding, &pairs, located, layout->radials[index].tables, arrays->values, arrays->slopes);
}

/* Sets R and R' of every pair: from tables by pair of types, from the network itself, or from its one
 * table. */
static void find_radial(const ls_binding *binding, size_t index, ls_convolution_arrays *arrays) {
    const ls_radial *radial = &binding->layout->model->routines.radials[index];
    const ls_radial_layout *placed = &binding->layout->radials[index];
    const ls_job_rows *pairs = rows_of(binding, LS_PAIR_ROWS);
    arrays->values = ls_take_reals(binding, pairs, radial->width);
    arrays->slopes = ls_take_reals(binding, pairs, radial->width);

    if (placed->pair_places && binding->routine != &binding->layout->model->routines.training) {
        find_by_types(binding, index, arrays);
        return;
    }
    if (arrays->most_level == LS_TABLE_LEVELS) {
        run_curve(binding, pairs, &radial->at_pairs,
                  (ls_job_view[LS_PASSES]){[LS_VALUE] = arrays->values, [LS_TANGENT] = arrays->slopes});
        return;
    }

    arrays->located = locate(binding, pairs, placed->state + (ls_address)offsetof(ls_table_state, place), 0);
    interpolate(binding, pairs, arrays->located, placed->tables, arrays->values, arrays->slopes);
}

/* Returns [pairs, width], in which a pair's row is the sum of its two edges' rows. */
static ls_job_view join_sides(const ls_binding *binding, ls_job_view by_edge) {
    const size_t width = (size_t)by_edge.operand.row_stride;
    const ls_job_draft draft = {{LS_JOB_JOIN_SIDES, .components = 1, .width = (int32_t)width},
                                width / LS_FOUR,
                                .out = {ls_take_reals(binding, rows_of(binding, LS_PAIR_ROWS), width)},
                                .in = {by_edge}};
    ls_schedule_add(binding->schedule, rows_of(binding, LS_PAIR_ROWS), &draft);
    return draft.out[0];
}

/* The table's gradient, in the three steps of kernels/tables.cl. The term stands under the coarsest
 * table's name, whatever the level. */
static void train_table(const ls_binding *binding, size_t index, const ls_convolution_arrays *arrays,
                        ls_job_view by_value, ls_job_view by_slope) {
    const ls_radial *radial = &binding->layout->model->routines.radials[index];
    const ls_job_rows *chunks = rows_of(binding, LS_CHUNK_ROWS);
    const size_t rows = ls_spline_coefficients(ls_level_intervals(arrays->most_level)),
                 count = rows * radial->width;
    ls_job job = {LS_JOB_LIST_EDGES, .components = (int32_t)rows, .width = (int32_t)radial->width,
                  .shape = binding->layout->radials[index].state};

    const ls_job_view edges =
        ls_whole_view(ls_take_rows(rows_of(binding, LS_EDGE_ROWS), LS_SPLINE_SUPPORT * sizeof(int32_t)), 0);
    const ls_job_view lists = ls_whole_view(ls_take_rows(chunks, rows * sizeof(ls_extent)), 0);
    ls_schedule_add(binding->schedule, chunks,
                    &(ls_job_draft){job, rows, .out = {edges, lists}, .in = {arrays->located}});

    const ls_job_view gathered = ls_take_reals(binding, chunks, count),
                      ends = ls_take_reals(binding, chunks, count);
    job.kind = LS_JOB_GATHER_EDGES;
    ls_schedule_add(binding->schedule, chunks,
                    &(ls_job_draft){job, count / LS_FOUR, .out = {gathered, ends},
                                    .in = {arrays->located, edges, lists, by_value, by_slope}});

    job.kind = LS_JOB_FOLD_ENDS;
    ls_schedule_add(binding->schedule, rows_of(binding, LS_FRAME_ROWS),
                    &(ls_job_draft){job, radial->width,
                                    .out = {ls_bind_terms(binding, radial->first_table, LS_NO_KEY, count)},
                                    .in = {gathered, ends, ls_whole_view(binding->layout->grid_list, 0)}});
}

static void train_radial(const ls_binding *binding, size_t index, const ls_convolution_arrays *arrays,
                         ls_job_view by_value, ls_job_view by_slope) {
    if (arrays->most_level < LS_TABLE_LEVELS) {
        train_table(binding, index, arrays, by_value, by_slope);
        return;
    }

    ls_job_view output[LS_PASSES] = {[LS_SECOND] = join_sides(binding, by_value)};
    output[LS_ADJOINT] = join_sides(binding, by_slope);
    run_curve(binding, rows_of(binding, LS_PAIR_ROWS),
              &binding->layout->model->routines.radials[index].through_pairs, output);
}

/* Convolutions */

/* The paths' panels, and right after them the node's. */
static void keep_panels(ls_schedule *schedule, const ls_convolution_shape *shape, size_t width,
                        ls_convolution_arrays *arrays) {
    const size_t count = width / LS_LANES;
    ls_path_panel *panels = ls_alloc(count, sizeof(ls_path_panel) + sizeof(ls_node_panel));
    if (!panels) {
        schedule->status = LS_ERR_MEMORY;
        return;
    }

    ls_node_panel *const first_node = (ls_node_panel *)(panels + count), *nodes = first_node;
    for (const ls_path_shape *path = shape->paths; path < shape->paths + shape->path_count; path++) {
        const int32_t step = (int32_t)(path->width / LS_LANES),
                      first = (int32_t)(path->radial_offset / LS_LANES);
        if (path == shape->paths || path->node_offset != path[-1].node_offset)
            for (int32_t k = 0; k < step; k++)
                *nodes++ = (ls_node_panel){first + k, step, 0};

        for (int32_t k = 0; k < step; k++) {
            panels[first + k] = (ls_path_panel){
                (int32_t)(100 * path->l1 + 10 * path->l2 + path->l3),
                (int32_t)path->node_offset + k * LS_LANES, (int32_t)path->width,
                (int32_t)path->message_offset + k * LS_LANES, (int32_t)path->message_component_stride};
            nodes[k - step].count++;
        }
    }

    arrays->node_panels = (size_t)(nodes - first_node);
    arrays->panels =
        ls_schedule_keep(schedule, panels, count * (sizeof(ls_path_panel) + sizeof(ls_node_panel)));
    free(panels);
}

void ls_prepare_convolution(const ls_binding *binding, const ls_convolution_shape *shape,
                            ls_convolution_arrays *arrays) {
    keep_panels(binding->schedule, shape, binding->layout->model->routines.radials[shape->radial].width,
                arrays);
    if (!arrays->is_interpolated) find_radial(binding, shape->radial, arrays);
}

/* Gives a block's convolution the harmonics of its links, and their stencils if it interpolates. */
static void measure_links(const ls_binding *binding, size_t index, const ls_convolution_arrays *arrays,
                          ls_job_draft *convolution) {
    const ls_model_layout *layout = binding->layout;
    const ls_radial_layout *placed = &layout->radials[index];
    const ls_job_rows *links = &binding->rows[LS_EDGES];
    ls_job_draft draft = {{LS_JOB_MEASURE_LINKS, .choice = binding->links}, .items = 1};
    draft.out[0] = convolution->in[LS_HARMONICS_IN] =
        ls_take_reals(binding, links, binding->routine->arrays[LS_HARMONICS].width);

    if (arrays->is_interpolated) {
        draft.job.factor = layout->model->cpu.cpu.grids->join;
        draft.job.key_count = placed->pair_places ? (int32_t)layout->model->spec.type_count : 0;
        draft.job.shape = placed->pair_places ? placed->pair_places
                                              : placed->state + (ls_address)offsetof(ls_table_state, place);
        draft.out[1] = convolution->in[LS_STENCILS_IN] =
            ls_take_reals(binding, links, LS_LINK_STENCIL_BYTES / layout->element_size);
        convolution->in[LS_RADIAL_IN] = ls_whole_view(placed->tables, (size_t)convolution->job.width);
    }
    ls_schedule_add(binding->schedule, links, &draft);
}

void ls_add_convolution(const ls_binding *binding, const ls_call *call, ls_convolution_arrays *arrays) {
    static const int kinds[LS_PASSES] = {[LS_VALUE] = LS_JOB_CONVOLVE_VALUE,
                                         [LS_ADJOINT] = LS_JOB_CONVOLVE_ADJOINT,
                                         [LS_TANGENT] = LS_JOB_CONVOLVE_TANGENT,
                                         [LS_SECOND] = LS_JOB_CONVOLVE_SECOND};
    const size_t index = call->convolution->radial,
                 width = binding->layout->model->routines.radials[index].width;
    const ls_model_spec *spec = &binding->layout->model->spec;
    const size_t channels = binding->placement ? ls_lean_channels(spec->dtype, ls_model_spec_l_max(spec)) : 1;
    ls_job_draft draft = {{kinds[call->pass], .components = (int32_t)arrays->node_panels,
                           .width = (int32_t)width, .shape = arrays->panels},
                          (ls_is_forward(call->pass) ? width : arrays->node_panels * LS_LANES) / channels,
                          .out = {ls_bind_array(binding, call->out[0].index)},
                          .in = {[LS_RADIAL_IN] = arrays->values, arrays->slopes}};

    for (size_t k = 0; k < LS_HARMONICS_IN; k++)
        draft.in[k] = ls_bind(binding, call->in[k], 1, 0);
    if (binding->placement)
        measure_links(binding, index, arrays, &draft);
    else
        draft.in[LS_HARMONICS_IN] = ls_bind_array(binding, LS_HARMONICS + LS_VALUE);

    if (call->pass == LS_TANGENT || call->pass == LS_SECOND)
        draft.in[LS_HARMONICS_IN + 1] = ls_bind_array(binding, LS_HARMONICS + LS_TANGENT);
    for (size_t k = 1; k < LS_JOB_OUTPUTS && call->pass == LS_SECOND; k++)
        draft.out[k] = ls_take_reals(binding, rows_of(binding, LS_EDGE_ROWS), width);
    ls_schedule_add(binding->schedule, &binding->rows[LS_ATOMS], &draft);

    if (call->pass == LS_SECOND) train_radial(binding, index, arrays, draft.out[1], draft.out[2]);
    if (call->pass != LS_ADJOINT) return;

    draft.job.kind = LS_JOB_CONVOLVE_EDGES;
    draft.items = LS_LANES / channels;
    draft.out[0] = ls_bind_array(binding, LS_HARMONICS + LS_ADJOINT);
    ls_schedule_add(binding->schedule, &binding->rows[LS_EDGES], &draft);

    /* The heat flux runs the same job again, with the node's tangent for the node and R for R'. */
    if (!ls_call_finds_powers(call)) return;
    draft.in[LS_NODE] = draft.in[LS_NODE_TANGENT];
    draft.in[LS_RADIAL_IN + 1] = draft.in[LS_RADIAL_IN];
    draft.out[0] = binding->wave->edge_powers;
    ls_schedule_add(binding->schedule, rows_of(binding, LS_EDGE_ROWS), &draft);
}
