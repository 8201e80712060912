/* The convolution's four passes. The shape has a path's panel for each of the radial weights'
 * `width / LS_LANES`, and after those a node's panel for each of the job's `components`. EACH_PATH lists the
 * model's degrees. */

#define FOR_DEGREES(l1, l2, l3, function, arguments)                                                         \
    case 100 * l1 + 10 * l2 + l3:                                                                            \
        OF_PATH(function, l1, l2, l3) arguments;                                                             \
        break;
#define FOR_PANEL(function, arguments)                                                                       \
    switch (e.panel.degrees) { EACH_PATH(FOR_DEGREES, function, arguments) }

/* The thread's first lane of a panel. */
LS_INLINE int take_lane(task *t) {
    return CHANNELS * take(t, PANEL_THREADS);
}

/* message[receiver] = the sum over its edges of R A node[sender], or the tangent of that. formulas/path.h
 * has the terms. Items: [atoms, panels, PANEL_THREADS] */
LS_INLINE void convolve_forward(task *t, int pass) {
    edge_view e;
    const int lane = take_lane(t), panel = take(t, t->job->width / LS_LANES);
    e.receiver = take_row(t);
    if (e.receiver < 0) return;

    find_arrays(t, &e, LS_RECEIVED);
    choose_panel(t, &e, panel, lane);
    e.edges = list_of(t, LS_RECEIVED, e.receiver);
    GLOBAL real *row = row_of(t, Y(0), e.receiver);
    FOR_PANEL(receive, (&e, pass, row))
}

/* The derivative by node[sender] = the sum over the edges that it sends of R A^T times that by the
 * message. All paths from one channel of the node add to one chain. Items: [atoms, node panels,
 * PANEL_THREADS] */
LS_INLINE void convolve_back(task *t, int pass) {
    GLOBAL const ls_path_panel *past_paths = SHAPE(ls_path_panel) + t->job->width / LS_LANES;
    edge_view e;
    const int lane = take_lane(t);
    const ls_node_panel paths = ((GLOBAL const ls_node_panel *)past_paths)[take(t, t->job->components)];
    e.sender = take_row(t);
    if (e.sender < 0) return;

    ls_vec sum[LS_MAX_COMPONENTS];
    clear(LS_MAX_COMPONENTS, sum);
    find_arrays(t, &e, LS_SENT);
    e.edges = list_of(t, LS_SENT, e.sender);
    for (int k = 0; k < paths.count; k++) {
        choose_panel(t, &e, paths.first + k * paths.step, lane);
        FOR_PANEL(send_back, (&e, pass, sum))
    }

    GLOBAL real *node = row_of(t, Y(0), e.sender) + e.panel.node;
    UNROLL for (int m = 0; m < LS_MAX_COMPONENTS; m++) {
        if (m <= 2 * (e.panel.degrees / 100)) ls_store(node + m * e.panel.node_step, sum[m]);
    }
}

/* Looks at the edge of a job's row, and returns its number. A block has the edges that it sends. */
LS_INLINE int find_edge(const task *t, edge_view *e, int row) {
#ifdef BY_BLOCKS
    find_arrays(t, e, LS_SENT);
    e->receiver = follow_link(e, row);
    e->sender = GRAPH(const ls_graph_pair, pairs)[e->pair].atoms[1 - (e->links[row].pair_side & 1)];
    return e->links[row].edge;
#else
    find_arrays(t, e, LS_RECEIVED);
    e->sender = follow_link(e, row);
    e->receiver = GRAPH(const int, receivers)[row];
    return row;
#endif
}

/* Leaves its lanes' parts of an edge's dE/dY in parts[harmonics][threads], and returns the edge or -1.
 * Items: [edges, PANEL_THREADS] */
LS_INLINE int differentiate_edge(task *t, LOCAL ls_vec *parts) {
    edge_view e;
    const int lane = take_lane(t), row = take_row(t);
    if (row < 0) return row;

    const int edge = find_edge(t, &e, row);
    for (int panel = 0; panel < t->job->width / LS_LANES; panel++) {
        choose_panel(t, &e, panel, lane);
        FOR_PANEL(differentiate, (&e))
    }
    EACH_HARMONIC(b) parts[b * LS_JOB_THREADS + THREAD] = e.by_harmonic[b];
    return edge;
}

KERNEL(LS_JOB_THREADS) convolve_value(BUFFERS) {
    task mine = MY_TASK;
    convolve_forward(&mine, LS_VALUE);
}

/* Serves two jobs. One sets the nodes' adjoints. The other adds to each edge's dE/dY in y0, or only to
 * dE/dx if y0 has one column, as the edges' powers do. */
KERNEL(LS_JOB_THREADS) convolve_adjoint(BUFFERS) {
    SHARED ls_vec parts[HARMONICS * LS_JOB_THREADS];
    task mine = MY_TASK, *t = &mine;
    int edge = -1;
    if (t->job->kind == LS_JOB_CONVOLVE_EDGES)
        edge = differentiate_edge(t, parts);
    else
        convolve_back(t, LS_ADJOINT);

    BARRIER();
    const int place = THREAD % PANEL_THREADS;
    for (int b = place; b < Y(0)->row_stride && edge >= 0; b += PANEL_THREADS) {
        LOCAL const real *lanes = (LOCAL const real *)(parts + b * LS_JOB_THREADS + THREAD - place);
        doubles_of(t, Y(0), edge)[b] += (double)SUM_LANES(real, lanes, 1);
    }
}

#ifndef BY_BLOCKS
KERNEL(LS_JOB_THREADS) convolve_tangent(BUFFERS) {
    task mine = MY_TASK;
    convolve_forward(&mine, LS_TANGENT);
}

KERNEL(LS_JOB_THREADS) convolve_second(BUFFERS) {
    task mine = MY_TASK;
    convolve_back(&mine, LS_SECOND);
}
#endif
