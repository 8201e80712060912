/* Sums and maxima across channels or atoms. LS_LANES threads take every sixteenth each, and the first of them
 * joins their results in the order of base/simd.h. The last coordinate of every item is the lane. */

/* One lane's part, and where the first lane puts the whole. */
typedef struct {
    double value;
    GLOBAL char *result; /* null if the item is past the last */
} partial;

/* y0[row, m] += x0[row, m, :] . x1[row, m, :]. Items: [rows, components] */
LS_INLINE partial find_dot(task *t, int lane) {
    const int m = take(t, t->job->components), row = take_row(t);
    partial part = {0, 0};
    if (row < 0) return part;
    GLOBAL const real *a = component_of(t, X(0), row, m), *b = component_of(t, X(1), row, m);

    real sum = 0;
    for (int c = lane; c < t->job->width; c += LS_LANES)
        sum = fma(a[c], b[c], sum);
    part.value = sum;
    part.result = (GLOBAL char *)(doubles_of(t, Y(0), row) + m);
    return part;
}

/* y0[type, v, block] = the sum over u and w of W[u, v, w] dF[type][u, w], with the operands of an unfolding.
 * Items: [types, embedding, blocks], where the job's components count the blocks */
LS_INLINE partial unfold_embedding(task *t, int lane) {
    const int place = t->item;
    const ls_fold block = SHAPE(ls_fold)[take(t, t->job->components)];
    const int v = take(t, (int)block.embedding), type = t->item;
    partial part = {0, 0};
    if (type >= t->job->key_count) return part;
    GLOBAL const real *weights = row_of(t, X(1), 0) + block.offset + v * block.outputs;
    GLOBAL const real *folded = ARRAY(const real, address_for(t, X(3), type)) + block.folded_offset;

    real sum = 0;
    for (size_t u = 0; u < block.inputs && address_for(t, X(0), type); u++)
        for (size_t w = lane; w < block.outputs; w += LS_LANES)
            sum = fma(weights[u * block.embedding * block.outputs + w], folded[u * block.outputs + w], sum);
    part.value = sum;
    part.result = (GLOBAL char *)(row_of(t, Y(0), 0) + place);
    return part;
}

LS_INLINE real raised(real largest, real a) {
    return ls_max(largest, ls_max(a, -a));
}

/* What a table's check needs of one row of the grids. From R' there, x0, the tables x1 and the lengths x2:
 * y0[row, 0] = the largest |R'| at a point, or the largest error in the middle of an interval;
 * y0[row, 1] = the largest jump at the inner knot of that number. Items: [rows, 2] */
LS_INLINE partial measure(task *t, int lane) {
    const int wants_jump = take(t, 2), row = take_row(t);
    partial part = {0, 0};
    if (row < 0) return part;

    GLOBAL const ls_job_grid *grid = SHAPE(ls_job_grid);
    while (row >= grid->place.first_row + (int)ls_spline_rows(grid->place.intervals))
        grid++;
    const int intervals = grid->place.intervals, index = row - grid->place.first_row;
    const bool is_middle = index >= (int)ls_spline_coefficients(intervals);
    ls_stencil stencil;
    ls_locate(intervals, grid->join, *doubles_of(t, X(2), row), &stencil);

    real largest = 0;
    for (int c = lane; c < t->job->width; c += LS_LANES) {
        real sum = 0;
        if (wants_jump && index + 1 < intervals)
            for (int j = 0; j <= LS_SPLINE_SUPPORT; j++)
                sum = fma((real)ls_sixth_difference[j], row_of(t, X(1), row + j)[c], sum);
        if (!wants_jump && is_middle) {
            UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
                sum = fma((real)stencil.slope[j],
                          row_of(t, X(1), grid->place.first_row + (int)stencil.interval + j)[c], sum);
            }
        }
        largest = raised(largest, wants_jump ? sum : sum - row_of(t, X(0), row)[c]);
    }
    part.value = largest;
    part.result = (GLOBAL char *)(row_of(t, Y(0), row) + wants_jump);
    return part;
}

