#include "potential/device/evaluator.h"

#include "atoms/estimate.h"
#include "potential/device/ghosts.h"
#include "potential/device/results.h"
#include "potential/device/room.h"
#include "potential/device/virials.h"

enum {
    WAVE_ATOMS = 1 << 15, /* enough to fill a GPU */

    /* A launch is as wide as its plan's room, however few rows the wave has. So a large room is given up
     * after SMALL_WAVES waves in a row have filled less than half of it. */
    LARGE_ROOM_EDGES = 1 << 16,
    SMALL_WAVES = 8,
};

struct ls_device_evaluator {
    const ls_model *model;
    ls_device_members members;
    ls_device_neighbours neighbours;
    ls_device_ghosts ghosts;
    size_t wave_atoms, small_waves;

    ls_device_results results[LS_MAX_MEMBERS];
    ls_consensus consensus;
    ls_device_virials virials;
    char *feature_rows; /* the routine's output */
    size_t feature_capacity;
};

/* The frames that run together. */
typedef struct {
    const ls_typed_frame *frames;
    ls_want want;
    ls_purpose purpose;
    size_t rows[LS_ROW_KINDS]; /* its pairs and edges are 0 until they have been counted */
    ls_type_set types;
    const ls_listed_domain *domain; /* that its one frame stands for, or NULL */

    /* How far it has been queued: the members go from the last to the first, each part by part. */
    size_t members_left, part;
    const ls_exchange_point *due; /* the exchange that must come before that part, or NULL at the end */
} wave;

ls_status ls_device_evaluator_create(const ls_model *model, ls_device *device, double skin,
                                     ls_device_evaluator **out) {
    ls_device_evaluator *self = *out = NULL;
    ls_status status = LS_OK;
    LS_TRY(LS_ALLOC(self, 1));
    self->model = model;
    self->wave_atoms = WAVE_ATOMS;
    LS_TRY(ls_device_members_start(&self->members, model, device));
    LS_TRY(ls_device_neighbours_start(&self->neighbours, model, device, skin));
    LS_TRY(ls_device_wait(device));

    *out = self;
    self = NULL;
done:
    ls_device_evaluator_destroy(self);
    return status;
}

void ls_device_evaluator_destroy(ls_device_evaluator *self) {
    if (!self) return;
    ls_device_members_release(&self->members);
    ls_device_neighbours_release(&self->neighbours);
    ls_device_ghosts_release(&self->ghosts);
    ls_device_virials_release(&self->virials);
    for (size_t k = 0; k < LS_MAX_MEMBERS; k++)
        ls_device_results_release(&self->results[k]);
    ls_consensus_release(&self->consensus);
    free(self->feature_rows);
    free(self);
}

/* Queueing. All memory is found first, so that no failure leaves a download on its way. */

static size_t feature_row_bytes(const ls_device_evaluator *self) {
    const ls_routine *routine = self->members.at->plans[LS_FOR_FEATURES].routine;
    return routine->arrays[LS_OUTPUT].width * self->members.at->weights.layout.element_size;
}

static ls_status expect_results(ls_device_evaluator *self, const wave *next) {
    for (size_t k = 0; k < ls_members_for(&self->members, next->purpose); k++) {
        ls_device_results_empty(&self->results[k]);
        for (size_t f = 0; f < next->rows[LS_FRAME_ROWS]; f++)
            LS_CHECK(ls_device_results_expect(&self->results[k], next->frames[f].frame.atom_count));
        if (next->purpose == LS_FOR_FLUX) LS_CHECK(ls_device_results_expect_flux(&self->results[k]));
    }

    if (next->domain)
        LS_CHECK(ls_device_ghosts_expect(&self->ghosts, next->domain, &self->members.at->plans[next->purpose],
                                         self->model->spec.dtype));

    if (next->want == LS_WANT_FEATURES)
        return LS_RESERVE(self->feature_rows, self->feature_capacity,
                          next->rows[LS_ATOM_ROWS] * feature_row_bytes(self) + 1);
    return next->want == LS_WANT_ATOM_VIRIALS
               ? ls_device_virials_reserve(&self->virials, &self->members, next->purpose)
               : LS_OK;
}

/* The search and the other members overwrite this part of the work buffer, so each member is sent the
 * velocities anew. */
static void send_velocities(const wave *next, const ls_wave_plan *plan, ls_buffer *work) {
    for (size_t f = 0, offset = ls_offset_of(plan->velocities); f < next->rows[LS_FRAME_ROWS]; f++) {
        const size_t bytes = next->frames[f].frame.atom_count * sizeof(double[3]);
        ls_buffer_upload(work, offset, next->frames[f].velocities, bytes);
        offset += bytes;
    }
}

static void begin_member(ls_device_evaluator *self, const wave *next, size_t index) {
    ls_device_member *member = &self->members.at[index];
    const ls_wave_plan *plan = &member->plans[next->purpose];
    ls_buffer *work = self->members.work;
    ls_device_pair_tables_direct(&member->pair_tables, work, plan->arrays.rows[LS_PAIR_ROWS].extent);
    if (plan->has_flux) send_velocities(next, plan, work);
}

