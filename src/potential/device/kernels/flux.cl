/* The heat flux, as geometry/flux.c finds it. This text comes after geometry.cl, whose functions it uses. */

LS_INLINE void load_velocity(const task *t, int atom, double *velocity) {
    UNROLL for (int d = 0; d < 3; d++) {
        velocity[d] = doubles_of(t, X(0), atom)[d];
    }
}

/* From the velocities x0: y0 = the harmonics' tangents, y1 = 0 for the edges' powers */
LS_INLINE void set_motion(const task *t, const ls_graph_pair *pair, double (*jacobian)[3]) {
    double tangent[3], tangents[HARMONICS];
    UNROLL for (int d = 0; d < 3; d++) {
        tangent[d] = doubles_of(t, X(0), pair->atoms[1])[d] - doubles_of(t, X(0), pair->atoms[0])[d];
    }
    EACH_HARMONIC(b) tangents[b] = ls_dot3(jacobian[b], tangent);
    write_edges(t, pair, tangents);

    UNROLL for (int side = 0; side < 2; side++) {
        if (pair->edges[side] != LS_NO_EDGE) *doubles_of(t, Y(1), pair->edges[side]) = 0;
    }
}

/* y0 = the pair's power, from velocities x0, the edges' powers x1 and adjoints x2, and repulsions x3 */
LS_INLINE void find_pair_power(const task *t, int p, const ls_graph_pair *pair, double (*jacobian)[3]) {
    ls_repulsion repulsion = {{0, 0}, 0};
    if (X(3)->at) repulsion = ARRAY(const ls_repulsion, X(3)->at)[p];

    double powers[2] = {0, 0};
    UNROLL for (int side = 0; side < 2; side++) {
        const int edge = pair->edges[side];
        if (edge == LS_NO_EDGE) continue;
        double adjoints[HARMONICS], velocity[3];
        EACH_HARMONIC(b) adjoints[b] = doubles_of(t, X(2), edge)[b];
        load_velocity(t, pair->atoms[!side], velocity);
        powers[side] = *doubles_of(t, X(1), edge) +
                       ls_direct_power(HARMONICS, pair, side, jacobian, adjoints, repulsion, velocity);
    }
    *doubles_of(t, Y(0), p) = powers[1] - powers[0];
}

/* y0 = the flux of the pairs that start at the atom, from their powers x0 */
LS_INLINE void gather_flux(const task *t, int atom) {
    double flux[3] = {0, 0, 0};
    const ls_extent pair_sides = list_of(t, LS_PAIRED, atom);
    EACH(k, pair_sides) {
        const int p = GRAPH(const int, pair_sides)[k] / 2;
        if (GRAPH(const int, pair_sides)[k] % 2) continue;
        UNROLL for (int d = 0; d < 3; d++) {
            flux[d] += *doubles_of(t, X(0), p) * GRAPH(const ls_graph_pair, pairs)[p].vector[d];
        }
    }

    UNROLL for (int d = 0; d < 3; d++) {
        doubles_of(t, Y(0), atom)[d] = flux[d];
    }
}

/* An item is a pair, or for the last step an atom. */
KERNEL(LS_JOB_THREADS) heat_flux(BUFFERS) {
    const task mine = MY_TASK, *t = &mine;
    const int row = take_row(t);
    if (row < 0) return;
    if (t->job->kind == LS_JOB_ATOM_FLUXES) {
        gather_flux(t, row);
        return;
    }

    const ls_graph_pair pair = GRAPH(const ls_graph_pair, pairs)[row];
    double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3], jacobian[LS_MAX_HARMONICS][3];
    ls_pair_harmonics(L_MAX, &pair, values, gradients, jacobian);
    if (t->job->kind == LS_JOB_MOTION)
        set_motion(t, &pair, jacobian);
    else
        find_pair_power(t, row, &pair, jacobian);
}
