/* How a thread finds its job, and the job's arrays. */

typedef struct {
    GLOBAL char *model, *work, *store, *engine, *jobs;
    GLOBAL const ls_wave_graph *graph;
    GLOBAL const ls_job *job;
    int item;
} task;

/* A kernel is given the buffers, and where its jobs lie in the last. */
#define BUFFERS                                                                                              \
    GLOBAL char *model, GLOBAL char *work, GLOBAL char *store, GLOBAL char *engine, GLOBAL char *jobs,       \
        int64 first_job, int64 job_count
#define MY_TASK find_task(model, work, store, engine, jobs, first_job, job_count)

/* A thread's job is the last one that starts no later than its work-group. This finds it by bisection. */
LS_INLINE task find_task(BUFFERS) {
    GLOBAL const ls_job *job = AT(const ls_job, jobs, first_job);
    for (int count = (int)job_count; count > 1;) {
        const int half_way = count / 2;
        if (job[half_way].first_work_group <= GROUP) job += half_way;
        count -= half_way;
    }

    const task t = {model, work,
                    store, engine,
                    jobs,  AT(const ls_wave_graph, jobs, 0),
                    job,   (GROUP - job->first_work_group) * LS_JOB_THREADS + THREAD};
    return t;
}

LS_INLINE GLOBAL char *resolve(const task *t, ls_address address) {
    const int buffer = (int)(address >> LS_ADDRESS_BITS);
    GLOBAL char *base = buffer == LS_WORK_BUFFER    ? t->work
                        : buffer == LS_MODEL_BUFFER ? t->model
                        : buffer == LS_JOB_BUFFER   ? t->jobs
                        : buffer == LS_STORE_BUFFER ? t->store
                                                    : t->engine;
    return base + (address & (((int64)1 << LS_ADDRESS_BITS) - 1));
}

#define ARRAY(type, address) ((GLOBAL type *)resolve(t, address))
#define GRAPH(type, name) ARRAY(type, t->graph->name)
#define SHAPE(type) ARRAY(const type, t->job->shape)
#define X(k) (&t->job->in[k])
#define Y(k) (&t->job->out[k])

typedef GLOBAL const ls_job_operand *operand;

/* An item numbers several axes at once. This takes the innermost coordinate, which is below `count`, off
 * it. */
LS_INLINE int take(task *t, int count) {
    const int rest = (int)((unsigned int)t->item / (unsigned int)count), coordinate = t->item - rest * count;
    t->item = rest;
    return coordinate;
}

/* Once only the row is left of the item: that row, or -1 if the wave has fewer. */
LS_INLINE int take_row(const task *t) {
    const ls_extent rows = *ARRAY(const ls_extent, t->job->extent);
    return t->item < rows.count ? rows.first + t->item : -1;
}

/* Where the operand starts for a key, or 0 if it is a sum that the step lacks. */
LS_INLINE ls_address address_for(const task *t, operand x, int key) {
    if (x->is_sum) return ARRAY(const ls_address, x->at)[key];
    return x->at + (int64)key * x->key_stride * (int64)(x->is_double ? sizeof(double) : sizeof(real));
}

/* Rows are numbered through the wave, even in an array that has only a block's. */
LS_INLINE int index_of(const task *t, operand x, int row) {
    return x->block ? row - AT(const ls_extent, t->work, x->block)->first : row;
}

LS_INLINE GLOBAL real *row_of(const task *t, operand x, int row) {
    return ARRAY(real, x->at) + (int64)index_of(t, x, row) * x->row_stride;
}

LS_INLINE GLOBAL double *doubles_of(const task *t, operand x, int row) {
    return ARRAY(double, x->at) + (int64)row * x->row_stride;
}

/* Component m of the row that goes with one of the job's. */
LS_INLINE GLOBAL real *component_of(const task *t, operand x, int row, int m) {
    return row_of(t, x, x->by_atom ? GRAPH(const int, receivers)[row] : row) + m * x->component_stride;
}

LS_INLINE ls_extent list_of(const task *t, int which, int atom) {
    GLOBAL const int *starts = GRAPH(const int, starts[which]) + atom;
    const ls_extent list = {starts[0], starts[1] - starts[0]};
    return list;
}

#define EACH(index, extent) for (int index = (extent).first; index < (extent).first + (extent).count; index++)

