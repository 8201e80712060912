#include "potential/device/schedule.h"

#include <string.h>

/* With fewer items than this, a product takes one row a thread, so that it still fills a large GPU. */
enum { LEAST_TALL_ITEMS = 1 << 15 };

/* Jobs with more components are not chained, since a thread would take longer over them than a launch
 * does. */
enum { MOST_CHAINED_COMPONENTS = 3 };

typedef struct ls_pending_job {
    ls_job_draft draft;
    size_t work_groups;
    size_t earlier_term; /* the job that its own threads run first, or NO_JOB */
    bool is_term;        /* such a job, which is not launched itself */

    size_t chain;   /* the most launches that must follow it */
    size_t waiting; /* the jobs that it still waits for */
    bool is_launched;
} pending_job;

typedef struct ls_launch {
    ls_kernel_name kernel;
    size_t first_job, job_count, work_groups; /* the first in bytes */
} launch;

#define NO_JOB SIZE_MAX

static bool succeeds(ls_schedule *schedule, ls_status status) {
    if (schedule->status == LS_OK) schedule->status = status;
    return schedule->status == LS_OK;
}

static size_t append(ls_schedule *schedule, const void *bytes, size_t count) {
    const size_t start = schedule->byte_count, padded = ls_round_up(count, sizeof(int64_t));
    if (!succeeds(schedule, LS_RESERVE(schedule->bytes, schedule->byte_capacity, start + padded))) return 0;

    memset(schedule->bytes + start, 0, padded);
    if (count) memcpy(schedule->bytes + start, bytes, count);
    schedule->byte_count += padded;
    return start;
}

static void drop_recordings(ls_schedule *schedule) {
    for (size_t part = 0; part < schedule->part_count; part++) {
        ls_recording_destroy(schedule->parts[part].recording);
        schedule->parts[part].recording = NULL;
    }
}

void ls_schedule_restart(ls_schedule *schedule, const ls_wave_graph *graph) {
    drop_recordings(schedule);
    schedule->status = LS_OK;
    schedule->pending_count = schedule->byte_count = schedule->launch_count = schedule->part_count = 0;
    append(schedule, graph, sizeof *graph);
}

void ls_schedule_release(ls_schedule *schedule) {
    drop_recordings(schedule);
    ls_buffer_destroy(schedule->buffer);
    free(schedule->pending);
    free(schedule->bytes);
    free(schedule->launches);
    free(schedule->parts);
}

ls_address ls_schedule_keep(ls_schedule *schedule, const void *shape, size_t bytes) {
    return ls_address_in(LS_JOB_BUFFER, append(schedule, shape, bytes));
}

ls_job_rows ls_fixed_rows(ls_schedule *schedule, size_t count) {
    const ls_extent extent = {0, (int32_t)count};
    return (ls_job_rows){.kind = LS_ROW_KINDS,
                         .capacity = count,
                         .extent = ls_schedule_keep(schedule, &extent, sizeof extent)};
}

/* Dependence */

static bool overlap(const ls_job_view *a, const ls_job_view *b) {
    return a->array && a->array == b->array &&
           (!a->end || !b->end || (a->first < b->end && b->first < a->end));
}

static bool touches(const ls_job_draft *job, const ls_job_view *view, bool counts_reads) {
    bool found = false;
    for (size_t k = 0; k < LS_JOB_OUTPUTS; k++)
        found |= overlap(&job->out[k], view);
    for (size_t k = 0; k < LS_JOB_INPUTS && counts_reads; k++)
        found |= overlap(&job->in[k], view);
    return found;
}

/* Jobs of these kinds write parts of one array that never meet. */
static bool writes_apart(int kind) {
    return kind == LS_JOB_PACK || kind == LS_JOB_UNPACK || kind == LS_JOB_OUTER || kind == LS_JOB_ZERO ||
           kind == LS_JOB_FOLD || kind == LS_JOB_UNFOLD || kind == LS_JOB_MIX;
}

/* Whether two jobs must keep their order. No job names the graph as an operand, so those that write it
 * precede all others. */
static bool must_precede(const ls_job_draft *early, const ls_job_draft *late) {
    const bool joins = ls_kernel_for_job(early->job.kind) == LS_KERNEL_JOIN;
    if (joins) return ls_kernel_for_job(late->job.kind) != LS_KERNEL_JOIN;

    bool conflicts = false;
    for (size_t k = 0; k < LS_JOB_INPUTS; k++)
        conflicts |= touches(early, &late->in[k], false);
    for (size_t k = 0;
         k < LS_JOB_OUTPUTS && !(early->job.kind == late->job.kind && writes_apart(late->job.kind)); k++)
        conflicts |= touches(early, &late->out[k], true);
    return conflicts;
}

