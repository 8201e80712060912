#include "potential/device/weights.h"

#include "potential/device/calls.h"

static void upload(const ls_device_weights *self, ls_address to, const void *from, size_t bytes) {
    if (bytes) ls_buffer_upload(self->buffer, ls_offset_of(to), from, bytes);
}

static size_t radial_count(const ls_device_weights *self) {
    return self->layout.model->routines.radial_count;
}

static const ls_spline_grid *grid_of(const ls_model_layout *layout, size_t level) {
    return ls_level_grid(layout->model->cpu.cpu.grids, level);
}

static bool has_table(const ls_device_weights *self, size_t radial) {
    return self->levels[radial] < LS_TABLE_LEVELS;
}

/* Tells the kernels each table's level, and which rows of the grids to fit. */
static void upload_states(ls_device_weights *self) {
    const ls_model_layout *layout = &self->layout;
    if (!radial_count(self) || !layout->grid_rows) return;

    for (size_t k = 0; k < radial_count(self); k++) {
        const size_t level = has_table(self, k) ? self->levels[k] : 0;
        const ls_table_place place = layout->grids[level].place;
        self->finest_levels[k] = ls_max_size(self->finest_levels[k], level);
        self->states[k] =
            (ls_table_state){{0, (int32_t)ls_rows_through(layout, self->finest_levels[k])},
                             {place.first_row, (int32_t)ls_spline_coefficients((size_t)place.intervals)},
                             place,
                             .level = (int32_t)level};
    }
    upload(self, layout->radials[0].state, self->states, radial_count(self) * sizeof *self->states);
}

/* Setting up */

static ls_status upload_grids(const ls_device_weights *self) {
    const ls_model_layout *layout = &self->layout;
    double *lengths;
    LS_CHECK(LS_ALLOC(lengths, layout->grid_rows));

    for (size_t level = 0; level < LS_TABLE_LEVELS && layout->grid_rows; level++) {
        const ls_spline_grid *grid = grid_of(layout, level);
        const ls_job_grid *placed = &layout->grids[level];
        const size_t count = ls_spline_coefficients(grid->intervals);
        upload(self, placed->dx_du, grid->dx_du, count * sizeof(double));
        for (size_t k = 0; k < 4; k++)
            upload(self, placed->solves[k / 2][k % 2], grid->solves[k / 2][k % 2],
                   count * sizeof(ls_band_row));

        double *own = memcpy(lengths + placed->place.first_row, grid->points, count * sizeof *own);
        for (size_t i = 0; i < grid->intervals; i++)
            own[count + i] = ls_spline_length(grid, (double)i + 0.5);
    }

    upload(self, layout->grid_list, layout->grids, sizeof layout->grids);
    upload(self, layout->grid_lengths, lengths, layout->grid_rows * sizeof *lengths);
    free(lengths);
    return LS_OK;
}

static void upload_working(const ls_device_weights *self) {
    const ls_weights *weights = &self->layout.model->weights;
    for (size_t k = 0; k < weights->working_count; k++)
        upload(self, self->layout.working[k], weights->working[k].values, weights->working[k].bytes);
}

ls_status ls_device_weights_start(ls_device_weights *self, const ls_model *model, ls_device *device) {
    const size_t radials = model->routines.radial_count, types = model->spec.type_count;
    ls_pool *pool = &self->pool;
    self->device = device;

    LS_CHECK(ls_model_lay_out(pool, model, &self->layout));
    LS_CHECK(LS_POOL_ALLOC(pool, self->levels, radials));
    LS_CHECK(LS_POOL_ALLOC(pool, self->finest_levels, radials));
    LS_CHECK(LS_POOL_ALLOC(pool, self->states, radials));
    LS_CHECK(LS_POOL_ALLOC(pool, self->measures, radials * self->layout.grid_rows * 2));
    LS_CHECK(LS_POOL_ALLOC(pool, self->scheduled_levels, 2 * radials));
    LS_CHECK(LS_POOL_ALLOC(pool, self->sums, model->weights.derived_count));

    for (size_t k = 0; k < radials; k++)
        self->levels[k] = ls_has_table(model, k, LS_ONE_TABLE) ? 0 : LS_TABLE_LEVELS;
    if (!device) return LS_OK;

    LS_CHECK(ls_compile_kernels(device, &model->routines, model->spec.dtype,
                                ls_model_spec_l_max(&model->spec), self->kernels));
    LS_CHECK(ls_buffer_create(device, self->layout.arena.used, &self->buffer));
    upload_working(self); /* for the constants, and the padding */
    upload(self, self->layout.zbl.atoms, model->zbl.atoms, types * sizeof *model->zbl.atoms);
    return upload_grids(self);
}

