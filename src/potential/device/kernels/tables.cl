/* Fitting radial tables, and their gradients, in the order of cpu/kernels/fitting.c and spline.c. */

/* The last results of a recurrence, the latest first. */
typedef struct {
    double at[LS_SPLINE_SUPPORT];
} window;

LS_INLINE window empty_window(void) {
    const window past = {{0, 0, 0, 0, 0, 0}};
    return past;
}

LS_INLINE void push(window *past, double latest) {
    UNROLL for (int q = LS_SPLINE_SUPPORT - 1; q > 0; q--) {
        past->at[q] = past->at[q - 1];
    }
    past->at[0] = latest;
}

/* One row of a triangular solve. */
LS_INLINE double solve_row(GLOBAL const ls_band_row *factors, double y, window *past) {
    double sum = 0;
    sum += factors->at[0] * y;
    UNROLL for (int q = LS_SPLINE_BAND; q > 1; q--) {
        if (factors->at[q] != 0) sum += factors->at[q] * past->at[q - 1];
    }
    push(past, sum + factors->at[1] * past->at[0]);
    return past->at[0];
}

/* One channel of a level's rows, `width` apart. */
#define COLUMN(type, x) (ARRAY(type, (x)->at) + (int64)grid->place.first_row * width + c)

/* The tables y0 from R' at the points, x0, with the scratch y1. Items: [levels, width] */
LS_INLINE void fit(task *t) {
    const int width = t->job->width, c = take(t, width);
    if (t->item >= t->job->key_count) return;
    GLOBAL const ls_job_grid *grid = SHAPE(ls_job_grid) + t->item;
    const int intervals = grid->place.intervals, count = (int)ls_spline_coefficients(intervals);
    GLOBAL const real *RESTRICT slopes = COLUMN(const real, X(0));
    GLOBAL real *RESTRICT table = COLUMN(real, Y(0));
    GLOBAL double *RESTRICT halfway = COLUMN(double, Y(1));

    window past = empty_window();
    for (int p = 0; p < count; p++)
        halfway[p * width] = solve_row(ARRAY(const ls_band_row, grid->solves[0][0]) + p,
                                       slopes[p * width] * ARRAY(const double, grid->dx_du)[p], &past);

    double end = 0;
    past = empty_window();
    for (int p = count - 1; p >= 0; p--) {
        table[p * width] =
            (real)solve_row(ARRAY(const ls_band_row, grid->solves[0][1]) + p, halfway[p * width], &past);
        if (p >= intervals) continue;

        double change = 0;
        UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
            change += grid->across[j] * past.at[j];
        }
        table[(count + p) * width] = (real)end;
        if (!ls_is_in_gap(grid->gap, p)) end += change;
    }
}

/* The reverse, for the level that the state x1 has chosen. x0 has the sums by level. Items: [width] */
LS_INLINE void unfit(const task *t) {
    const int width = t->job->width, c = t->item, level = ARRAY(const ls_table_state, X(1)->at)->level;
    if (c >= width || !address_for(t, X(0), level)) return;
    GLOBAL const ls_job_grid *grid = SHAPE(ls_job_grid) + level;
    const int count = (int)ls_spline_coefficients(grid->place.intervals);
    GLOBAL const real *RESTRICT gradient = ARRAY(const real, address_for(t, X(0), level)) + c;
    GLOBAL real *RESTRICT samples = COLUMN(real, Y(0));
    GLOBAL double *RESTRICT halfway = COLUMN(double, Y(1));

    window past = empty_window();
    for (int p = 0; p < count; p++)
        halfway[p * width] =
            solve_row(ARRAY(const ls_band_row, grid->solves[1][0]) + p, gradient[p * width], &past);

    past = empty_window();
    for (int p = count - 1; p >= 0; p--)
        samples[p * width] =
            (real)(solve_row(ARRAY(const ls_band_row, grid->solves[1][1]) + p, halfway[p * width], &past) *
                   ARRAY(const double, grid->dx_du)[p]);
}

/* The CPU scatters a chunk's edges into the table's gradient, by sender. Here each row gathers those that
 * touch it. In these jobs the shape is the table's state, and the components count the rows that there is
 * room for. */

LS_INLINE int coefficient_count(const task *t) {
    return (int)ls_spline_coefficients(SHAPE(ls_table_state)->place.intervals);
}

LS_INLINE GLOBAL const ls_stencil *stencil_of(const task *t, int sent) {
    return &ARRAY(const ls_located, X(0)->at)[GRAPH(const ls_link, links[LS_SENT])[sent].pair_side / 2]
                .stencil;
}

