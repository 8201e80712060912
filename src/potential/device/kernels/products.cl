/* Matrix products. Each sum is one chain in rising order, so the tiles are free to tune. */

/* sums[r] += in[r] W, for the first `rows` rows, where `weights` points at the thread's columns of W */
LS_INLINE void add_chains(int rows, four *sums, GLOBAL const real *const *in, GLOBAL const real *weights,
                          int depth) {
    int k = 0;
    for (; k + LS_FOUR <= depth; k += LS_FOUR) {
        four w[LS_FOUR];
        EACH_OF_FOUR(i) w[i] = FOUR_AT(weights + (k + i) * LS_LANES);
        UNROLL for (int r = 0; r < rows; r++) {
            const four x = FOUR_AT(in[r] + k);
            EACH_OF_FOUR(i) sums[r] = fma_four(same_four(x.at[i]), w[i], sums[r]);
        }
    }

    for (; k < depth; k++) {
        const four w = FOUR_AT(weights + k * LS_LANES);
        UNROLL for (int r = 0; r < rows; r++) {
            sums[r] = fma_four(same_four(in[r][k]), w, sums[r]);
        }
    }
}

/* y0 = the sum over the job's terms of x0 W, with W in x1. Rows past the last repeat it, and are not stored.
 * The tile has columns c on, and starts at `first` among the rows times components. */
LS_INLINE void multiply_tile(const task *t, int c, int first, int tile_rows) {
    const ls_extent rows = *ARRAY(const ls_extent, t->job->extent);
    const int components = t->job->components, last = rows.count * components - 1;
    if (first > last) return;

    int row[LS_TALL_TILE], m[LS_TALL_TILE];
    four sums[LS_TALL_TILE];
    UNROLL for (int r = 0; r < tile_rows; r++) {
        const int flat = ls_min(first + r, last);
        row[r] = rows.first + flat / components;
        m[r] = flat % components;
        sums[r] = same_four(0);
        if (t->job->accumulate)
            sums[r] = FOUR_AT(row_of(t, Y(0), row[r]) + m[r] * Y(0)->component_stride + c);
    }

    for (GLOBAL const ls_job *part = t->job; part <= t->job + t->job->more_terms; part++) {
        const int columns = c / LS_LANES * (int)ls_padded(part->inputs) * LS_LANES + c % LS_LANES;
        GLOBAL const real *weights = row_of(t, &part->in[1], 0) + columns;
        GLOBAL const real *in[LS_TALL_TILE];
        UNROLL for (int r = 0; r < tile_rows; r++) {
            in[r] = row_of(t, &part->in[0], row[r]) + m[r] * part->in[0].component_stride;
        }

        if (!part->keys) {
            add_chains(tile_rows, sums, in, weights, part->inputs);
            continue;
        }
        UNROLL for (int r = 0; r < tile_rows; r++) {
            const int64 key = ARRAY(const int, part->keys)[row[r]];
            add_chains(1, sums + r, in + r, weights + key * part->in[1].key_stride, part->inputs);
        }
    }

    UNROLL for (int r = 0; r < tile_rows; r++) {
        if (first + r <= last) FOUR_AT(row_of(t, Y(0), row[r]) + m[r] * Y(0)->component_stride + c) = sums[r];
    }
}

/* Items: [rows times components, width / LS_FOUR] */
KERNEL(LS_JOB_THREADS) product(BUFFERS) {
    task mine = MY_TASK;
    const int c = take(&mine, mine.job->width / LS_FOUR) * LS_FOUR;
    multiply_tile(&mine, c, mine.item, 1);
}

/* In float64 a whole tile would not fit in registers, so it is taken in two halves.
 * Items: [rows times components / LS_TALL_TILE, width / LS_FOUR] */
KERNEL(LS_JOB_THREADS) tall_product(BUFFERS) {
    task mine = MY_TASK;
    const int c = take(&mine, mine.job->width / LS_FOUR) * LS_FOUR;
    const int at_once = LS_TALL_TILE * (int)sizeof(float) / (int)sizeof(real);

    for (int row = 0; row < LS_TALL_TILE; row += at_once)
        multiply_tile(&mine, c, mine.item * LS_TALL_TILE + row, at_once);
}

/* Inputs `first` on of a row, of which there are `count`. A row of one number is not padded. */
LS_INLINE four load_inputs(GLOBAL const real *row, int first, int count) {
    if (first + LS_FOUR <= count) return FOUR_AT(row + first);
    four x;
    EACH_OF_FOUR(i) x.at[i] = first + i < count ? row[first + i] : 0;
    return x;
}

/* sums[i] += the chain over one chunk of  x0[input + i] x1 + x2[input + i] x3.  Both terms have the same
 * strides. */
LS_INLINE void add_outer(const task *t, int key, ls_extent rows, int input, int c, four *sums) {
    GLOBAL const real *const x[2] = {row_of(t, X(0), 0), row_of(t, X(2), 0)};
    GLOBAL const real *const y[2] = {row_of(t, X(1), 0) + c, row_of(t, X(3), 0) + c};
    const int x_stride = X(0)->row_stride, y_stride = X(1)->row_stride;
    const int inputs = t->job->inputs, components = t->job->components, terms = X(2)->at ? 2 : 1;
    const int x_step = X(0)->component_stride, y_step = X(1)->component_stride;
    GLOBAL const int *keys = t->job->keys ? ARRAY(const int, t->job->keys) : 0;

    EACH(row, rows) {
        if (keys && keys[row] != key) continue;
        for (int m = 0; m < components; m++) {
            UNROLL for (int k = 0; k < 2; k++) {
                if (k >= terms) continue;
                const four a = load_inputs(x[k] + (int64)row * x_stride + m * x_step, input, inputs);
                const four b = FOUR_AT(y[k] + (int64)row * y_stride + m * y_step);
                EACH_OF_FOUR(i) sums[i] = fma_four(same_four(a.at[i]), b, sums[i]);
            }
        }
    }
}

/* y0 = x0^T x1 + x2^T x3, as a whole padded matrix, chunk by chunk. Items: [terms, padded inputs /
 * LS_FOUR, width / LS_FOUR] */
KERNEL(LS_JOB_THREADS) outer_product(BUFFERS) {
    task mine = MY_TASK, *t = &mine;
    const int padded = (int)ls_padded(t->job->inputs);
    const int c = take(t, t->job->width / LS_FOUR) * LS_FOUR, input = take(t, padded / LS_FOUR) * LS_FOUR;
    const term of = take_term(t);
    if (of.row < 0) return;

    GLOBAL real *panel = row_of(t, Y(0), of.row) + (c / LS_LANES * padded + input) * LS_LANES + c % LS_LANES;
    for (int chunk = 0; chunk < of.chunk_count; chunk++) {
        four sums[LS_FOUR];
        EACH_OF_FOUR(i) sums[i] = same_four(0);
        if (input < t->job->inputs && X(0)->at)
            add_outer(t, of.key, rows_of_term(t, &of, chunk), input, c, sums);

        EACH_OF_FOUR(i) {
            const four sum = input + i < t->job->inputs ? sums[i] : same_four(0);
            FOUR_AT(panel + i * LS_LANES) = chunk ? add_four(FOUR_AT(panel + i * LS_LANES), sum) : sum;
        }
    }
}