ls_status ls_device_weights_kernels(ls_device_weights *self, bool is_lean, ls_kernel *const **kernels) {
    const ls_model *model = self->layout.model;
    *kernels = is_lean ? self->lean_kernels : self->kernels;
    if (!is_lean || self->lean_kernels[LS_KERNEL_BLOCKS]) return LS_OK;

    memcpy(self->lean_kernels, self->kernels, sizeof self->kernels);
    return ls_compile_lean_kernels(self->device, &model->routines, model->spec.dtype,
                                   ls_model_spec_l_max(&model->spec), self->lean_kernels);
}

void ls_device_weights_release(ls_device_weights *self) {
    ls_schedule_release(&self->preparing);
    ls_schedule_release(&self->pulling_back);
    ls_buffer_destroy(self->buffer);
    ls_pool_release(&self->pool);
}

/* From the host */

static ls_status upload_two_body(const ls_device_weights *self) {
    const ls_model *model = self->layout.model;
    const ls_two_body *tables = model->cpu.two_body;
    const size_t pairs = model->spec.type_count * model->spec.type_count;
    const size_t row_bytes = tables->table.width * self->layout.element_size;
    ls_table_place *places;
    LS_CHECK(LS_ALLOC(places, pairs));

    for (size_t k = 0; k < pairs; k++)
        places[k] = (ls_table_place){(int32_t)(tables->by_pair[k].start / row_bytes),
                                     (int32_t)tables->by_pair[k].intervals};

    upload(self, self->layout.two_body_places, places, pairs * sizeof *places);
    upload(self, self->layout.two_body_tables, tables->rows, tables->used_bytes);
    free(places);
    return LS_OK;
}

ls_status ls_device_weights_take_from_host(ls_device_weights *self) {
    const ls_model_layout *layout = &self->layout;
    const ls_cpu_model *host = &layout->model->cpu;
    if (self->is_from_host && self->host_preparations == host->preparations) return LS_OK;

    int32_t types[LS_MAX_TYPES];
    for (int32_t type = 0; type < LS_MAX_TYPES; type++)
        types[type] = type;
    ls_cpu_prepare_types(host, types, layout->model->spec.type_count);
    upload_working(self);

    for (size_t k = 0; k < radial_count(self); k++) {
        const ls_table *table = &host->radials[k].table;
        self->levels[k] = table->level;
        if (!has_table(self, k)) continue;
        const size_t skipped =
            (size_t)layout->grids[table->level].place.first_row * table->width * layout->element_size;
        upload(self, layout->radials[k].tables + (ls_address)skipped, table->rows,
               ls_table_bytes(table, ls_table_intervals(table)));
    }
    upload_states(self);

    self->has_two_body_tables = ls_cpu_has_two_body_tables(host);
    if (self->has_two_body_tables) LS_CHECK(upload_two_body(self));
    self->is_from_host = true;
    self->host_preparations = host->preparations;
    return LS_OK;
}

/* The schedules */

/* The binding for a radial network at the points of the grids. `extent` is the offset, in ls_table_state,
 * of the rows that it runs on. */
static ls_binding on_grid(ls_binding binding, size_t radial, size_t extent, size_t capacity) {
    const ls_model_layout *layout = binding.layout;
    binding.routine = &layout->model->routines.radials[radial].on_grid;
    binding.arrays = layout->radials[radial].curve;
    binding.rows[LS_POINTS] = (ls_job_rows){.kind = LS_ROW_KINDS,
                                            .capacity = capacity,
                                            .extent = layout->radials[radial].state + (ls_address)extent,
                                            .lengths = layout->grid_lengths};
    return binding;
}

