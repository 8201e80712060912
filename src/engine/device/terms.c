/* The exact sum on a device. Its limbs have the host's layout, so the host's sum can take them over
 * unchanged. */
#include "engine/device/replica.h"
#include "engine/device_model.h"

/* A transfer between host and device. Each costs microseconds, so one grows for as long as the next piece
 * follows it on both sides. */
typedef struct {
    ls_buffer *buffer;
    bool is_upload;
    char *host;
    size_t place, bytes;
} transfer;

static void flush(transfer *open) {
    if (open->is_upload)
        ls_buffer_upload(open->buffer, open->place, open->host, open->bytes);
    else
        ls_buffer_download(open->host, open->buffer, open->place, open->bytes);
    open->bytes = 0;
}

static void extend(transfer *open, void *host, size_t place, size_t bytes) {
    if (open->bytes == 0 || host != open->host + open->bytes || place != open->place + open->bytes) {
        flush(open);
        open->host = host;
        open->place = place;
    }
    open->bytes += bytes;
}

void ls_replica_clear_terms(ls_replica *replica, bool is_alone) {
    const size_t tensors = replica->arena->shape.tensor_count;
    memset(replica->term_counts, 0, tensors * sizeof *replica->term_counts);
    replica->rows = replica->first_held_row = 0;
    replica->keeps_sums = is_alone;
    replica->has_all_terms = false;

    if (replica->may_have_faults)
        ls_buffer_clear(replica->buffer, (size_t)replica->arena->regions.faults, tensors * sizeof(int32_t));
    replica->may_have_faults = true;
}

/* Moves the limbs to the host's sum, which adds them as it would a worker's. */
static ls_status hand_over(ls_replica *replica) {
    const ls_arena *arena = replica->arena;
    transfer all_limbs = {.buffer = replica->buffer}, all_levels = all_limbs;
    for (size_t t = 0; t < arena->shape.tensor_count; t++) {
        if (replica->term_counts[t] == 0) continue;
        void *limbs;
        int8_t *levels;
        LS_CHECK(
            ls_sum_adopt(replica->host_sum, replica->worker, t, replica->term_counts[t], &limbs, &levels));

        extend(&all_limbs, limbs, arena->sum_places[t].limbs, ls_tensor_limb_bytes(&arena->shape.tensors[t]));
        extend(&all_levels, levels, arena->sum_places[t].levels, ls_tensor_blocks(&arena->shape.tensors[t]));
        replica->term_counts[t] = 0;
    }

    flush(&all_limbs);
    flush(&all_levels);

    replica->first_held_row = replica->rows;
    replica->keeps_sums = false;
    return LS_OK;
}

/* The units of one launch. */
typedef struct {
    const ls_buffer *buffer;
    const size_t *places; /* [rows, tensors] */
    size_t rows;
} wave;

static bool has_term(const ls_replica *replica, const size_t *row, size_t tensor) {
    return row[tensor] != LS_NO_PLACE && !replica->is_frozen[tensor];
}

static ls_status check_place(const ls_sum_tensor *tensor, size_t place, size_t limit) {
    if (place % LS_TERM_GRAIN == 0 && place / LS_TERM_GRAIN <= UINT32_MAX && place <= limit &&
        tensor->count * ls_dtype_size(tensor->dtype) <= limit - place)
        return LS_OK;
    return ls_fail(LS_ERR_ARG,
                   "a term of %s is at byte %zu, but must be aligned and within its buffer of %zu",
                   tensor->name, place, limit);
}

/* Keeps the rows that the table and the limbs have room for, and counts each tensor's terms in `cursors`. */
static ls_status count_terms(ls_replica *replica, wave *given) {
    const ls_arena_shape *shape = &replica->arena->shape;

    const size_t most = ls_min_size(given->rows, LS_MOST_TERMS - (replica->rows - replica->first_held_row));
    const size_t limit = ls_buffer_bytes(given->buffer);
    memset(replica->cursors, 0, shape->tensor_count * sizeof *replica->cursors);

    given->rows = 0;
    for (size_t terms = 0; given->rows < most && terms <= LS_TERMS_AT_ONCE; given->rows++) {
        const size_t *row = given->places + given->rows * shape->tensor_count;
        for (size_t t = 0; t < shape->tensor_count; t++) {
            if (!has_term(replica, row, t)) continue;
            LS_CHECK(check_place(&shape->tensors[t], row[t], limit));
            replica->cursors[t]++;
            terms++;
        }
    }
    return LS_OK;
}

typedef struct {
    size_t jobs, work_groups, terms;
} launch;