/* These are for the texts that have a model's L_MAX. */
#define HARMONICS ((L_MAX + 1) * (L_MAX + 1))
#define EACH_HARMONIC(b) UNROLL for (int b = 0; b < HARMONICS; b++)

/* The frame that has a row of some kind. */
LS_INLINE int frame_with(const task *t, int kind, int row) {
    GLOBAL const ls_wave_frame *frames = GRAPH(const ls_wave_frame, frames);
    int frame = 0;
    for (int count = GRAPH(const ls_extent, extents)[LS_FRAME_ROWS].count; count > 1;) {
        const int half_way = count / 2;
        if (frames[frame + half_way].rows[kind].first <= row) frame += half_way;
        count -= half_way;
    }
    return frame;
}

/* The atoms or pairs of a frame's chunk. For edges, those that its atoms receive or send, as `which` says. */
LS_INLINE ls_extent rows_of_chunk(const task *t, GLOBAL const ls_wave_frame *frame, int chunk, int kind,
                                  int which) {
    const ls_extent whole = frame->rows[kind == LS_PAIR_ROWS ? LS_PAIR_ROWS : LS_ATOM_ROWS];
    const int chunks = frame->rows[LS_CHUNK_ROWS].count;
    int first = whole.first + (int)ls_chunk_start(whole.count, chunk, chunks);
    int end = whole.first + (int)ls_chunk_start(whole.count, chunk + 1, chunks);
    if (kind == LS_EDGE_ROWS) {
        first = GRAPH(const int, starts[which])[first];
        end = GRAPH(const int, starts[which])[end];
    }

    const ls_extent rows = {first, end - first};
    return rows;
}

/* What a gradient's job sums over. With no kind of rows to cut, that is its extent: one chunk of one term. */
typedef struct {
    GLOBAL const ls_wave_frame *frame;
    int row, key, chunk_count; /* `row` is -1 if there is no such term */
} term;

LS_INLINE term take_term(const task *t) {
    term found = {0, t->item == 0 ? 0 : -1, 0, 1};
    if (t->job->choice == LS_FRAME_ROWS) return found;
    found.row = take_row(t);
    if (found.row < 0) return found;

    ls_frame_key owner = {found.row, 0};
    if (t->job->frame_keys) owner = ARRAY(const ls_frame_key, t->job->frame_keys)[found.row];
    found.frame = GRAPH(const ls_wave_frame, frames) + owner.frame;
    found.key = owner.key;
    found.chunk_count = found.frame->rows[LS_CHUNK_ROWS].count;
    return found;
}

LS_INLINE ls_extent rows_of_term(const task *t, const term *of, int chunk) {
    if (t->job->choice == LS_FRAME_ROWS) return *ARRAY(const ls_extent, t->job->extent);
    return rows_of_chunk(t, of->frame, chunk, t->job->choice, LS_RECEIVED);
}

/* Four channels. */
typedef struct ALIGNED(16) {
    real at[LS_FOUR];
} four;

#define EACH_OF_FOUR(i) UNROLL for (int i = 0; i < LS_FOUR; i++)
#define FOUR_AT(pointer) (*(GLOBAL four *)(pointer))

LS_INLINE four same_four(real x) {
    const four same = {{x, x, x, x}};
    return same;
}

LS_INLINE four fma_four(four a, four b, four c) {
    EACH_OF_FOUR(i) c.at[i] = fma(a.at[i], b.at[i], c.at[i]);
    return c;
}

LS_INLINE four add_four(four a, four b) {
    EACH_OF_FOUR(i) a.at[i] += b.at[i];
    return a;
}

/* As ls_sum_lanes(), of LS_LANES numbers that lie `step` apart in a work-group's memory. */
#define SUM_QUARTER(type, at, step, i)                                                                       \
    (((type)(at)[(i) * (step)] + (type)(at)[((i) + 8) * (step)]) +                                           \
     ((type)(at)[((i) + 4) * (step)] + (type)(at)[((i) + 12) * (step)]))
#define SUM_LANES(type, at, step)                                                                            \
    ((SUM_QUARTER(type, at, step, 0) + SUM_QUARTER(type, at, step, 2)) +                                     \
     (SUM_QUARTER(type, at, step, 1) + SUM_QUARTER(type, at, step, 3)))
