/* Jobs in which a thread makes one number, or a short row of them. Their rows need not be padded. */

LS_INLINE double get_number(const task *t, operand x, ls_address at, size_t index) {
    return x->is_double ? ARRAY(const double, at)[index] : (double)ARRAY(const real, at)[index];
}

LS_INLINE void set_number(const task *t, operand y, ls_address at, size_t index, double value) {
    if (y->is_double)
        ARRAY(double, at)[index] = value;
    else
        ARRAY(real, at)[index] = (real)value;
}

/* y0 = 0, for each key whose sum x0 is there. Items: [keys, width] */
LS_INLINE void zero(task *t) {
    const int c = take(t, t->job->width), key = t->item;
    if (key >= t->job->key_count || (X(0)->at && !address_for(t, X(0), key))) return;
    set_number(t, Y(0), address_for(t, Y(0), key), c, 0);
}

/* y0[row] = the row of the table x0 for that row's type. Items: [rows, width] */
LS_INLINE void take_by_type(task *t) {
    const int c = take(t, t->job->width), row = take_row(t);
    if (row >= 0)
        row_of(t, Y(0), row)[c] =
            ARRAY(const real, address_for(t, X(0), ARRAY(const int, t->job->keys)[row]))[c];
}

/* The start of a reverse pass: each atom's scale x0, times its frame's slope in x1 if there is one.
 * Items: [atoms, LS_LANES] */
LS_INLINE void seed(task *t) {
    const int c = take(t, LS_LANES), atom = take_row(t);
    if (atom < 0) return;
    const double factor = X(1)->at ? *doubles_of(t, X(1), GRAPH(const int, frame_of_atom)[atom]) : 1;
    row_of(t, Y(0), atom)[c] =
        c ? 0 : (real)(factor * doubles_of(t, X(0), 0)[GRAPH(const int, keys[0])[atom]]);
}

#define LENGTH(row) (*doubles_of(t, X(LS_LENGTHS_IN), row))

/* The radii are x3, if the length is transformed. */
LS_INLINE ls_bessel_walk walk_at(const task *t, const ls_basis *basis, int row) {
    double sum_of_radii = 0;
    if (X(3)->at)
        sum_of_radii = doubles_of(t, X(3), 0)[ARRAY(const int, X(LS_RECEIVERS_IN)->at)[row]] +
                       doubles_of(t, X(3), 0)[ARRAY(const int, X(LS_SENDERS_IN)->at)[row]];
    return ls_bessel_start(basis, LENGTH(row), sum_of_radii);
}

/* y0, y1 = the basis at the row's length, with the roots x0, and its slopes. Items: [rows] */
LS_INLINE void evaluate_basis(const task *t) {
    const int row = take_row(t);
    if (row < 0) return;

    const ls_basis basis = *SHAPE(ls_basis);
    const double x = LENGTH(row);
    ls_bessel_walk walk = walk_at(t, &basis, row);
    for (int n = 0; n < t->job->width; n++) {
        ls_sloped f = {0, 0};
        if (n < (int)basis.count)
            f = basis.bump_span ? ls_bump((double)basis.count, (double)basis.bump_span, n, x)
                : X(0)->at      ? ls_bessel_next(&walk, doubles_of(t, X(0), 0)[n])
                                : ls_enveloped_power(&basis, x);
        row_of(t, Y(0), row)[n] = (real)f.value;
        row_of(t, Y(1), row)[n] = (real)f.slope;
    }
}

/* y0 = the roots' gradient, from x1 and x2, the loss's derivatives by the basis and by its slopes. Items:
 * [terms, roots] */
LS_INLINE void find_root_gradient(task *t) {
    const ls_basis basis = *SHAPE(ls_basis);
    const int n = take(t, (int)basis.count);
    const term of = take_term(t);
    if (of.row < 0) return;

    double total = 0;
    for (int chunk = 0; chunk < of.chunk_count; chunk++) {
        const ls_extent rows = rows_of_term(t, &of, chunk);
        double sum = 0;
        EACH(row, rows) {
            const ls_bessel_walk walk = walk_at(t, &basis, row);
            sum += ls_bessel_by_root(&walk, doubles_of(t, X(0), 0)[n], row_of(t, X(1), row)[n],
                                     row_of(t, X(2), row)[n]);
        }
        total = chunk ? total + sum : sum;
    }
    doubles_of(t, Y(0), of.row)[n] = total;
}

/* y0 = where each row's length lies in the table that the shape has for its key, if it has one. The factor is
 * the tables' join. Items: [rows] */
LS_INLINE void locate(const task *t) {
    const int row = take_row(t);
    if (row < 0) return;

    ls_located found;
    found.place = SHAPE(ls_table_place)[t->job->keys ? ARRAY(const int, t->job->keys)[row] : 0];
    ls_locate(ls_max(found.place.intervals, 1), t->job->factor, LENGTH(row), &found.stencil);
    ARRAY(ls_located, Y(0)->at)[index_of(t, Y(0), row)] = found;
}

/* Packs one tile of x0 into the matrix y0 and its transpose y1, or unpacks its gradient. Items: [keys,
 * rows, columns] */