/* The network is evaluated in the middle of every interval, so that the probes need no second round. */
static void add_fitting(const ls_binding *group, size_t radial, size_t level) {
    const ls_model_layout *layout = group->layout;
    const ls_radial_layout *placed = &layout->radials[radial];
    const ls_binding binding =
        on_grid(*group, radial, offsetof(ls_table_state, fitted), ls_rows_through(layout, level));
    const ls_job_rows *rows = &binding.rows[LS_POINTS];
    ls_add_jobs_of(&binding, &binding.routine->calls, 0, binding.routine->second_half);

    const ls_job_view slopes = ls_bind_array(&binding, LS_OUTPUT + LS_TANGENT);
    const size_t width = (size_t)slopes.operand.row_stride;
    const ls_job_view tables = ls_whole_view(placed->tables, width);
    const ls_job_rows levels = {.kind = LS_ROW_KINDS, .capacity = level + 1};
    ls_job job = {LS_JOB_FIT, .width = (int32_t)width, .key_count = (int32_t)levels.capacity,
                  .shape = layout->grid_list};

    ls_schedule_add(
        binding.schedule, &levels,
        &(ls_job_draft){job, width, .out = {tables, ls_whole_view(placed->halfway, width)}, .in = {slopes}});

    job.kind = LS_JOB_MEASURE;
    ls_schedule_add(binding.schedule, rows,
                    &(ls_job_draft){job, (size_t)2 * LS_LANES, .out = {ls_whole_view(placed->measures, 2)},
                                    .in = {slopes, tables, ls_whole_view(layout->grid_lengths, 1)}});
}

static void add_unfitting(const ls_binding *group, size_t radial, size_t level) {
    const ls_model_layout *layout = group->layout;
    const ls_radial *network = &layout->model->routines.radials[radial];
    const ls_binding binding = on_grid(*group, radial, offsetof(ls_table_state, points),
                                       ls_spline_coefficients(ls_level_intervals(level)));
    const ls_operand sums = ls_operand_in(
        LS_SUM, network->first_table - layout->model->weights.groups[group->group].first_derived);

    const ls_job_draft draft = {
        {LS_JOB_UNFIT, .width = (int32_t)network->width, .shape = layout->grid_list},
        network->width,
        .out = {ls_bind_array(&binding, LS_OUTPUT + LS_ADJOINT),
                ls_whole_view(layout->radials[radial].halfway, network->width)},
        .in = {ls_bind(&binding, sums, 1, 0), ls_whole_view(layout->radials[radial].state, 0)},
    };
    const ls_job_rows one = ls_one_row();
    ls_schedule_add(binding.schedule, &one, &draft);
    ls_add_jobs_of(&binding, &binding.routine->calls, binding.routine->second_half,
                   binding.routine->calls.count);
}

static ls_status make_schedule(ls_device_weights *self, const ls_device_places *places, bool pulls_back) {
    const ls_model *model = self->layout.model;
    ls_schedule *schedule = pulls_back ? &self->pulling_back : &self->preparing;
    ls_schedule_restart(schedule, &(ls_wave_graph){0});

    for (size_t g = 0; g < model->weights.group_count; g++) {
        const ls_binding binding = {schedule, &self->layout, .engine = places, .group = g};
        const ls_group_calls *group = &model->weights.group_calls[g];
        const ls_calls *calls = pulls_back ? &group->pullback : &group->prepare;
        const size_t radial = group->radial ? (size_t)(group->radial - model->routines.radials) : 0;
        if (pulls_back && group->radial && has_table(self, radial))
            add_unfitting(&binding, radial, self->finest_levels[radial]);
        else
            ls_add_jobs_of(&binding, calls, 0, calls->count);
        if (!pulls_back && group->radial) add_fitting(&binding, radial, self->finest_levels[radial]);
    }

    ls_schedule_end_part(schedule);
    const ls_buffer *const buffers[] = {self->buffer, self->buffer, self->buffer, places->buffer};
    return ls_schedule_finish(schedule, self->device, self->kernels, buffers);
}