/* A large frame's sum is one long chain. Reading ahead keeps it from waiting for memory at each term. */
enum { READ_AHEAD = 16 };

/* y0[frame] = the sums of its atoms' energies x0, and of their dE/dstrain x1.
 * Items: [frames, LS_FRAME_NUMBERS] */
LS_INLINE partial sum_frame(task *t, int lane) {
    const int k = take(t, LS_FRAME_NUMBERS), frame = take_row(t);
    partial part = {0, 0};
    if (frame < 0) return part;

    const ls_extent atoms = GRAPH(const ls_wave_frame, frames)[frame].rows[LS_ATOM_ROWS];
    GLOBAL const double *terms =
        k ? doubles_of(t, X(1), atoms.first) + k - 1 : doubles_of(t, X(0), atoms.first);
    const int64 stride = X(k ? 1 : 0)->row_stride;

    for (int first = lane; first < atoms.count; first += READ_AHEAD * LS_LANES) {
        double read[READ_AHEAD];
        UNROLL for (int n = 0; n < READ_AHEAD; n++) {
            read[n] = first + n * LS_LANES < atoms.count ? terms[(first + n * LS_LANES) * stride] : 0;
        }
        UNROLL for (int n = 0; n < READ_AHEAD; n++) {
            part.value += read[n];
        }
    }
    part.result = (GLOBAL char *)(doubles_of(t, Y(0), frame) + k);
    return part;
}

/* A frame's gradient of the shifts, from its slopes x0; or with the network's output x1 and its tangent x2,
 * of the scales. Items: [frames, types] */
LS_INLINE partial sum_type(task *t, int lane) {
    const int type = take(t, t->job->key_count), frame = take_row(t);
    partial part = {0, 0};
    if (frame < 0) return part;

    const ls_extent atoms = GRAPH(const ls_wave_frame, frames)[frame].rows[LS_ATOM_ROWS];
    const double by_energy = *doubles_of(t, X(0), frame);
    for (int atom = atoms.first + lane; atom < atoms.first + atoms.count; atom += LS_LANES)
        if (GRAPH(const int, keys[0])[atom] == type)
            part.value += X(1)->at
                              ? by_energy * (double)*row_of(t, X(1), atom) + (double)*row_of(t, X(2), atom)
                              : by_energy;
    part.result = (GLOBAL char *)(doubles_of(t, Y(0), frame) + type);
    return part;
}

LS_INLINE void join_lanes(int kind, LOCAL const double *values, GLOBAL char *result) {
    if (kind == LS_JOB_DOTS) {
        *AT(double, result, 0) += (double)SUM_LANES(real, values, 1);
    } else if (kind == LS_JOB_UNFOLD_EMBEDDING) {
        *AT(real, result, 0) = SUM_LANES(real, values, 1);
    } else if (kind == LS_JOB_MEASURE) {
        real largest = 0;
        for (int lane = 0; lane < LS_LANES; lane++)
            largest = raised(largest, (real)values[lane]);
        *AT(real, result, 0) = largest;
    } else {
        *AT(double, result, 0) = SUM_LANES(double, values, 1);
    }
}

KERNEL(LS_JOB_THREADS) lanes(BUFFERS) {
    SHARED double values[LS_JOB_THREADS];
    task mine = MY_TASK, *t = &mine;
    const int lane = take(t, LS_LANES), kind = t->job->kind;
    partial part;
    switch (kind) {
    case LS_JOB_DOTS: part = find_dot(t, lane); break;
    case LS_JOB_UNFOLD_EMBEDDING: part = unfold_embedding(t, lane); break;
    case LS_JOB_MEASURE: part = measure(t, lane); break;
    case LS_JOB_SUM_FRAMES: part = sum_frame(t, lane); break;
    default: part = sum_type(t, lane);
    }

    values[THREAD] = part.value;
    BARRIER();
    if (lane == 0 && part.result) join_lanes(kind, values + THREAD, part.result);
}
