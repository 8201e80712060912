/* What geometry/graph.c does, from the candidates and their sorted sides. */

/* A candidate at its present length. It makes one pair for both its edges if they share their radial
 * weights, and otherwise one for each. */
typedef struct {
    ls_candidate candidate;
    double vector[3], length, inverse_cutoffs[2];
    int receives[2]; /* 1 if that atom receives an edge */
    int pairs;
    bool is_shared, is_faulty;
} measured;

LS_INLINE measured measure(const task *t, int index) {
    measured m;
    m.candidate = LIST(const ls_candidate, candidates)[index];
    const double square = find_vector(t, &m.candidate, m.vector), r_max = LISTS->r_max;
    m.length = sqrt(square);
    m.is_faulty = !(square >= LS_MIN_DISTANCE * LS_MIN_DISTANCE && square < INFINITY);

    int types[2];
    double cutoffs[2];
    UNROLL for (int side = 0; side < 2; side++) {
        types[side] = LIST(const ls_listed_atom, atoms)[m.candidate.atoms[side]].type;
    }
    UNROLL for (int side = 0; side < 2; side++) {
        const int64 key = types[side] * t->graph->type_count + types[1 - side];
        cutoffs[side] = LISTS->cutoffs ? LIST(const double, cutoffs)[key] : r_max;
        m.inverse_cutoffs[side] = 1 / cutoffs[side];
        m.receives[side] = square < r_max * r_max && m.length * m.inverse_cutoffs[side] < 1 &&
                           m.candidate.atoms[side] < LISTS->owned_count;
    }

    m.is_shared = cutoffs[0] == cutoffs[1] && (types[0] == types[1] || !LISTS->is_directed);
    m.pairs = m.is_shared ? m.receives[0] | m.receives[1] : m.receives[0] + m.receives[1];
    return m;
}

/* Counting */

/* Four counts of 16 bits: what the sorted side number `item` adds to its atom's three lists, and how many
 * pairs the candidate number `item` makes. */
LS_INLINE uint64 count_edges(const task *t, int item) {
    const int candidates = candidate_count(t);
    if (item >= 2 * candidates) return 0;

    const int side = LIST(const int, sides)[item];
    const measured m = measure(t, side / 2);
    LIST(int, side_ranks)[side] = item;
    if (m.is_faulty) ATOMIC_MIN(&LISTS->status.faulty_frame, frame_of(t, m.candidate.atoms[0]));

    const uint64 received = side % 2 ? m.receives[1] : m.receives[0],
                 sent = side % 2 ? m.receives[0] : m.receives[1];
    const uint64 started = item < candidates ? measure(t, item).pairs : 0;
    return received << 16 * LS_RECEIVED | sent << 16 * LS_SENT | (uint64)m.pairs << 16 * LS_PAIRED |
           started << 16 * LS_STARTED;
}

/* The first half of a running sum. Each item gets as its mark the sum of those before it in its
 * work-group, and each work-group gets its total. The sums go along rows of LS_SEARCH_LANES, and then
 * down. */
KERNEL(LS_JOB_THREADS) count_lists(LIST_BUFFERS, int64 phase) {
    SHARED uint64 counts[LS_JOB_THREADS], rows[LS_JOB_THREADS / LS_SEARCH_LANES];
    const task mine = MY_LIST_TASK, *t = &mine;
    const int row = THREAD / LS_SEARCH_LANES;
    uint64 own = 0, before = 0;
    if (phase == LS_COUNT_NEAR) own = search_around(t, 0);
    if (phase == LS_COUNT_DEGREES && t->item < LISTS->atom_count) own = LIST(const int, degrees)[t->item];
    if (phase == LS_COUNT_EDGES) own = count_edges(t, t->item);
    counts[THREAD] = own;
    BARRIER();

    for (int k = row * LS_SEARCH_LANES; k < THREAD; k++)
        before += counts[k];
    if (THREAD % LS_SEARCH_LANES == LS_SEARCH_LANES - 1) {
        rows[row] = before + own;
        if (phase == LS_COUNT_NEAR && before + own > (uint64)LISTS->most_neighbours)
            ATOMIC_MIN(&LISTS->status.crowded_frame, frame_of(t, t->item / LS_SEARCH_LANES));
    }
    BARRIER();

    for (int k = 0; k < row; k++)
        before += rows[k];
    LIST(uint64, marks)[t->item] = before;
    if (THREAD == LS_JOB_THREADS - 1)
        LIST(ls_tally, totals)[GROUP] = unpack(before + own, phase == LS_COUNT_EDGES);
}

