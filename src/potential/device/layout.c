#include "potential/device/layout.h"

static void lay_out_grids(ls_model_layout *layout) {
    bool is_needed = false;
    for (size_t k = 0; k < layout->model->routines.radial_count; k++)
        is_needed |= ls_has_table(layout->model, k, LS_ONE_TABLE);

    for (size_t level = 0; level < LS_TABLE_LEVELS && is_needed; level++) {
        const ls_spline_grid *grid = ls_level_grid(layout->model->cpu.cpu.grids, level);
        const size_t count = ls_spline_coefficients(grid->intervals);
        ls_job_grid *placed = &layout->grids[level];
        placed->place = (ls_table_place){(int32_t)layout->grid_rows, (int32_t)grid->intervals};
        placed->gap = (int64_t)grid->gap;
        placed->join = grid->join;

        placed->dx_du = ls_arena_take(&layout->arena, count * sizeof(double));
        for (size_t k = 0; k < 4; k++)
            placed->solves[k / 2][k % 2] = ls_arena_take(&layout->arena, count * sizeof(ls_band_row));
        memcpy(placed->across, grid->across, sizeof placed->across);
        layout->grid_rows += ls_spline_rows(grid->intervals);
    }

    layout->grid_list = ls_arena_take(&layout->arena, sizeof layout->grids);
    layout->grid_lengths = ls_arena_take(&layout->arena, layout->grid_rows * sizeof(double));
}

static ls_status lay_out_radial(ls_pool *pool, ls_model_layout *layout, const ls_radial *radial,
                                ls_radial_layout *placed) {
    ls_arena *arena = &layout->arena;
    const size_t column_bytes = layout->grid_rows * layout->element_size;
    placed->tables = ls_arena_take(arena, radial->width * column_bytes);
    placed->halfway = ls_arena_take(arena, radial->width * layout->grid_rows * sizeof(double));
    placed->measures = ls_arena_take(arena, 2 * column_bytes);

    const ls_routine *curve = &radial->on_grid;
    LS_CHECK(LS_POOL_ALLOC(pool, placed->curve, curve->array_count));
    for (const ls_call *call = curve->calls.at; call < curve->calls.at + curve->calls.count; call++)
        for (size_t k = 0; k < LS_MOST_OPERANDS; k++) {
            const ls_operand *operand = LS_OPERAND_OF(call, k);
            if (operand->storage == LS_TEMPORARY && !placed->curve[operand->index])
                placed->curve[operand->index] =
                    ls_arena_take(arena, curve->arrays[operand->index].width * column_bytes);
        }
    return LS_OK;
}

static void lay_out_pair_tables(ls_model_layout *layout, const ls_radial *radial, ls_radial_layout *placed) {
    const size_t pairs = layout->model->spec.type_count * layout->model->spec.type_count;
    const size_t slot_bytes = ls_pair_slot_rows() * radial->width * layout->element_size;
    placed->tables = ls_arena_take(&layout->arena, ls_min_size(pairs, LS_PAIR_SLOTS) * slot_bytes);
    placed->pair_places = ls_arena_take(&layout->arena, pairs * sizeof(ls_table_place));
    if (!layout->pair_extents) layout->pair_extents = ls_arena_take(&layout->arena, 2 * sizeof(ls_extent));
}

static ls_status lay_out_unfolding(ls_pool *pool, ls_model_layout *layout) {
    const ls_weights *weights = &layout->model->weights;
    LS_CHECK(LS_POOL_ALLOC(pool, layout->unfolded, weights->group_count));
    for (size_t group = 0; group < weights->group_count; group++) {
        const ls_calls *calls = &weights->group_calls[group].pullback;
        for (const ls_call *call = calls->at; call < calls->at + calls->count; call++)
            if (call->kind == LS_CALL_UNFOLD)
                layout->unfolded[group] =
                    ls_arena_take(&layout->arena, call->keys * call->folds.at->embedding * call->folds.count *
                                                      layout->element_size);
    }
    return LS_OK;
}

ls_status ls_model_lay_out(ls_pool *pool, const ls_model *model, ls_model_layout *layout) {
    const ls_weights *weights = &model->weights;
    const size_t types = weights->type_count, radials = model->routines.radial_count;
    *layout = (ls_model_layout){model, ls_dtype_size(weights->dtype), .arena = {.buffer = LS_MODEL_BUFFER}};
    ls_arena *arena = &layout->arena;

    LS_CHECK(LS_POOL_ALLOC(pool, layout->working, weights->working_count));
    for (size_t k = 0; k < weights->working_count; k++)
        layout->working[k] = ls_arena_take(arena, weights->working[k].bytes);
    layout->sums = ls_arena_take(arena, weights->derived_count * sizeof(ls_address));
    layout->zbl = (ls_job_zbl){model->zbl.form, ls_arena_take(arena, types * sizeof(ls_zbl_atom))};

    LS_CHECK(lay_out_unfolding(pool, layout));
    lay_out_grids(layout);

    LS_CHECK(LS_POOL_ALLOC(pool, layout->radials, radials));
    const ls_address states = ls_arena_take(arena, radials * sizeof(ls_table_state));
    for (size_t k = 0; k < radials; k++) {
        layout->radials[k].state = states + (ls_address)(k * sizeof(ls_table_state));
        if (ls_has_table(model, k, LS_TABLES_BY_PAIR))
            lay_out_pair_tables(layout, &model->routines.radials[k], &layout->radials[k]);
        if (ls_has_table(model, k, LS_ONE_TABLE))
            LS_CHECK(lay_out_radial(pool, layout, &model->routines.radials[k], &layout->radials[k]));
    }

    if (model->cpu.two_body) {
        const size_t finest = ls_table_bytes(&model->cpu.two_body->table, LS_FINEST_TABLE);
        layout->two_body_places = ls_arena_take(arena, types * types * sizeof(ls_table_place));
        layout->two_body_tables =
            ls_arena_take(arena, ls_min_size(types * types * finest, LS_TWO_BODY_BYTES));
    }
    return LS_OK;
}
