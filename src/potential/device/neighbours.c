#include "potential/device/neighbours.h"

#include "atoms/gridding.h"
#include "atoms/neighbours.h"

enum { MOST_CANDIDATES = INT32_MAX / 4 };

ls_status ls_device_neighbours_start(ls_device_neighbours *self, const ls_model *model, ls_device *device,
                                     double skin) {
    const ls_routines *routines = &ls_model_member(model, 0)->routines;
    *self = (ls_device_neighbours){device, &model->spec, .skin = skin};
    self->lists = (ls_lists){
        .most_neighbours = LS_MAX_NEIGHBOURS,
        .is_directed = ls_radials_are_directed(routines->radials, routines->radial_count),
        .r_max = model->spec.r_max,
    };
    return ls_compile_list_kernels(device, self->kernels);
}

void ls_device_neighbours_release(ls_device_neighbours *self) {
    ls_buffer_destroy(self->buffer);
    for (size_t k = 0; k < self->skin_capacity; k++)
        ls_skin_release(&self->skins[k]);
    free(self->skins);
    free(self->sent);
}

/* What the host sends */

static void *sent_array(const ls_device_neighbours *self, ls_address address) {
    return self->sent + ls_offset_of(address);
}

/* The same counts give the same places, so the frames' grids stay where they are while a list is kept. */
static ls_status lay_out_sent(ls_device_neighbours *self, size_t frames, size_t atoms, size_t positions) {
    ls_lists *lists = &self->lists;
    ls_arena arena = {.buffer = LS_JOB_BUFFER};
    ls_arena_take(&arena, sizeof *lists);
    lists->frames = ls_arena_take(&arena, frames * sizeof(ls_listed_frame));
    lists->atoms = ls_arena_take(&arena, atoms * sizeof(ls_listed_atom));
    lists->positions = ls_arena_take(&arena, positions * sizeof(double[3]));
    lists->frame_count = (int32_t)frames;
    lists->atom_count = lists->owned_count = (int32_t)atoms;

    self->sent_bytes = arena.used;
    return LS_RESERVE(self->sent, self->sent_capacity, self->sent_bytes);
}

static void copy_frame(ls_device_neighbours *self, const ls_typed_frame *given, size_t index, size_t first) {
    const ls_frame *frame = &given->frame;
    ls_listed_frame *listed = (ls_listed_frame *)sent_array(self, self->lists.frames) + index;
    listed->atoms = (ls_extent){(int32_t)first, (int32_t)frame->atom_count};
    memcpy(listed->cell, frame->cell, sizeof listed->cell);
    for (size_t axis = 0; axis < LS_COUNT(listed->periodic); axis++)
        listed->periodic[axis] = axis < 3 && frame->periodic[axis];

    ls_listed_atom *atoms = (ls_listed_atom *)sent_array(self, self->lists.atoms) + first;
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        atoms[atom] = (ls_listed_atom){given->types[atom], (int32_t)index};
}

static void copy_points(ls_device_neighbours *self, const double *points, size_t first, size_t count) {
    if (count)
        memcpy((double *)sent_array(self, self->lists.positions) + 3 * first, points,
               count * sizeof(double[3]));
}

/* A frame that the padding would take past a limit is searched without it. */
static ls_status plan_search(ls_device_neighbours *self, const ls_frame *frame, size_t index,
                             double padding) {
    ls_search_grid *grid = &((ls_listed_frame *)sent_array(self, self->lists.frames))[index].grid;
    const double cutoff = self->spec->r_max;
    if (padding > 0 && ls_search_grid_make(frame, cutoff + padding, grid) != LS_OK) padding = 0;
    if (padding == 0) LS_CHECK(ls_search_grid_make(frame, cutoff, grid));
    return self->skin > 0 ? ls_skin_remember(&self->skins[index], frame, cutoff, padding) : LS_OK;
}

static bool serves(const ls_device_neighbours *self, const ls_typed_frame *frames, size_t index,
                   double *padding) {
    return ls_skin_serves(&self->skins[index], &frames[index].frame, self->spec->r_max, self->skin, padding);
}

static ls_status make_skins(ls_device_neighbours *self, size_t count) {
    const size_t had = self->skin_capacity;
    LS_CHECK(LS_RESERVE(self->skins, self->skin_capacity, count));
    for (size_t k = had; k < self->skin_capacity; k++)
        self->skins[k] = (ls_skin){0};
    return LS_OK;
}