/* Makes the schedule anew if a table has become finer than it has room for, or has stepped aside or come
 * back. */
static ls_status run_schedule(ls_device_weights *self, const ls_device_places *places, bool pulls_back) {
    ls_schedule *schedule = pulls_back ? &self->pulling_back : &self->preparing;
    size_t *made_for = self->scheduled_levels + pulls_back * radial_count(self);
    bool is_stale = !ls_schedule_is_recorded(schedule);
    for (size_t k = 0; k < radial_count(self); k++) {
        const size_t level = pulls_back ? ls_room_level(self, k) : self->finest_levels[k];
        is_stale |= made_for[k] != level;
        made_for[k] = level;
    }

    if (is_stale) LS_CHECK(make_schedule(self, places, pulls_back));
    ls_schedule_run(schedule, 0);
    return LS_OK;
}

/* Choosing levels */

/* The level that the kernel's measures of this one call for: itself, or a finer one. */
static size_t judge(const ls_spline_grid *grid, size_t level, const float *measures) {
    const size_t count = ls_spline_coefficients(grid->intervals);
    double jumps[LS_FINEST_TABLE], largest = 0, error = 0;
    for (size_t row = 0; row < count; row++)
        largest = fmax(largest, measures[2 * row]);
    for (size_t i = 0; i < grid->intervals; i++)
        jumps[i] = measures[2 * i + 1];

    size_t roughest[LS_TABLE_PROBES];
    ls_table_find_roughest(grid, jumps, roughest);
    for (size_t probe = 0; probe < LS_TABLE_PROBES; probe++)
        error = fmax(error, measures[2 * (count + roughest[probe])]);
    return ls_table_judge(level, error, largest);
}

/* Tries the levels in the order that the CPU would. False if that leads to one which has not been fitted. */
static bool choose_level(ls_device_weights *self, size_t radial) {
    const ls_model_layout *layout = &self->layout;
    size_t level = 0;
    for (size_t next; level <= self->finest_levels[radial]; level = next) {
        const size_t row = radial * layout->grid_rows + (size_t)layout->grids[level].place.first_row;
        next = judge(grid_of(layout, level), level, self->measures + 2 * row);
        if (next == level) break;
    }

    self->levels[radial] = level;
    return level <= self->finest_levels[radial] || level == LS_TABLE_LEVELS;
}

/* If a table needs a finer level than any so far, the schedule grows and runs again. */
ls_status ls_device_weights_prepare(ls_device_weights *self, const ls_device_places *places) {
    const ls_model_layout *layout = &self->layout;
    if (self->is_from_host || !ls_schedule_is_recorded(&self->preparing)) upload_states(self);
    self->is_from_host = self->has_two_body_tables = false;
    if (!radial_count(self) || !layout->grid_rows) return run_schedule(self, places, false);

    for (bool is_settled = false; !is_settled;) {
        LS_CHECK(run_schedule(self, places, false));
        for (size_t k = 0; k < radial_count(self); k++)
            if (ls_has_table(layout->model, k, LS_ONE_TABLE))
                ls_buffer_download(self->measures + 2 * k * layout->grid_rows, self->buffer,
                                   ls_offset_of(layout->radials[k].measures),
                                   2 * ls_rows_through(layout, self->finest_levels[k]) *
                                       sizeof *self->measures);
        LS_CHECK(ls_device_wait(self->device));

        is_settled = true;
        for (size_t k = 0; k < radial_count(self); k++)
            if (ls_has_table(layout->model, k, LS_ONE_TABLE)) is_settled &= choose_level(self, k);
        upload_states(self);
    }
    return LS_OK;
}

ls_status ls_device_weights_pull_back(ls_device_weights *self, const ls_device_places *places) {
    const size_t count = self->layout.model->weights.derived_count;
    for (size_t k = 0; k < count; k++)
        self->sums[k] =
            places->sums[k] == LS_NOT_PLACED ? 0 : ls_address_in(LS_ENGINE_BUFFER, places->sums[k]);
    upload(self, self->layout.sums, self->sums, count * sizeof *self->sums);
    return run_schedule(self, places, true);
}