static bool depends_on(const ls_schedule *schedule, size_t late, size_t early) {
    bool found = false;
    for (size_t a = early; a != NO_JOB; a = schedule->pending[a].earlier_term)
        for (size_t b = late; b != NO_JOB && !found; b = schedule->pending[b].earlier_term)
            found = must_precede(&schedule->pending[a].draft, &schedule->pending[b].draft);
    return found;
}

/* Adding */

/* If the last job to touch a product's result was a product of the same shape, the two become one chain.
 * Returns that job, or NO_JOB. It can be put off, since nothing between the two writes what it reads. */
static size_t find_earlier_term(ls_schedule *schedule, const ls_job_draft *product) {
    for (size_t k = schedule->pending_count; product->job.accumulate && k-- > 0;) {
        pending_job *other = &schedule->pending[k];
        const ls_job *job = &other->draft.job;
        if (!touches(&other->draft, &product->out[0], true)) continue;

        if (other->is_term || job->kind != product->job.kind || job->width != product->job.width ||
            job->components != product->job.components ||
            memcmp(&job->out[0], &product->job.out[0], sizeof *job->out) != 0)
            break;
        other->is_term = true;
        return k;
    }
    return NO_JOB;
}

/* Whether one thread could take its channels through all the components of a row, and read no other
 * channels. */
static bool keeps_to_channels(const ls_job_draft *draft) {
    const ls_job *job = &draft->job;
    bool keeps = job->components <= MOST_CHAINED_COMPONENTS &&
                 (job->kind == LS_JOB_ACTIVATE || job->kind == LS_JOB_MULTIPLY || job->kind == LS_JOB_ADD);
    for (size_t k = 0; k < LS_JOB_OUTPUTS + LS_JOB_INPUTS && keeps; k++) {
        const ls_job_view *view = k < LS_JOB_OUTPUTS ? &draft->out[k] : &draft->in[k - LS_JOB_OUTPUTS];
        keeps =
            !view->array || (view->end && !view->operand.by_atom && view->first % (size_t)job->width == 0 &&
                             view->operand.component_stride % job->width == 0);
    }
    return keeps;
}

/* If the last job that this one must follow has the same rows and channels, as the parts of a gate have,
 * the same threads can run both. Returns that job, or NO_JOB. It can be put off unless a job between them
 * needs it. */
static size_t find_earlier_channels(ls_schedule *schedule, const ls_job_draft *late) {
    pending_job *const first = schedule->pending, *const end = first + schedule->pending_count, *early = end;
    if (!keeps_to_channels(late)) return NO_JOB;

    while (early > first && !must_precede(&early[-1].draft, late))
        early--;
    if (early-- == first) return NO_JOB;

    const ls_job *job = &early->draft.job;
    if (early->is_term || early->earlier_term != NO_JOB || !keeps_to_channels(&early->draft) ||
        job->width != late->job.width || job->extent != late->job.extent)
        return NO_JOB;
    for (const pending_job *between = early + 1; between < end; between++)
        if (must_precede(&early->draft, &between->draft)) return NO_JOB;

    early->is_term = true;
    return (size_t)(early - first);
}

void ls_schedule_add(ls_schedule *schedule, const ls_job_rows *rows, const ls_job_draft *draft) {
    if (!succeeds(schedule,
                  LS_RESERVE(schedule->pending, schedule->pending_capacity, schedule->pending_count + 1)))
        return;

    pending_job added = {*draft, .earlier_term = NO_JOB};
    ls_job *job = &added.draft.job;
    job->extent = job->extent ? job->extent : rows->extent;
    for (size_t k = 0; k < LS_JOB_OUTPUTS; k++)
        job->out[k] = draft->out[k].operand;
    for (size_t k = 0; k < LS_JOB_INPUTS; k++)
        job->in[k] = draft->in[k].operand;

    size_t items = rows->capacity * draft->items;
    if (rows->kind < LS_ROW_KINDS)
        rows->arena->row_items[rows->kind] = ls_max_size(rows->arena->row_items[rows->kind], draft->items);
    if (items > INT32_MAX - LS_JOB_THREADS)
        succeeds(schedule,
                 ls_fail(LS_ERR_MEMORY, "a kernel would have %zu work-items; the limit is 2^31", items));

    if (job->kind == LS_JOB_PRODUCT) {
        const size_t tiles = ls_divide_up(rows->capacity * (size_t)job->components, LS_TALL_TILE);
        if (tiles * (size_t)job->width / LS_FOUR >= LEAST_TALL_ITEMS) {
            job->kind = LS_JOB_TALL_PRODUCT;
            items = tiles * (size_t)job->width / LS_FOUR;
        }
        added.earlier_term = find_earlier_term(schedule, &added.draft);
    } else if ((added.earlier_term = find_earlier_channels(schedule, &added.draft)) != NO_JOB) {
        items /= (size_t)job->components;
    }

    added.work_groups = ls_divide_up(items, LS_JOB_THREADS);
    schedule->pending[schedule->pending_count++] = added;
}