/* The list is kept only if it serves every frame of the wave. */
ls_status ls_device_neighbours_place(ls_device_neighbours *self, const ls_typed_frame *frames, size_t count,
                                     size_t *blamed) {
    bool keeps = self->has_list && !self->lists.has_places && count == (size_t)self->lists.frame_count;
    size_t atoms = 0;
    double padding;
    self->has_list = false;
    self->lists.has_places = false;

    LS_CHECK(make_skins(self, count));
    for (size_t k = 0; k < count; atoms += frames[k++].frame.atom_count)
        keeps = keeps && serves(self, frames, k, &padding);

    LS_CHECK(lay_out_sent(self, count, atoms, atoms));
    for (size_t k = 0, first = 0; k < count; first += frames[k++].frame.atom_count) {
        copy_frame(self, &frames[k], k, first);
        copy_points(self, frames[k].frame.positions, first, frames[k].frame.atom_count);
    }
    self->has_list = keeps;
    self->search_count += !keeps;

    for (size_t k = 0; k < count && !keeps; k++) {
        serves(self, frames, k, &padding);
        const ls_status status = plan_search(self, &frames[k].frame, k, padding);
        if (status != LS_OK) *blamed = k;
        LS_CHECK(status);
    }
    return LS_OK;
}

static ls_status refuse_count(const ls_device_neighbours *self) {
    return ls_fail(LS_ERR_MEMORY, "%s can take %d pairs of atoms at once, and there are more",
                   ls_device_get_info(self->device)->title, MOST_CANDIDATES);
}

/* A domain counts as one frame with no periodic axis. */
ls_status ls_device_neighbours_place_domain(ls_device_neighbours *self, const ls_listed_domain *domain) {
    const ls_system *system = &domain->system;
    ls_lists *lists = &self->lists;
    const bool keeps = self->has_list && lists->has_places && self->given_version == domain->version;
    self->has_list = false;
    if (domain->pair_count > MOST_CANDIDATES) return refuse_count(self);

    LS_CHECK(lay_out_sent(self, 1, system->atom_count, domain->point_count + 1));
    copy_frame(self, &(ls_typed_frame){{.atom_count = system->atom_count}, .types = system->types}, 0, 0);
    copy_points(self, domain->points, 0, domain->point_count);
    copy_points(self, (const double[3]){0}, domain->point_count, 1);

    lists->has_places = true;
    lists->owned_count = (int32_t)system->owned_count;
    lists->candidate_room = self->found.candidates = (int32_t)domain->pair_count;
    self->given_pairs = domain->pairs;
    self->given_version = domain->version;
    self->has_list = keeps;
    return LS_OK;
}

/* Memory on the device */

static ls_status send_cutoffs(ls_device_neighbours *self, size_t offset) {
    const size_t types = self->spec->type_count;
    double *cutoffs;
    LS_CHECK(LS_ALLOC(cutoffs, types * types));
    for (size_t k = 0; k < types * types; k++)
        cutoffs[k] = ls_model_spec_cutoff(self->spec, k / types, k % types);

    ls_buffer_upload(self->buffer, offset, cutoffs, types * types * sizeof *cutoffs);
    self->lists.cutoffs = ls_address_in(LS_JOB_BUFFER, offset);
    free(cutoffs);
    return LS_OK;
}

/* The cutoffs lie at the very end of the buffer, so they need to be sent only when it is replaced. */
static ls_status lay_out_kept(ls_device_neighbours *self) {
    ls_lists *lists = &self->lists;
    const size_t room = (size_t)lists->candidate_room, types = self->spec->type_count;
    ls_arena arena = {LS_JOB_BUFFER, .used = self->sent_bytes};
    lists->candidates = ls_arena_take(&arena, room * sizeof(ls_candidate));
    lists->sides = ls_arena_take(&arena, 2 * room * sizeof(int32_t));
    lists->side_starts = ls_arena_take(&arena, ((size_t)lists->atom_count + 1) * sizeof(int32_t));

    const size_t cutoff_bytes = self->spec->has_pair_cutoffs ? types * types * sizeof(double) : 0;
    if (self->buffer && arena.used + cutoff_bytes <= ls_buffer_bytes(self->buffer)) return LS_OK;

    const size_t bytes = ls_round_up(ls_with_margin(arena.used), LS_ALIGNMENT);
    ls_buffer_destroy(self->buffer);
    LS_CHECK(ls_buffer_create(self->device, bytes + cutoff_bytes, &self->buffer));
    return cutoff_bytes ? send_cutoffs(self, bytes) : LS_OK;
}

