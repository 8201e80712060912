/* A sparse cubic in each channel's components, and its coefficients. program/call.h has the formulas. */

#define COMPONENT(x, row, index, c) FOUR_AT(row_of(t, x, row) + (index)*t->job->width + (c))

LS_INLINE four multiply_four(four a, four b) {
    EACH_OF_FOUR(i) a.at[i] *= b.at[i];
    return a;
}

/* Four channels of one row's variables, and of their tangents if the job has them. */
typedef struct {
    GLOBAL const real *values, *tangents;
    int count, step;
} variables;

LS_INLINE variables variables_at(const task *t, int row, int c) {
    const variables x = {row_of(t, X(2), row) + c, X(3)->at ? row_of(t, X(3), row) + c : 0,
                         SHAPE(ls_job_cubic)->variables, t->job->width};
    return x;
}

/* One past the last variable stands for `last`. */
#define VARIABLE(x, array, index, last)                                                                      \
    ((index) == (x).count ? same_four(last) : FOUR_AT((x).array + (index) * (x).step))

/* The product of an entry's two variables, and its tangent. */
LS_INLINE void find_pair(variables x, ls_cubic_entry e, four *pair, four *tangent) {
    const four a = VARIABLE(x, values, e.a, 1), b = VARIABLE(x, values, e.b, 1);
    *pair = multiply_four(a, b);
    *tangent = same_four(0);
    if (x.tangents)
        *tangent =
            fma_four(VARIABLE(x, tangents, e.a, 0), b, multiply_four(a, VARIABLE(x, tangents, e.b, 0)));
}

/* y0[output] = the sum over partners of x0[partner] (the sum of c P) + x1[partner] (the sum of c P'), with
 * the coefficients c in x4. Items: [atoms, outputs, width / LS_FOUR] */
LS_INLINE void apply_cubic(task *t) {
    const ls_job_cubic cubic = *SHAPE(ls_job_cubic);
    const int c = take(t, t->job->width / LS_FOUR) * LS_FOUR, m = take(t, t->job->components);
    const int row = take_row(t);
    if (row < 0) return;

    const int key = t->job->keys ? ARRAY(const int, t->job->keys)[row] : 0;
    GLOBAL const real *coefficients =
        ARRAY(const real, address_for(t, X(4), key)) + ls_term_index(cubic.terms, 0, c);
    GLOBAL const int *starts = ARRAY(const int, cubic.starts) + m * cubic.partners;
    GLOBAL const ls_cubic_entry *entries = ARRAY(const ls_cubic_entry, cubic.entries);
    const variables x = variables_at(t, row, c);

    four sum = same_four(0);
    for (int p = 0; p < cubic.partners; p++) {
        if (starts[p] == starts[p + 1]) continue;
        four pairs = same_four(0), tangents = same_four(0);
        for (int i = starts[p]; i < starts[p + 1]; i++) {
            const ls_cubic_entry e = entries[i];
            const four w = FOUR_AT(coefficients + e.term * LS_LANES);
            four pair, tangent;
            find_pair(x, e, &pair, &tangent);
            pairs = fma_four(w, pair, pairs);
            tangents = fma_four(w, tangent, tangents);
        }

        sum = fma_four(COMPONENT(X(0), row, p, c), pairs, sum);
        if (x.tangents) sum = fma_four(COMPONENT(X(1), row, p, c), tangents, sum);
    }
    COMPONENT(Y(0), row, m, c) = sum;
}

/* One entry's chain over some rows. */
LS_INLINE four sum_cubic_term(const task *t, ls_cubic_entry e, int key, ls_extent rows, int c) {
    four sum = same_four(0);
    EACH(row, rows) {
        if (t->job->keys && ARRAY(const int, t->job->keys)[row] != key) continue;
        const four adjoint = COMPONENT(X(1), row, e.output, c), x = COMPONENT(X(2), row, e.partner, c);
        const four by_pair = fma_four(COMPONENT(X(0), row, e.output, c), x,
                                      multiply_four(adjoint, COMPONENT(X(3), row, e.partner, c)));

        four pair, tangent;
        find_pair(variables_at(t, row, c), e, &pair, &tangent);
        sum = fma_four(multiply_four(adjoint, x), tangent, fma_four(by_pair, pair, sum));
    }
    return sum;
}

/* y0[term] = a frame's gradient of a coefficient, chunk by chunk. Items: [terms of frames, entries, width
 * / LS_FOUR] */
LS_INLINE void find_cubic_gradient(task *t) {
    const ls_job_cubic cubic = *SHAPE(ls_job_cubic);
    const int c = take(t, t->job->width / LS_FOUR) * LS_FOUR;
    const ls_cubic_entry e = ARRAY(const ls_cubic_entry, cubic.entries)[take(t, cubic.terms)];
    const term of = take_term(t);
    if (of.row < 0) return;

    four total = same_four(0);
    for (int chunk = 0; chunk < of.chunk_count; chunk++) {
        const four sum = sum_cubic_term(t, e, of.key, rows_of_term(t, &of, chunk), c);
        total = chunk ? add_four(total, sum) : sum;
    }
    FOUR_AT(row_of(t, Y(0), of.row) + ls_term_index(cubic.terms, e.term, c)) = total;
}

/* coefficients[t, c] = the sum over paths k of U[t, k] weights[k, c], with U in x1; or the reverse. Items:
 * [keys, terms, channels], and in reverse [keys, paths, channels] */
LS_INLINE void mix_paths(task *t) {
    const ls_mix shape = *SHAPE(ls_mix);
    const bool forward = t->job->kind == LS_JOB_MIX;
    const size_t c = take(t, (int)shape.channels), own = take(t, (int)(forward ? shape.terms : shape.paths));
    if (t->item >= t->job->key_count || !address_for(t, X(0), t->item)) return;
    GLOBAL const real *from = ARRAY(const real, address_for(t, X(0), t->item));

    real sum = 0;
    for (size_t other = 0; other < (forward ? shape.paths : shape.terms); other++) {
        const real factor =
            (real)doubles_of(t, X(1), 0)[forward ? own * shape.paths + other : other * shape.paths + own];
        const size_t at =
            forward ? other * shape.channels + c : ls_term_index(shape.all_terms, shape.first + other, c);
        if (factor != 0) sum = fma(factor, from[at], sum);
    }
    GLOBAL real *to = ARRAY(real, address_for(t, Y(0), t->item));
    to[forward ? ls_term_index(shape.all_terms, shape.first + own, c) : own * shape.channels + c] = sum;
}

KERNEL(LS_JOB_THREADS) polynomials(BUFFERS) {
    task mine = MY_TASK, *t = &mine;
    switch (t->job->kind) {
    case LS_JOB_CUBIC: apply_cubic(t); break;
    case LS_JOB_CUBIC_TERMS: find_cubic_gradient(t); break;
    default: mix_paths(t);
    }
}