LS_INLINE void move_tile(task *t) {
    const ls_tile tile = *SHAPE(ls_tile);
    const int j = take(t, (int)tile.columns), i = take(t, (int)tile.rows), key = t->item;
    if (key >= t->job->key_count || !address_for(t, X(0), key)) return;
    GLOBAL const real *from = ARRAY(const real, address_for(t, X(0), key));
    GLOBAL real *to = ARRAY(real, address_for(t, Y(0), key));
    const size_t plain = tile.offset + i * tile.stride + j * tile.step, row = tile.row + i,
                 column = tile.column + j;

    if (t->job->kind == LS_JOB_PACK) {
        const real weight = (real)tile.scale * from[plain];
        GLOBAL real *transposed = ARRAY(real, address_for(t, Y(1), key));
        to[ls_matrix_index(tile.matrix, row, column)] = weight;
        transposed[ls_matrix_index(ls_matrix_transposed(tile.matrix), column, row)] = weight;
    } else if (tile.step == 1) {
        to[plain] = (real)tile.scale * from[ls_matrix_index(tile.matrix, row, column)];
    } else if (tile.step || j == 0) { /* the first thread adds all the columns that repeat one */
        real sum = to[plain];
        for (size_t k = 0; k < (tile.step ? 1 : tile.columns); k++)
            sum += (real)tile.scale * from[ls_matrix_index(tile.matrix, row, column + k)];
        to[plain] = sum;
    }
}

/* One block:  F[type][u, w] = the sum over v of e[type, v] W[u, v, w]. Items: [types, inputs, outputs] */
LS_INLINE void fold(task *t) {
    const ls_fold block = *SHAPE(ls_fold);
    const int w = take(t, (int)block.outputs), u = take(t, (int)block.inputs), type = t->item;
    if (type >= t->job->key_count) return;
    GLOBAL const real *weights = row_of(t, X(0), 0) + block.offset + u * block.embedding * block.outputs + w;
    GLOBAL const real *embedding = row_of(t, X(1), 0) + type * block.embedding;

    real sum = 0;
    for (size_t v = 0; v < block.embedding; v++)
        sum = fma(embedding[v], weights[v * block.outputs], sum);
    ARRAY(real, address_for(t, Y(0), type))[block.folded_offset + u * block.outputs + w] = sum;
}

/* The gradient of one block:  dW[u, v, w] = the sum over types of e[type, v] dF[type][u, w].
 * Items: [inputs, embedding, outputs] */
LS_INLINE void unfold(task *t) {
    const ls_fold block = *SHAPE(ls_fold);
    const int place = t->item, w = take(t, (int)block.outputs), v = take(t, (int)block.embedding),
              u = t->item;
    if (u >= (int)block.inputs) return;

    real sum = 0;
    for (int type = 0; type < t->job->key_count; type++)
        if (address_for(t, X(0), type))
            sum = fma(
                row_of(t, X(2), 0)[type * block.embedding + v],
                ARRAY(const real, address_for(t, X(3), type))[block.folded_offset + u * block.outputs + w],
                sum);
    row_of(t, Y(0), 0)[block.offset + place] = sum;
}

/* y0 = the sums of x0[width, components], in order. Items: [width] */
LS_INLINE void add_blocks(const task *t) {
    if (t->item >= t->job->width) return;
    real sum = 0;
    for (int block = 0; block < t->job->components; block++)
        sum += row_of(t, X(0), 0)[t->item * t->job->components + block];
    row_of(t, Y(0), 0)[t->item] = sum;
}

#define PLACE(strides, s) (i * (strides)[0] + j * (strides)[1] + k * (strides)[2] + (s) * (strides)[3])

/* y0[i, j, k] = scale times the sum over s of x0[i, j, k, s] x1[i, j, k, s]. Items: the first three axes */
LS_INLINE void einsum(task *t) {
    GLOBAL const ls_einsum *shape = SHAPE(ls_einsum);
    const size_t k = take(t, (int)shape->counts[2]), j = take(t, (int)shape->counts[1]), i = t->item;
    const ls_address a = address_for(t, X(0), 0);
    if (i >= shape->counts[0] || !a) return;

    double sum = 0;
    for (size_t s = 0; s < shape->counts[3]; s++)
        sum += get_number(t, X(0), a, PLACE(shape->a, s)) *
               (X(1)->at ? get_number(t, X(1), X(1)->at, PLACE(shape->b, s)) : 1);
    set_number(t, Y(0), Y(0)->at, PLACE(shape->out, 0), shape->scale * sum);
}

KERNEL(LS_JOB_THREADS) single_numbers(BUFFERS) {
    task mine = MY_TASK, *t = &mine;
    switch (t->job->kind) {
    case LS_JOB_ZERO: zero(t); break;
    case LS_JOB_BY_TYPE: take_by_type(t); break;
    case LS_JOB_SEED: seed(t); break;
    case LS_JOB_BASIS: evaluate_basis(t); break;
    case LS_JOB_ROOTS: find_root_gradient(t); break;
    case LS_JOB_LOCATE: locate(t); break;
    case LS_JOB_FOLD: fold(t); break;
    case LS_JOB_UNFOLD: unfold(t); break;
    case LS_JOB_ADD_BLOCKS: add_blocks(t); break;
    case LS_JOB_EINSUM: einsum(t); break;
    default: move_tile(t);
    }
}