static void end_member(ls_device_evaluator *self, const wave *next, size_t index) {
    const ls_wave_plan *plan = &self->members.at[index].plans[next->purpose];
    ls_buffer *work = self->members.work;
    if (next->want == LS_WANT_FEATURES) {
        ls_buffer_download(self->feature_rows, work, ls_offset_of(plan->temporaries[LS_OUTPUT + LS_VALUE]),
                           next->rows[LS_ATOM_ROWS] * feature_row_bytes(self));
        return;
    }

    const ls_wave places = ls_wave_of_plan(plan, work, next->rows);
    ls_device_results_fetch(&self->results[index], &places);
    if (plan->has_flux)
        ls_device_results_fetch_flux(&self->results[index], work, ls_offset_of(plan->atom_fluxes));
    if (next->want == LS_WANT_ATOM_VIRIALS)
        ls_device_virials_add(&self->virials, &self->neighbours, &self->members, index, next->purpose);
}

/* Queues the members' work up to the next exchange, or else to the end. */
static void advance(ls_device_evaluator *self, wave *next) {
    for (next->due = NULL; next->members_left; next->members_left--, next->part = 0) {
        const size_t index = next->members_left - 1;
        const ls_wave_plan *plan = &self->members.at[index].plans[next->purpose];
        if (next->part == 0) begin_member(self, next, index);
        ls_schedule_run(&plan->schedule, next->part);

        if (next->part < plan->exchange_count) {
            next->due = &plan->exchange_points[next->part++];
            ls_device_ghosts_fetch(&self->ghosts, next->due, self->members.work);
            return;
        }
        end_member(self, next, index);
    }
}

static ls_status queue_from_start(ls_device_evaluator *self, wave *next) {
    ls_device_members *members = &self->members;
    LS_CHECK(ls_device_members_record(members, next->purpose,
                                      ls_device_neighbours_scratch_bytes(&self->neighbours)));
    LS_CHECK(expect_results(self, next));
    LS_CHECK(
        ls_device_neighbours_queue(&self->neighbours, &members->at->plans[next->purpose], members->work));

    next->members_left = ls_members_for(members, next->purpose);
    next->part = 0;
    advance(self, next);
    return LS_OK;
}

/* Only counts the pairs and edges, for a wave that the plans have no room for yet. */
static ls_status queue_counting(ls_device_evaluator *self) {
    LS_CHECK(
        ls_device_members_reserve(&self->members, ls_device_neighbours_scratch_bytes(&self->neighbours)));
    return ls_device_neighbours_queue(&self->neighbours, NULL, self->members.work);
}

/* Waves */

/* Plans are cut at the exchanges only where there are any, since a cut costs launches. */
static void plan_exchanges(ls_device_members *members, bool exchanges) {
    if (members->at->plans->exchanges == exchanges) return;
    for (size_t k = 0; k < members->count; k++)
        for (ls_purpose purpose = 0; purpose < LS_PURPOSES; purpose++)
            members->at[k].plans[purpose].exchanges = exchanges;
    ls_device_members_drop_room(members);
}

/* Refuses a frame that cannot fit before anything is allocated for it. */
static ls_status admit(ls_device_evaluator *self, const wave *next) {
    const size_t atoms = next->rows[LS_ATOM_ROWS];
    if (next->domain || next->rows[LS_FRAME_ROWS] > 1 || atoms < LS_LEAST_SAMPLED_ATOMS ||
        atoms <= self->members.at->plans[next->purpose].capacity[LS_ATOM_ROWS])
        return LS_OK;

    const size_t pairs = ls_estimate_pairs(&next->frames->frame, self->model->spec.r_max);
    const size_t rows[LS_ROW_KINDS] = {
        [LS_FRAME_ROWS] = 1, [LS_ATOM_ROWS] = atoms, [LS_PAIR_ROWS] = pairs, [LS_EDGE_ROWS] = 2 * pairs};
    return ls_device_members_admit(&self->members, next->purpose, rows);
}

/* Runs the atoms that have been placed, up to their first exchange. In steady dynamics the loop runs once.
 * If the candidates or the graph prove too large, it makes room and runs again. Other domains do not
 * notice that, since no exchange has been made yet. */
static ls_status run_wave(ls_device_evaluator *self, wave *next, size_t *blamed) {
    ls_device_neighbours *neighbours = &self->neighbours;
    plan_exchanges(&self->members, next->domain && next->domain->system.exchange);
    LS_CHECK(ls_device_members_send_tables(&self->members, next->purpose, &next->types));
    LS_CHECK(admit(self, next));

    for (;;) {
        const bool runs = ls_device_members_have_room(&self->members, next->purpose, next->rows);
        LS_CHECK(runs ? queue_from_start(self, next) : queue_counting(self));
        ls_device_neighbours_fetch(neighbours);
        LS_CHECK(ls_device_wait(self->members.device));
        LS_CHECK(ls_device_neighbours_review(neighbours, next->frames, blamed));
        if (!neighbours->has_list) continue;

        next->rows[LS_PAIR_ROWS] = (size_t)neighbours->found.pairs;
        next->rows[LS_EDGE_ROWS] = (size_t)neighbours->found.edges;
        if (runs && ls_device_members_have_room(&self->members, next->purpose, next->rows)) return LS_OK;
        LS_CHECK(ls_device_members_make_room(&self->members, next->purpose, next->rows));
    }
}

