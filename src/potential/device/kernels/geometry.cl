/* What evaluator.c and geometry/geometry.c do around a network. An item is a pair, or for the forces an atom.
 * The derivatives of the harmonics are formed anew each time, which costs less than to read them. */

LS_INLINE void write_edges(const task *t, const ls_graph_pair *pair, const double *values) {
    UNROLL for (int side = 0; side < 2; side++) {
        if (pair->edges[side] == LS_NO_EDGE) continue;
        GLOBAL real *row = row_of(t, Y(0), pair->edges[side]);
        EACH_HARMONIC(b) row[b] = (real)(ls_edge_signs[side][b] * values[b]);
    }
}

LS_INLINE ls_repulsion find_repulsion(const task *t, const ls_graph_pair *pair) {
    const ls_job_zbl zbl = *SHAPE(ls_job_zbl);
    ls_zbl_atom atoms[2];
    UNROLL for (int side = 0; side < 2; side++) {
        atoms[side] = ARRAY(const ls_zbl_atom, zbl.atoms)[GRAPH(const int, keys[0])[pair->atoms[side]]];
    }

    double exponentials[LS_ZBL_TERMS];
    UNROLL for (int i = 0; i < LS_ZBL_TERMS; i++) {
        exponentials[i] = ls_vec_exp(ls_zbl_exponent(&zbl.form, atoms, i, pair->length));
    }
    return ls_zbl_pair(&zbl.form, atoms, pair, exponentials);
}

/* y0 = the edges' harmonics, y1 = 0 for their adjoints, y2 = the pair's repulsion. Any may be absent. */
LS_INLINE void set_harmonics(const task *t, int p, const ls_graph_pair *pair, const double *values) {
    if (Y(0)->at) write_edges(t, pair, values);
    UNROLL for (int side = 0; side < 2; side++) {
        if (Y(1)->at && pair->edges[side] != LS_NO_EDGE)
            EACH_HARMONIC(b) doubles_of(t, Y(1), pair->edges[side])[b] = 0;
    }
    if (Y(2)->at) ARRAY(ls_repulsion, Y(2)->at)[p] = find_repulsion(t, pair);
}

/* y0 = dE/dvector, from the edges' adjoints x0 and the repulsions x1 */
LS_INLINE void find_pair_gradient(const task *t, int p, const ls_graph_pair *pair, double (*jacobian)[3]) {
    double gradient[3] = {0, 0, 0};
    EACH_HARMONIC(b) {
        double adjoint = 0;
        UNROLL for (int side = 0; side < 2; side++) {
            if (pair->edges[side] != LS_NO_EDGE)
                adjoint += ls_edge_signs[side][b] * doubles_of(t, X(0), pair->edges[side])[b];
        }
        UNROLL for (int d = 0; d < 3; d++) {
            gradient[d] += adjoint * jacobian[b][d];
        }
    }

    if (X(1)->at) ls_add_repulsion(pair, ARRAY(const ls_repulsion, X(1)->at)[p].slope, gradient);
    UNROLL for (int d = 0; d < 3; d++) {
        doubles_of(t, Y(0), p)[d] = gradient[d];
    }
}

/* y0 = the harmonics' tangents, from the loss's slopes by each frame's numbers x0 and by the forces x1 */
LS_INLINE void set_tangents(const task *t, const ls_graph_pair *pair, double (*jacobian)[3]) {
    const int frame = GRAPH(const int, frame_of_atom)[pair->atoms[0]];
    double by_stress[9], strain[9], tangent[3], tangents[HARMONICS];
    UNROLL for (int k = 0; k < 9; k++) {
        by_stress[k] = doubles_of(t, X(0), frame)[1 + k];
    }
    ls_find_strain(by_stress, GRAPH(const ls_wave_frame, frames)[frame].volume, strain);

    UNROLL for (int d = 0; d < 3; d++) {
        tangent[d] = ls_dot3(strain + 3 * d, pair->vector) +
                     (doubles_of(t, X(1), pair->atoms[0])[d] - doubles_of(t, X(1), pair->atoms[1])[d]);
    }
    EACH_HARMONIC(b) tangents[b] = ls_dot3(jacobian[b], tangent);
    write_edges(t, pair, tangents);
}

/* From the pairs' gradients x0 and repulsions x1, the network's output x2, the scales x3 and the shifts x4:
 * y0 = the atom's force, y1 = its energy, y2 = dE/dstrain of the pairs that start there. */
LS_INLINE void gather_forces(const task *t, int atom) {
    const int type = GRAPH(const int, keys[0])[atom];
    double energy = 0, force[3] = {0, 0, 0}, by_strain[9] = {0, 0, 0, 0, 0, 0, 0, 0, 0};
    if (atom < GRAPH(const ls_extent, extents)[LS_OWNED_EXTENT].count)
        energy = doubles_of(t, X(3), 0)[type] * (double)*row_of(t, X(2), atom) + doubles_of(t, X(4), 0)[type];

    const ls_extent pair_sides = list_of(t, LS_PAIRED, atom);
    EACH(k, pair_sides) {
        const int p = GRAPH(const int, pair_sides)[k] / 2, side = GRAPH(const int, pair_sides)[k] % 2;
        GLOBAL const ls_graph_pair *pair = GRAPH(const ls_graph_pair, pairs) + p;
        if (X(1)->at && pair->edges[side] != LS_NO_EDGE)
            energy += ARRAY(const ls_repulsion, X(1)->at)[p].energies[side];
        UNROLL for (int d = 0; d < 3; d++) {
            const double gradient = doubles_of(t, X(0), p)[d];
            force[d] += side ? -gradient : gradient;
            if (side == 0) {
                UNROLL for (int e = 0; e < 3; e++) {
                    by_strain[3 * d + e] += gradient * pair->vector[e];
                }
            }
        }
    }

    UNROLL for (int d = 0; d < 3; d++) {
        doubles_of(t, Y(0), atom)[d] = force[d];
    }
    *doubles_of(t, Y(1), atom) = energy;
    UNROLL for (int k = 0; k < 9; k++) {
        doubles_of(t, Y(2), atom)[k] = by_strain[k];
    }
}

KERNEL(LS_JOB_THREADS) geometry(BUFFERS) {
    const task mine = MY_TASK, *t = &mine;
    const int row = take_row(t);
    if (row < 0) return;
    if (t->job->kind == LS_JOB_FORCES) {
        gather_forces(t, row);
        return;
    }

    const ls_graph_pair pair = GRAPH(const ls_graph_pair, pairs)[row];
    double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3], jacobian[LS_MAX_HARMONICS][3];
    ls_pair_harmonics(L_MAX, &pair, values, gradients, jacobian);
    switch (t->job->kind) {
    case LS_JOB_HARMONICS: set_harmonics(t, row, &pair, values); break;
    case LS_JOB_PAIR_GRADIENTS: find_pair_gradient(t, row, &pair, jacobian); break;
    default: set_tangents(t, &pair, jacobian);
    }
}
