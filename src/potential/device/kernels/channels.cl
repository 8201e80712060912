/* Work on each channel alone. Items: the result's [rows, components, width / LS_FOUR], or for a job that has
 * more terms [rows, width / LS_FOUR]. */

typedef struct {
    int row, m, c;
} place;

#define OWN(x) FOUR_AT(component_of(t, x, at.row, at.m) + at.c)

/* y0, y1, y2 = gain times f(x0), f'(x0), f''(x0) */
LS_INLINE void activate(const task *t, place at) {
    const four z = OWN(X(0));
    const real gain = (real)t->job->factor;
    four value, slope, curve;
    EACH_OF_FOUR(i) {
        const ls_jet f = ls_activate(t->job->choice, z.at[i]);
        value.at[i] = gain * f.value;
        slope.at[i] = gain * f.slope;
        curve.at[i] = gain * f.curve;
    }

    OWN(Y(0)) = value;
    OWN(Y(1)) = slope;
    if (Y(2)->at) OWN(Y(2)) = curve;
}

/* x0 x1 + x2 (x3 x4) */
LS_INLINE four bend(const task *t, place at) {
    const four a = OWN(X(0)), b = OWN(X(1)), x = OWN(X(2)), y = OWN(X(3)), z = OWN(X(4));
    four result;
    EACH_OF_FOUR(i) result.at[i] = fma(x.at[i], y.at[i] * z.at[i], a.at[i] * b.at[i]);
    return result;
}

/* sum + x0 x1 + x2 x3, over the atom's edges if y0 goes by atom. `choice` is the number of components that
 * are summed into one. For LS_JOB_WEIGH, x1 and x3 have one number in place of their channels. */
LS_INLINE four multiply(const task *t, place at, four sum) {
    ls_extent rows = {at.row, 1};
    if (Y(0)->by_atom) rows = list_of(t, LS_RECEIVED, at.row);
    EACH(row, rows) {
        for (int m = at.m; m < at.m + t->job->choice; m++)
            for (int k = 0; k < 4 && X(k)->at; k += 2) {
                GLOBAL const real *b = component_of(t, X(k + 1), row, m);
                sum = fma_four(FOUR_AT(component_of(t, X(k), row, m) + at.c),
                               t->job->kind == LS_JOB_WEIGH ? same_four(*b) : FOUR_AT(b + at.c), sum);
            }
    }
    return sum;
}

LS_INLINE ls_extent entries_of(const task *t, int m) {
    GLOBAL const int *starts = ARRAY(const int, SHAPE(ls_job_map)->starts) + m;
    const ls_extent entries = {starts[0], starts[1] - starts[0]};
    return entries;
}

#define ENTRY(i) ARRAY(const ls_job_entry, SHAPE(ls_job_map)->entries)[i]
#define MAPPED(x, row, index) FOUR_AT(component_of(t, x, row, 0) + (index)*t->job->width + at.c)

/* y0[m] = the sum over the entries of m of coefficient x0[a] */
LS_INLINE four combine(const task *t, place at) {
    GLOBAL const double *coefficients = ARRAY(const double, SHAPE(ls_job_map)->coefficients);
    const ls_extent entries = entries_of(t, at.m);
    four sum = same_four(0);
    EACH(i, entries)
        sum = fma_four(same_four((real)coefficients[i]), MAPPED(X(0), at.row, ENTRY(i).a), sum);
    return sum;
}

/* y0[m] = the sum over the entries of m of x0[a] x1[b], and then of x2[a] x3[b] */
LS_INLINE four apply_sparse(const task *t, place at) {
    const ls_extent entries = entries_of(t, at.m);
    four sum = same_four(0);
    for (int k = 0; k < 4 && X(k)->at; k += 2)
        EACH(i, entries)
            sum = fma_four(MAPPED(X(k), at.row, ENTRY(i).a), MAPPED(X(k + 1), at.row, ENTRY(i).b), sum);
    return sum;
}

/* The same, summed over the edges that an atom receives. As on the CPU, even and odd edges are summed
 * apart. */