LS_INLINE ls_tally add_tallies(ls_tally a, ls_tally b) {
    UNROLL for (int k = 0; k < LS_TALLIES; k++) {
        a.at[k] = add_counts(a.at[k], b.at[k]);
    }
    return a;
}

enum { RUNS_IN_ROW = 16 };

/* The second half: one work-group turns each of `count` totals into the sum of those before it. Each
 * thread takes a run of them, and the runs' sums go along rows and then down. */
KERNEL(LS_JOB_THREADS) sum_lists(LIST_BUFFERS, int64 phase, int64 count) {
    SHARED ls_tally runs[LS_JOB_THREADS], rows[LS_JOB_THREADS / RUNS_IN_ROW];
    const task mine = MY_LIST_TASK, *t = &mine;
    GLOBAL ls_tally *totals = LIST(ls_tally, totals);
    const int row = THREAD / RUNS_IN_ROW;
    const int first = (int)(count * THREAD / LS_JOB_THREADS),
              end = (int)(count * (THREAD + 1) / LS_JOB_THREADS);

    ls_tally sum = unpack(0, false);
    for (int k = first; k < end; k++)
        sum = add_tallies(sum, totals[k]);
    runs[THREAD] = sum;
    BARRIER();

    sum = unpack(0, false);
    for (int k = row * RUNS_IN_ROW; k < THREAD; k++)
        sum = add_tallies(sum, runs[k]);
    if (THREAD % RUNS_IN_ROW == RUNS_IN_ROW - 1) rows[row] = add_tallies(sum, runs[THREAD]);
    BARRIER();

    for (int k = 0; k < row; k++)
        sum = add_tallies(sum, rows[k]);
    for (int k = first; k < end; k++) {
        const ls_tally own = totals[k];
        totals[k] = sum;
        sum = add_tallies(sum, own);
    }

    if (THREAD < LS_JOB_THREADS - 1) return;
    if (phase == LS_COUNT_NEAR) LISTS->status.candidates = sum.at[0];
    if (phase != LS_COUNT_EDGES) return;
    LISTS->status.pairs = sum.at[LS_STARTED];
    LISTS->status.edges = sum.at[LS_RECEIVED];
}

/* Writing */

/* The pair `p` of a candidate, with the edges of its sides. */
LS_INLINE void write_pair(const task *t, const measured *m, int p, int first_edge, int second_edge) {
    const double inverse_cutoff = first_edge != LS_NO_EDGE ? m->inverse_cutoffs[0] : m->inverse_cutoffs[1];
    const ls_graph_pair pair = {{m->candidate.atoms[0], m->candidate.atoms[1]},
                                {first_edge, second_edge},
                                {m->vector[0], m->vector[1], m->vector[2]},
                                m->length,
                                inverse_cutoff};
    store_pair(t, p, &pair, LIST(const ls_listed_atom, atoms)[pair.atoms[0]].type,
               LIST(const ls_listed_atom, atoms)[pair.atoms[1]].type);
}

/* Writes a candidate's pairs, edges and links at the places that the running sums give. An atom that pairs
 * with its own image sends the edge of its first side first. */