/* Launches */

/* The later jobs of a chain follow its first, with no work-groups of their own. */
static void append_job(ls_schedule *schedule, launch *into, size_t index) {
    size_t terms = 0;
    for (size_t k = index; k != NO_JOB; k = schedule->pending[k].earlier_term)
        terms++;

    for (size_t left = terms; left-- > 0; into->job_count++) {
        const pending_job *term = &schedule->pending[index];
        for (size_t step = 0; step < left; step++)
            term = &schedule->pending[term->earlier_term];
        ls_job job = term->draft.job;
        job.first_work_group = (int32_t)into->work_groups;
        job.more_terms = (int32_t)left;
        append(schedule, &job, sizeof job);
        if (left + 1 == terms) into->work_groups += schedule->pending[index].work_groups;
    }
}

static bool is_ready(const pending_job *job) {
    return !job->is_term && !job->is_launched && job->waiting == 0;
}

/* Finds the ready job that the most launches must follow, and launches its kernel with all that kernel's
 * ready jobs. So what nothing waits for, such as the weights' gradients, comes last and all at once.
 * follows[early][late] says whether `late` depends on `early`. */
static bool add_launch(ls_schedule *schedule, const bool *follows) {
    pending_job *jobs = schedule->pending, *urgent = NULL;
    const size_t count = schedule->pending_count;
    for (pending_job *job = jobs; job < jobs + count; job++)
        if (is_ready(job) && (!urgent || job->chain > urgent->chain)) urgent = job;
    if (!urgent || !succeeds(schedule, LS_RESERVE(schedule->launches, schedule->launch_capacity,
                                                  schedule->launch_count + 1)))
        return false;

    launch *added = &schedule->launches[schedule->launch_count++];
    *added = (launch){ls_kernel_for_job(urgent->draft.job.kind), .first_job = schedule->byte_count};
    for (size_t k = count; k-- > 0;) { /* backwards, so that none becomes ready on the way */
        if (!is_ready(&jobs[k]) || ls_kernel_for_job(jobs[k].draft.job.kind) != added->kernel) continue;
        append_job(schedule, added, k);
        jobs[k].is_launched = true;
        for (size_t late = k + 1; late < count; late++)
            jobs[late].waiting -= follows[k * count + late];
    }
    return true;
}

void ls_schedule_fence(ls_schedule *schedule) {
    pending_job *jobs = schedule->pending;
    const size_t count = schedule->pending_count;
    bool *follows = NULL;
    if (schedule->status != LS_OK || !succeeds(schedule, LS_ALLOC(follows, count * count))) return;

    for (size_t early = count; early-- > 0;)
        for (size_t late = early + 1; late < count && !jobs[early].is_term; late++) {
            if (jobs[late].is_term || !depends_on(schedule, late, early)) continue;
            follows[early * count + late] = true;
            jobs[late].waiting++;
            jobs[early].chain = ls_max_size(jobs[early].chain, jobs[late].chain + 1);
        }

    while (add_launch(schedule, follows))
        continue;
    free(follows);
    schedule->pending_count = 0;
}

void ls_schedule_end_part(ls_schedule *schedule) {
    ls_schedule_fence(schedule);
    if (succeeds(schedule, LS_RESERVE(schedule->parts, schedule->part_capacity, schedule->part_count + 1)))
        schedule->parts[schedule->part_count++] = (ls_schedule_part){.end = schedule->launch_count};
}

ls_status ls_schedule_finish(ls_schedule *schedule, ls_device *device, ls_kernel *const *kernels,
                             const ls_buffer *const buffers[LS_ENGINE_BUFFER]) {
    LS_CHECK(schedule->status);
    if (!schedule->buffer || ls_buffer_bytes(schedule->buffer) < schedule->byte_count) {
        ls_buffer_destroy(schedule->buffer);
        schedule->buffer = NULL;
        LS_CHECK(ls_buffer_create(device, 2 * schedule->byte_count, &schedule->buffer));
    }
    ls_buffer_upload(schedule->buffer, 0, schedule->bytes, schedule->byte_count);

    drop_recordings(schedule);
    const launch *next = schedule->launches;
    for (size_t part = 0; part < schedule->part_count; part++) {
        ls_device_begin_recording(device);
        for (; next < schedule->launches + schedule->parts[part].end; next++)
            LS_LAUNCH(kernels[next->kernel], next->work_groups, ls_buffer_argument(buffers[0]),
                      ls_buffer_argument(buffers[1]), ls_buffer_argument(buffers[2]),
                      ls_buffer_argument(buffers[3]), ls_buffer_argument(schedule->buffer),
                      ls_size_argument(next->first_job), ls_size_argument(next->job_count));
        LS_CHECK(ls_device_end_recording(device, &schedule->parts[part].recording));
    }
    return LS_OK;
}