static size_t work_groups_for(size_t items) {
    return ls_divide_up(items, LS_JOB_THREADS);
}

/* Returns the offset at which the scratch ends. A running sum has one item more than it counts, for the
 * total. */
static size_t lay_out_scratch(ls_lists *lists, size_t offset) {
    const size_t atoms = (size_t)lists->atom_count, room = (size_t)lists->candidate_room;
    const size_t work_groups = work_groups_for(ls_max_size(atoms * LS_SEARCH_LANES, 2 * room) + 1);
    size_t buckets = 1;
    while (buckets < atoms)
        buckets *= 2;
    lists->bucket_mask = (uint32_t)(buckets - 1);

    ls_arena arena = {LS_WORK_BUFFER, .used = offset};
    lists->buckets = ls_arena_take(&arena, buckets * sizeof(int32_t));
    lists->degrees = ls_arena_take(&arena, atoms * sizeof(int32_t));
    lists->binned = ls_arena_take(&arena, atoms * sizeof(ls_binned_atom));
    lists->unsorted = ls_arena_take(&arena, room * sizeof(ls_candidate));
    lists->side_ranks = ls_arena_take(&arena, 2 * room * sizeof(int32_t));
    lists->marks = ls_arena_take(&arena, work_groups * LS_JOB_THREADS * sizeof(uint64_t));
    lists->totals = ls_arena_take(&arena, work_groups * sizeof(ls_tally));
    return arena.used;
}

size_t ls_device_neighbours_scratch_bytes(const ls_device_neighbours *self) {
    ls_lists trial = self->lists;
    return lay_out_scratch(&trial, 0);
}

/* Launches */

static void fill(const ls_device_neighbours *self, const ls_buffer *work, size_t phase, size_t items) {
    LS_LAUNCH(self->kernels[LS_KERNEL_FILL_LISTS], work_groups_for(items), ls_buffer_argument(self->buffer),
              ls_buffer_argument(work), ls_size_argument(phase));
}

/* A running sum over the items, in two launches. */
static void sum_up(const ls_device_neighbours *self, const ls_buffer *work, size_t phase, size_t items) {
    const size_t work_groups = work_groups_for(items + 1);
    LS_LAUNCH(self->kernels[LS_KERNEL_COUNT_LISTS], work_groups, ls_buffer_argument(self->buffer),
              ls_buffer_argument(work), ls_size_argument(phase));
    LS_LAUNCH(self->kernels[LS_KERNEL_SUM_LISTS], 1, ls_buffer_argument(self->buffer),
              ls_buffer_argument(work), ls_size_argument(phase), ls_size_argument(work_groups));
}

static void find_candidates(const ls_device_neighbours *self, const ls_buffer *work) {
    const size_t atoms = (size_t)self->lists.atom_count;
    fill(self, work, LS_BIN_ATOMS, atoms);
    sum_up(self, work, LS_COUNT_NEAR, atoms * LS_SEARCH_LANES);
    fill(self, work, LS_LIST_NEAR, atoms * LS_SEARCH_LANES);
    fill(self, work, LS_SORT_NEAR, (size_t)self->lists.candidate_room);
}

static ls_status send_candidates(const ls_device_neighbours *self) {
    const size_t count = (size_t)self->found.candidates;
    ls_candidate *candidates;
    LS_CHECK(LS_ALLOC(candidates, count));
    for (size_t k = 0; k < count; k++) {
        const ls_listed_pair *pair = &self->given_pairs[k];
        candidates[k] = (ls_candidate){{pair->atoms[0], pair->atoms[1]}, {pair->places[0], pair->places[1]}};
    }

    ls_buffer_upload(self->buffer, ls_offset_of(self->lists.candidates), candidates,
                     count * sizeof *candidates);
    free(candidates);
    return LS_OK;
}