LS_INLINE void write_candidate(const task *t, int index) {
    const measured m = measure(t, index);
    if (!m.pairs) return;

    const int first_pair = tally_before(t, index).at[LS_STARTED];
    const ls_tally before[2] = {tally_before(t, LIST(const int, side_ranks)[2 * index]),
                                tally_before(t, LIST(const int, side_ranks)[2 * index + 1])};

    int edges[2];
    UNROLL for (int side = 0; side < 2; side++) {
        const int receiver = m.candidate.atoms[side], sender = m.candidate.atoms[1 - side];
        for (int k = 0; k < m.pairs; k++)
            GRAPH(int, pair_sides)[before[side].at[LS_PAIRED] + k] = 2 * (first_pair + k) + side;
        edges[side] = m.receives[side] ? before[side].at[LS_RECEIVED] : LS_NO_EDGE;
        if (!m.receives[side]) continue;

        const int pair_side = 2 * (first_pair + side * (m.pairs - 1)) + side;
        const int sent = receiver == sender ? before[side].at[LS_SENT] : before[1 - side].at[LS_SENT];
        const ls_link links[2] = {{sender, pair_side, edges[side]}, {receiver, pair_side, edges[side]}};
        GRAPH(ls_link, links[LS_RECEIVED])[edges[side]] = links[LS_RECEIVED];
        GRAPH(ls_link, links[LS_SENT])[sent] = links[LS_SENT];
        store_edge(t, edges[side], receiver, m.length * m.inverse_cutoffs[side],
                   LIST(const ls_listed_atom, atoms)[receiver].type,
                   LIST(const ls_listed_atom, atoms)[sender].type);
    }

    write_pair(t, &m, first_pair, edges[0], m.pairs == 1 ? edges[1] : LS_NO_EDGE);
    if (m.pairs == 2) write_pair(t, &m, first_pair + 1, LS_NO_EDGE, edges[1]);
}

LS_INLINE void write_atom(const task *t, int atom) {
    const ls_tally before = tally_before(t, LIST(const int, side_starts)[atom]);
    UNROLL for (int which = 0; which <= LS_PAIRED; which++) {
        GRAPH(int, starts[which])[atom] = before.at[which];
    }
    if (atom == LISTS->atom_count) return;

    GRAPH(int, frame_of_atom)[atom] = frame_of(t, atom);
    GRAPH(int, keys[0])[atom] = LIST(const ls_listed_atom, atoms)[atom].type;
}

/* A graph that is faulty or has no room gets no rows, so that the launches after this one do nothing. Forces
 * need only the atoms of a frame. Items: [the most of frames, atoms + 1, candidates and LS_EXTENTS] */
KERNEL(LS_JOB_THREADS) write_graph(LIST_BUFFERS) {
    const task mine = MY_LIST_TASK, *t = &mine;
    const ls_list_status status = LISTS->status;
    const int item = t->item;
    const bool is_sound = status.candidates <= LISTS->candidate_room && status.crowded_frame == LS_NO_FRAME &&
                          status.faulty_frame == LS_NO_FRAME && status.pairs <= LISTS->pair_room &&
                          status.edges <= LISTS->edge_room;

    if (item < LS_EXTENTS) {
        const int count = item == LS_FRAME_ROWS     ? LISTS->frame_count
                          : item == LS_ATOM_ROWS    ? LISTS->atom_count
                          : item == LS_OWNED_EXTENT ? LISTS->owned_count
                          : item == LS_PAIR_ROWS    ? status.pairs
                          : item == LS_EDGE_ROWS    ? status.edges
                                                    : 0;
        const ls_extent rows = {0, is_sound ? count : 0};
        GRAPH(ls_extent, extents)[item] = rows;
    }
    if (!is_sound) return;

    GLOBAL ls_wave_frame *frames = GRAPH(ls_wave_frame, frames);
    if (item < LISTS->frame_count)
        frames[item].rows[LS_ATOM_ROWS] = LIST(const ls_listed_frame, frames)[item].atoms;
    if (item <= LISTS->atom_count) write_atom(t, item);
    if (item < status.candidates) write_candidate(t, item);
}