/* Takes as many of the first frames as fit in `wave_atoms` and can share their tables by pair. */
static wave gather_wave(const ls_device_evaluator *self, const ls_typed_frame *frames, size_t count,
                        ls_want want) {
    wave next = {frames, want,
                 .purpose = want == LS_WANT_FEATURES ? LS_FOR_FEATURES
                            : frames->velocities     ? LS_FOR_FLUX
                                                     : LS_FOR_FORCES};
    const ls_device_pair_tables *tables = &self->members.at->pair_tables;

    for (size_t k = 0; k < ls_min_size(count, self->wave_atoms); k++) {
        const size_t atoms = frames[k].frame.atom_count;
        if (k > 0 && next.rows[LS_ATOM_ROWS] + atoms > self->wave_atoms) break;
        ls_type_set types = {0};
        if (tables->made) ls_type_set_add(&types, frames[k].types, atoms);
        if (!ls_device_pair_tables_admit(tables, &next.types, &types, k == 0)) break;

        next.rows[LS_FRAME_ROWS]++;
        next.rows[LS_ATOM_ROWS] += atoms;
    }
    return next;
}

static void drop_room(ls_device_evaluator *self) {
    ls_device_members_drop_room(&self->members);
    ls_device_neighbours_drop_room(&self->neighbours);
    self->small_waves = 0;
}

static void note_use(ls_device_evaluator *self, const wave *last) {
    const size_t room = self->members.at->plans[last->purpose].capacity[LS_EDGE_ROWS];
    const bool is_small = room > LARGE_ROOM_EDGES && last->rows[LS_EDGE_ROWS] < room / 2;
    self->small_waves = is_small ? self->small_waves + 1 : 0;
    if (self->small_waves == SMALL_WAVES) drop_room(self);
}

/* If memory is short, it tries again with half the atoms, until a single frame does not fit. */
ls_status ls_device_evaluator_run(ls_device_evaluator *self, const ls_typed_frame *frames, size_t count,
                                  ls_want want, size_t *taken, size_t *blamed) {
    for (;;) {
        wave next = gather_wave(self, frames, count, want);
        *taken = next.rows[LS_FRAME_ROWS];
        ls_status status = ls_device_neighbours_place(&self->neighbours, frames, *taken, blamed);
        if (status == LS_OK) status = run_wave(self, &next, blamed);
        if (status == LS_OK) note_use(self, &next);
        if (status != LS_ERR_MEMORY) return status;

        drop_room(self);
        if (*taken == 1) {
            self->wave_atoms = WAVE_ATOMS;
            *blamed = 0;
            return status;
        }
        self->wave_atoms = ls_max_size(next.rows[LS_ATOM_ROWS] / 2, 1);
    }
}

ls_status ls_device_evaluator_run_domain(ls_device_evaluator *self, const ls_listed_domain *domain,
                                         ls_want want, ls_prediction *prediction) {
    const ls_system *system = &domain->system;
    const ls_typed_frame frame = {{.atom_count = system->atom_count}, system->types, system->velocities};
    wave next = gather_wave(self, &frame, 1, want);
    next.domain = domain;

    ls_status status = ls_device_neighbours_place_domain(&self->neighbours, domain);
    if (status == LS_OK) status = run_wave(self, &next, &(size_t){0});
    if (status == LS_ERR_MEMORY) drop_room(self);
    LS_CHECK(status);

    while (next.due) {
        ls_device_ghosts_exchange(&self->ghosts, next.due, self->members.work);
        advance(self, &next);
        LS_CHECK(ls_device_wait(self->members.device));
    }

    note_use(self, &next);
    return ls_device_domain_consensus(self->results, self->model, system, &self->consensus, prediction);
}

/* Results */

ls_status ls_device_evaluator_predict(ls_device_evaluator *self, size_t index, const ls_frame *frame,
                                      ls_prediction *prediction) {
    return ls_device_consensus(self->results, self->model, index, frame, &self->consensus, prediction);
}

const double *ls_device_evaluator_atom_virials(const ls_device_evaluator *self, size_t index) {
    return self->virials.values + 9 * self->results->first_atoms[index];
}

void ls_device_evaluator_describe(const ls_device_evaluator *self, size_t index, double *features) {
    const size_t *first = self->results->first_atoms + index;
    ls_pick_features(&ls_model_member(self->model, 0)->routines.features, self->model->spec.dtype,
                     self->feature_rows + first[0] * feature_row_bytes(self), first[1] - first[0], features);
}

size_t ls_device_evaluator_search_count(const ls_device_evaluator *self) {
    return self->neighbours.search_count;
}