static void sort_sides(const ls_device_neighbours *self, const ls_buffer *work) {
    const size_t atoms = (size_t)self->lists.atom_count, sides = 2 * (size_t)self->lists.candidate_room;
    fill(self, work, LS_CLAIM_SIDES, sides);
    sum_up(self, work, LS_COUNT_DEGREES, atoms);
    fill(self, work, LS_LIST_SIDES, ls_max_size(sides, atoms + 1));
    fill(self, work, LS_SORT_SIDES, sides);
}

static void send(ls_device_neighbours *self, const ls_wave_plan *plan) {
    ls_lists *lists = &self->lists;
    lay_out_scratch(lists, plan ? plan->graph_bytes : 0);
    lists->graph = plan ? plan->arrays.graph : (ls_wave_graph){.type_count = (int64_t)self->spec->type_count};
    lists->pair_room = plan ? (int32_t)plan->capacity[LS_PAIR_ROWS] : 0;
    lists->edge_room = plan ? (int32_t)plan->capacity[LS_EDGE_ROWS] : 0;
    lists->status =
        (ls_list_status){self->found.candidates, .crowded_frame = LS_NO_FRAME, .faulty_frame = LS_NO_FRAME};

    memcpy(self->sent, lists, sizeof *lists);
    ls_buffer_upload(self->buffer, 0, self->sent, self->sent_bytes);
}

ls_status ls_device_neighbours_queue(ls_device_neighbours *self, const ls_wave_plan *plan, ls_buffer *work) {
    const ls_lists *lists = &self->lists;
    if (!self->has_list) LS_CHECK(lay_out_kept(self));
    send(self, plan);

    if (!self->has_list) {
        ls_buffer_clear(work, ls_offset_of(lists->buckets), (size_t)(lists->binned - lists->buckets));
        if (lists->has_places)
            LS_CHECK(send_candidates(self));
        else
            find_candidates(self, work);
        sort_sides(self, work);
    }

    const size_t candidates = (size_t)(self->has_list ? self->found.candidates : lists->candidate_room);
    const size_t items = ls_max_size(ls_max_size(candidates, (size_t)lists->atom_count + 1),
                                     ls_max_size((size_t)lists->frame_count, LS_EXTENTS));
    sum_up(self, work, LS_COUNT_EDGES, 2 * candidates);
    if (plan)
        LS_LAUNCH(self->kernels[LS_KERNEL_WRITE_GRAPH], work_groups_for(items),
                  ls_buffer_argument(self->buffer), ls_buffer_argument(work));
    return LS_OK;
}

void ls_device_neighbours_fetch(ls_device_neighbours *self) {
    ls_buffer_download(&self->found, self->buffer, offsetof(ls_lists, status), sizeof self->found);
}

/* The review */

/* The device knows only which frame is at fault. So the CPU searches that frame too, to name its atoms. */
static ls_status refuse(const ls_device_neighbours *self, const ls_frame *frame) {
    if (self->lists.has_places)
        return ls_fail(LS_ERR_INPUT, "%s finds a pair with no length, or none that is finite",
                       ls_device_get_info(self->device)->title);

    ls_neighbours trial = {0};
    const ls_status status = ls_neighbours_find(&trial, frame, self->spec->r_max);
    ls_neighbours_release(&trial);
    LS_CHECK(status);
    return ls_fail(LS_ERR_INPUT, "%s finds an atom with more than %d neighbours, or two on one spot",
                   ls_device_get_info(self->device)->title, LS_MAX_NEIGHBOURS);
}

ls_status ls_device_neighbours_review(ls_device_neighbours *self, const ls_typed_frame *frames,
                                      size_t *blamed) {
    const ls_list_status *found = &self->found;
    /* It may be only the padding that gives an atom too many candidates. */
    if (found->crowded_frame != LS_NO_FRAME) {
        const size_t index = (size_t)found->crowded_frame;
        if (self->skins[index].padding > 0) return plan_search(self, &frames[index].frame, index, 0);
        return refuse(self, &frames[*blamed = index].frame);
    }

    if (found->candidates > MOST_CANDIDATES) return refuse_count(self);

    self->has_list = found->candidates <= self->lists.candidate_room;
    if (!self->has_list) self->lists.candidate_room = (int32_t)ls_with_margin((size_t)found->candidates);

    if (found->faulty_frame == LS_NO_FRAME) return LS_OK;
    return refuse(self, &frames[*blamed = (size_t)found->faulty_frame].frame);
}
