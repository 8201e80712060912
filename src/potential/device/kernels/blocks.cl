/* What only a lean wave needs: its blocks, and what their convolutions read of each edge. */

/* Where a link's length lies in its table: ls_stencil, with the rows of its first coefficient and of its
 * right end. It has LS_LINK_STENCIL_BYTES. */
typedef struct ALIGNED(16) {
    float value[LS_SPLINE_SUPPORT];
    int first, end;
    float slope[LS_SPLINE_SUPPORT];
} link_stencil;

/* The first atom of a block, by bisection. The blocks have equal shares of a weight, of which the atoms
 * make up two thirds and their edges one third. So a block has at most 3 / 2 of its share of the atoms,
 * plus one, and 3 times its share of the edges, plus those of its last atom. */
LS_INLINE int first_atom_of(GLOBAL const int *starts, int atoms, int block) {
    int low = 0, high = atoms;
    while (low < high) {
        const int64 edges = ls_max(starts[atoms], 1), middle = (low + high) / 2;
        if (LS_BLOCKS * (2 * middle * edges + (int64)starts[middle] * atoms) >= 3 * edges * atoms * block)
            high = (int)middle;
        else
            low = (int)middle + 1;
    }
    return low;
}

/* Sets the extents y0. If an atom has so many edges that its block has more than the job's `inputs`, the
 * block is left out. The same job then makes the network's output y1 infinite, once the other blocks have
 * run. Items: [LS_CUTS, LS_BLOCKS] */
LS_INLINE void cut_block(task *t) {
    const int index = t->item, block = take(t, LS_BLOCKS), links = take(t, 2), has_ghosts = t->item;
    if (has_ghosts > 1) return;

    const int atoms = GRAPH(const ls_extent, extents)[has_ghosts ? LS_ATOM_ROWS : LS_OWNED_EXTENT].count;
    GLOBAL const int *starts = GRAPH(const int, starts[links]);
    const int first = first_atom_of(starts, atoms, block), end = first_atom_of(starts, atoms, block + 1);

    const int edges = first < end ? starts[end] - starts[first] : 0;
    const bool fits = edges <= t->job->inputs;
    const ls_block_extents found = {{first, fits ? end - first : 0},
                                    {first < end ? starts[first] : 0, fits ? edges : 0}};

    if (Y(0)->at) ARRAY(ls_block_extents, Y(0)->at)[index] = found;
    for (int c = 0; c < Y(1)->row_stride && !fits; c++)
        row_of(t, Y(1), 0)[c] = INFINITY;
}

/* With a key count, the shape has a table for each pair of types, which a pair's first edge chooses. */
LS_INLINE link_stencil locate_pair(const task *t, const ls_graph_pair *pair) {
    GLOBAL const int *types = GRAPH(const int, keys[0]);
    const int first = types[pair->atoms[0]], second = types[pair->atoms[1]], count = t->job->key_count;
    const int key = pair->edges[0] != LS_NO_EDGE ? first * count + second : second * count + first;
    const ls_table_place place = SHAPE(ls_table_place)[count ? key : 0];

    ls_stencil stencil;
    link_stencil found;
    ls_locate(place.intervals, t->job->factor, pair->length * pair->inverse_cutoff, &stencil);

    found.first = place.first_row + (int)stencil.interval;
    found.end = found.first + (int)ls_spline_coefficients(place.intervals);
    UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
        found.value[j] = stencil.value[j];
        found.slope[j] = stencil.slope[j];
    }
    return found;
}

/* y0 = the harmonics of each of the links that `choice` names, and y1 = its stencil, if there is a table. The
 * factor is the tables' join. Items: [links] */
LS_INLINE void measure_link(const task *t) {
    const int link = take_row(t);
    if (link < 0) return;
    const unsigned int pair_side = (unsigned int)GRAPH(const ls_link, links[t->job->choice])[link].pair_side;
    const ls_graph_pair pair = GRAPH(const ls_graph_pair, pairs)[pair_side / 2];

    double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3], jacobian[LS_MAX_HARMONICS][3];
    ls_pair_harmonics(L_MAX, &pair, values, gradients, jacobian);
    GLOBAL real *row = row_of(t, Y(0), link);
    EACH_HARMONIC(b) row[b] = (real)(ls_edge_signs[pair_side % 2][b] * values[b]);
    if (Y(1)->at) *(GLOBAL link_stencil *)row_of(t, Y(1), link) = locate_pair(t, &pair);
}

KERNEL(LS_JOB_THREADS) blocks(BUFFERS) {
    task mine = MY_TASK;
    if (mine.job->kind == LS_JOB_CUT_BLOCKS)
        cut_block(&mine);
    else
        measure_link(&mine);
}