/* Lists those edges in y0, from the pairs' places x0. y1[chunk, row] says where. Items: [chunks, rows] */
LS_INLINE void list_edges(task *t) {
    const int row = take(t, t->job->components), chunk = take_row(t);
    if (chunk < 0 || row >= coefficient_count(t)) return;
    GLOBAL const ls_wave_frame *frame =
        GRAPH(const ls_wave_frame, frames) + frame_with(t, LS_CHUNK_ROWS, chunk);
    const ls_extent edges =
        rows_of_chunk(t, frame, chunk - frame->rows[LS_CHUNK_ROWS].first, LS_EDGE_ROWS, LS_SENT);

    /* An edge is listed once for each of its rows, and the lists of the earlier rows come first. */
    ls_extent list = {LS_SPLINE_SUPPORT * edges.first, 0};
    EACH(sent, edges)
        list.first += ls_min(ls_max(row - (int)stencil_of(t, sent)->interval, 0), (int)LS_SPLINE_SUPPORT);
    EACH(sent, edges) {
        const int j = row - (int)stencil_of(t, sent)->interval;
        if (j >= 0 && j < LS_SPLINE_SUPPORT) ARRAY(int, Y(0)->at)[list.first + list.count++] = sent;
    }
    ARRAY(ls_extent, Y(1)->at)[chunk * t->job->components + row] = list;
}

/* From the lists x1 and x2, and each edge's derivatives by R and R', x3 and x4: a chunk's gradients of the
 * coefficients, y0, and of the right ends, y1. Items: [chunks, rows, width / LS_FOUR] */
LS_INLINE void gather_edges(task *t) {
    const int c = take(t, t->job->width / LS_FOUR) * LS_FOUR, row = take(t, t->job->components),
              chunk = take_row(t);
    if (chunk < 0 || row >= coefficient_count(t)) return;
    const ls_extent list = ARRAY(const ls_extent, X(2)->at)[chunk * t->job->components + row];

    four sum = same_four(0), end = same_four(0);
    EACH(k, list) {
        const int sent = ARRAY(const int, X(1)->at)[k],
                  edge = GRAPH(const ls_link, links[LS_SENT])[sent].edge;
        GLOBAL const ls_stencil *stencil = stencil_of(t, sent);
        const int j = row - (int)stencil->interval;
        const four by_value = FOUR_AT(row_of(t, X(3), edge) + c);
        sum = fma_four(same_four(stencil->value[j]), by_value, sum);
        sum = fma_four(same_four(stencil->slope[j]), FOUR_AT(row_of(t, X(4), edge) + c), sum);
        if (j == 0) end = add_four(end, by_value);
    }
    FOUR_AT(row_of(t, Y(0), chunk) + row * t->job->width + c) = sum;
    FOUR_AT(row_of(t, Y(1), chunk) + row * t->job->width + c) = end;
}

/* An interval's change moves every right end before it. y0 = a frame's term, from its chunks' x0 and x1, with
 * the grids x2. Items: [frames, width] */
LS_INLINE void fold_ends(task *t) {
    const int width = t->job->width, c = take(t, width), frame = take_row(t);
    if (frame < 0) return;
    GLOBAL const ls_job_grid *grid = ARRAY(const ls_job_grid, X(2)->at) + SHAPE(ls_table_state)->level;
    const ls_extent chunks = GRAPH(const ls_wave_frame, frames)[frame].rows[LS_CHUNK_ROWS];
    const int intervals = grid->place.intervals, count = coefficient_count(t);
    GLOBAL real *RESTRICT total = row_of(t, Y(0), frame) + c;

    EACH(chunk, chunks) {
        GLOBAL const real *RESTRICT gathered = row_of(t, X(0), chunk) + c,
                                    *RESTRICT ends = row_of(t, X(1), chunk) + c;
        real before[LS_SPLINE_SUPPORT] = {0, 0, 0, 0, 0, 0}; /* the sums of the ends before the last rows */
        for (int row = 0; row < count; row++) {
            const real latest = row > 0 && row < intervals ? ends[(row - 1) * width] + before[0] : 0;
            UNROLL for (int j = LS_SPLINE_SUPPORT - 1; j > 0; j--) {
                before[j] = before[j - 1];
            }
            before[0] = latest;

            real sum = gathered[row * width];
            UNROLL for (int j = LS_SPLINE_SUPPORT - 1; j >= 0; j--) {
                if (row < j || row - j >= intervals || !ls_is_in_gap(grid->gap, row - j))
                    sum = fma((real)grid->across[j], before[j], sum);
            }
            total[row * width] = chunk == chunks.first ? sum : total[row * width] + sum;
        }
    }
}

KERNEL(LS_JOB_THREADS) tables(BUFFERS) {
    task mine = MY_TASK, *t = &mine;
    switch (t->job->kind) {
    case LS_JOB_FIT: fit(t); break;
    case LS_JOB_UNFIT: unfit(t); break;
    case LS_JOB_LIST_EDGES: list_edges(t); break;
    case LS_JOB_GATHER_EDGES: gather_edges(t); break;
    default: fold_ends(t);
    }
}
