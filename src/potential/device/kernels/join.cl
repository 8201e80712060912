/* Copies the records of a wave's frames into one graph. An item is a row. */

typedef struct {
    GLOBAL const char *bytes;
    ls_record_layout at;
    int frame, index; /* the row's, within its frame */
    int first_atom, first_pair, first_edge;
} record_row;

#define RECORD(type, name) AT(const type, r->bytes, r->at.name)

LS_INLINE record_row find_record(const task *t, int kind, int row) {
    record_row r;
    r.frame = frame_with(t, kind, row);
    GLOBAL const ls_wave_frame *frame = GRAPH(const ls_wave_frame, frames) + r.frame;
    r.bytes = resolve(t, frame->record);
    r.at = ls_record_layout_of(frame->rows[LS_ATOM_ROWS].count, frame->rows[LS_PAIR_ROWS].count,
                               frame->rows[LS_EDGE_ROWS].count);

    r.index = row - frame->rows[kind].first;
    r.first_atom = frame->rows[LS_ATOM_ROWS].first;
    r.first_pair = frame->rows[LS_PAIR_ROWS].first;
    r.first_edge = frame->rows[LS_EDGE_ROWS].first;
    return r;
}

LS_INLINE void join_frame(const task *t, const record_row *r, int frame) {
    for (int k = 0; k < LS_FRAME_NUMBERS; k++)
        GRAPH(double, labels)[frame * LS_FRAME_NUMBERS + k] = RECORD(double, labels)[k];
    for (int which = 0; which <= LS_PAIRED && frame == 0; which++)
        GRAPH(int, starts[which])[0] = 0;
}

LS_INLINE void join_atom(const task *t, const record_row *r, int atom) {
    GRAPH(int, frame_of_atom)[atom] = r->frame;
    GRAPH(int, keys[0])[atom] = RECORD(int, types)[r->index];
    UNROLL for (int which = 0; which <= LS_PAIRED; which++) {
        GLOBAL int *starts = GRAPH(int, starts[which]);
        starts[atom + 1] =
            RECORD(int, ends[which])[r->index] + (which == LS_PAIRED ? 2 * r->first_pair : r->first_edge);
    }

    for (int d = 0; d < 3; d++)
        GRAPH(double, force_labels)[3 * (int64)atom + d] = RECORD(double, forces)[3 * r->index + d];
}

LS_INLINE void join_pair(const task *t, const record_row *r, int p) {
    ls_graph_pair pair = RECORD(ls_graph_pair, pairs)[r->index];
    const int first = RECORD(int, types)[pair.atoms[0]], second = RECORD(int, types)[pair.atoms[1]];

    UNROLL for (int side = 0; side < 2; side++) {
        pair.atoms[side] += r->first_atom;
        if (pair.edges[side] != LS_NO_EDGE) pair.edges[side] += r->first_edge;
        GLOBAL int *sides = GRAPH(int, pair_sides);
        sides[2 * p + side] = RECORD(int, pair_sides)[2 * r->index + side] + 2 * r->first_pair;
    }
    store_pair(t, p, &pair, first, second);
}

LS_INLINE void join_edge(const task *t, const record_row *r, int edge) {
    UNROLL for (int which = LS_RECEIVED; which <= LS_SENT; which++) {
        const ls_link own = RECORD(ls_link, links[which])[r->index];
        const ls_link link = {own.other + r->first_atom, own.pair_side + 2 * r->first_pair,
                              own.edge + r->first_edge};
        GRAPH(ls_link, links[which])[edge] = link;
    }

    const ls_link link = RECORD(ls_link, links[LS_RECEIVED])[r->index];
    const int receiver = RECORD(int, receivers)[r->index];
    GLOBAL const ls_graph_pair *pair = RECORD(ls_graph_pair, pairs) + link.pair_side / 2;
    store_edge(t, edge, receiver + r->first_atom, pair->length * pair->inverse_cutoff,
               RECORD(int, types)[receiver], RECORD(int, types)[link.other]);
}

KERNEL(LS_JOB_THREADS) join_records(BUFFERS) {
    const task mine = MY_TASK, *t = &mine;
    const int row = take_row(t);
    if (row < 0) return;

    const record_row r = find_record(t, t->job->choice, row);
    switch (t->job->kind) {
    case LS_JOB_JOIN_FRAMES: join_frame(t, &r, row); break;
    case LS_JOB_JOIN_ATOMS: join_atom(t, &r, row); break;
    case LS_JOB_JOIN_PAIRS: join_pair(t, &r, row); break;
    default: join_edge(t, &r, row);
    }
}