LS_INLINE four sum_sparse(const task *t, place at) {
    const ls_extent entries = entries_of(t, at.m), edges = list_of(t, LS_RECEIVED, at.row);
    four even = same_four(0), odd = same_four(0);

    for (int k = 0; k < 4 && X(k)->at; k += 2)
        EACH(i, entries) {
            GLOBAL const real *a = row_of(t, X(k), edges.first) + ENTRY(i).a * t->job->width + at.c;
            GLOBAL const real *b = row_of(t, X(k + 1), edges.first) + ENTRY(i).b * t->job->width + at.c;
            const int a_step = X(k)->row_stride, b_step = X(k + 1)->row_stride;
            for (int r = 0; r < edges.count; r += 2, a += 2 * a_step, b += 2 * b_step) {
                even = fma_four(FOUR_AT(a), FOUR_AT(b), even);
                if (r + 1 < edges.count) odd = fma_four(FOUR_AT(a + a_step), FOUR_AT(b + b_step), odd);
            }
        }
    return add_four(even, odd);
}

/* y0, y1 = R and R' from the tables x1, where x0 says that each row lies */
LS_INLINE void interpolate(const task *t, place at) {
    GLOBAL const ls_located *found = ARRAY(const ls_located, X(0)->at) + index_of(t, X(0), at.row);
    if (found->place.intervals == 0) return; /* its table has stepped aside */

    const int first = found->place.first_row + (int)found->stencil.interval;
    four value = same_four(0), slope = same_four(0);
    UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
        const four coefficient = FOUR_AT(row_of(t, X(1), first + j) + at.c);
        value = fma_four(same_four(found->stencil.value[j]), coefficient, value);
        slope = fma_four(same_four(found->stencil.slope[j]), coefficient, slope);
    }

    const int end = first + (int)ls_spline_coefficients(found->place.intervals);
    OWN(Y(0)) = add_four(FOUR_AT(row_of(t, X(1), end) + at.c), value);
    OWN(Y(1)) = slope;
}

/* A pair's row is the sum of its edges'. */
LS_INLINE four join_sides(const task *t, place at) {
    GLOBAL const int *edges = GRAPH(const ls_graph_pair, pairs)[at.row].edges;
    four sides[2];
    UNROLL for (int side = 0; side < 2; side++) {
        sides[side] = edges[side] == LS_NO_EDGE ? same_four(0) : FOUR_AT(row_of(t, X(0), edges[side]) + at.c);
    }
    return add_four(sides[0], sides[1]);
}

LS_INLINE void run_job(const task *t, place at) {
    GLOBAL four *result = &FOUR_AT(row_of(t, Y(0), at.row) + at.m * Y(0)->component_stride + at.c);
    const four before = t->job->accumulate ? *result : same_four(0);
    switch (t->job->kind) {
    case LS_JOB_CLEAR: *result = before; break;
    case LS_JOB_ADD: *result = t->job->accumulate ? add_four(before, OWN(X(0))) : OWN(X(0)); break;
    case LS_JOB_ACTIVATE: activate(t, at); break;
    case LS_JOB_BEND: *result = bend(t, at); break;
    case LS_JOB_COMBINE: *result = combine(t, at); break;
    case LS_JOB_SPARSE_APPLY: *result = apply_sparse(t, at); break;
    case LS_JOB_SPARSE_SUM: *result = sum_sparse(t, at); break;
    case LS_JOB_INTERPOLATE: interpolate(t, at); break;
    case LS_JOB_JOIN_SIDES: *result = join_sides(t, at); break;
    default: *result = multiply(t, at, before);
    }
}

KERNEL(LS_JOB_THREADS) channels(BUFFERS) {
    task mine = MY_TASK, *t = &mine;
    GLOBAL const ls_job *const last = t->job + t->job->more_terms;
    const bool is_chain = t->job != last;

    place at;
    at.c = take(t, t->job->width / LS_FOUR) * LS_FOUR;
    at.m = is_chain ? 0 : take(t, t->job->components);
    at.row = take_row(t);
    if (at.row < 0) return;

    for (; t->job <= last; t->job++, at.m = 0) {
        const int end = is_chain ? t->job->components : at.m + 1;
        for (; at.m < end; at.m++)
            run_job(t, at);
    }
}