/* Turns each of the `cursors` from a count into the place of the tensor's first term. */
static launch list_jobs(ls_replica *replica, bool rounds) {
    const ls_arena *arena = replica->arena;
    ls_sum_job *jobs = (ls_sum_job *)replica->table;
    launch next = {0};
    for (size_t t = 0; t < arena->shape.tensor_count; t++) {
        const ls_sum_tensor *tensor = &arena->shape.tensors[t];
        const size_t fresh = replica->cursors[t], earlier = replica->term_counts[t];
        if (fresh == 0 && !(rounds && earlier > 0)) continue;

        jobs[next.jobs++] = (ls_sum_job){.first_work_group = (int64_t)next.work_groups,
                                         .tensor = (int64_t)t,
                                         .count = (int64_t)tensor->count,
                                         .is_double = tensor->dtype == LS_F64,
                                         .limbs = (int64_t)arena->sum_places[t].limbs,
                                         .levels = (int64_t)arena->sum_places[t].levels,
                                         .sum = (int64_t)arena->sum_places[t].sum,
                                         .first_term = (int64_t)next.terms,
                                         .end_term = (int64_t)(next.terms + fresh),
                                         .has_limbs = earlier > 0};

        replica->cursors[t] = next.terms;
        replica->term_counts[t] += fresh;
        next.work_groups += ls_tensor_blocks(tensor);
        next.terms += fresh;
    }
    return next;
}

static void add_wave(ls_replica *replica, wave given, bool rounds) {
    const size_t tensors = replica->arena->shape.tensor_count;
    const launch size = list_jobs(replica, rounds);
    ls_term *terms = (ls_term *)(replica->table + size.jobs * sizeof(ls_sum_job));
    for (const size_t end = replica->rows + given.rows; replica->rows < end;
         replica->rows++, given.places += tensors)
        for (size_t t = 0; t < tensors; t++)
            if (has_term(replica, given.places, t))
                terms[replica->cursors[t]++] =
                    (ls_term){(uint32_t)(given.places[t] / LS_TERM_GRAIN), (int32_t)replica->rows};

    ls_buffer_upload(replica->buffer, (size_t)replica->arena->regions.sum_jobs, replica->table,
                     size.jobs * sizeof(ls_sum_job) + size.terms * sizeof(ls_term));
    LS_LAUNCH(replica->kernels[LS_ADD_TERMS], size.work_groups, ls_buffer_argument(replica->buffer),
              ls_buffer_argument(given.buffer), ls_size_argument(size.jobs), ls_size_argument(rounds));
}

ls_status ls_replica_add_terms(ls_replica *replica, const ls_buffer *terms, const size_t *places,
                               size_t count, bool is_last) {
    const size_t tensors = replica->arena->shape.tensor_count;
    if (replica->has_all_terms) return ls_fail(LS_ERR_ARG, "a device gets terms after its last");

    /* Each round launches as many units as the table and the limbs have room for. */
    for (;;) {
        if (count > 0 && replica->rows - replica->first_held_row == LS_MOST_TERMS)
            LS_CHECK(hand_over(replica));
        wave next = {count > 0 ? terms : replica->buffer, places, count};
        LS_CHECK(count_terms(replica, &next));
        count -= next.rows;
        add_wave(replica, next, is_last && count == 0 && replica->keeps_sums);
        if (count == 0) break;
        places += next.rows * tensors;
    }

    if (!is_last) return LS_OK;

    replica->has_all_terms = true;
    ls_buffer_download(replica->faults, replica->buffer, (size_t)replica->arena->regions.faults,
                       tensors * sizeof(int32_t));
    return replica->keeps_sums ? LS_OK : hand_over(replica);
}

ls_status ls_replica_check_terms(ls_replica *replica, size_t *row) {
    const ls_arena_shape *shape = &replica->arena->shape;
    const char *name = NULL;
    int32_t highest = 0;
    for (size_t t = 0; t < shape->tensor_count; t++) {
        if (replica->faults[t] <= highest) continue;
        highest = replica->faults[t];
        name = shape->tensors[t].name;
    }

    replica->may_have_faults = name != NULL;
    if (!name) return LS_OK;

    *row = (size_t)(LS_FAULT_BASE - highest);
    return ls_fail(LS_ERR_NUMERIC, "the gradient of %s is not finite", name);
}

void ls_replica_take_sums(const ls_replica *replica, char *const *sums) {
    const ls_arena *arena = replica->arena;
    transfer all = {.buffer = replica->buffer, .is_upload = true};
    for (size_t t = 0; t < arena->shape.tensor_count; t++)
        if (sums[t])
            extend(&all, sums[t], arena->sum_places[t].sum,
                   ls_tensor_aligned_bytes(&arena->shape.tensors[t]));
    flush(&all);
}
