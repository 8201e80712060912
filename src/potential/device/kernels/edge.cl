/* Where formulas/path.h finds a vector of an edge's channels. A thread forms the edge's slots anew in its
 * registers, by the CPU's own chain, which costs less than to read them.
 *
 * BY_BLOCKS is defined for a lean wave. Its harmonics go by link, and it interpolates R where it can. */

/* Of a thread, and the threads that share a panel. */
#define CHANNELS ((int)(sizeof(ls_vec) / sizeof(real)))
#define PANEL_THREADS (LS_LANES / CHANNELS)

/* An array, as a thread keeps it in registers. */
typedef struct {
    GLOBAL real *at;
    int stride;
} held_array;

#define ROW(array, row) ((array).at + (int64)(row) * (array).stride)

LS_INLINE held_array hold(const task *t, operand x) {
    const held_array found = {row_of(t, x, 0), x->row_stride};
    return found;
}

typedef struct {
    held_array nodes[LS_PASSES], messages[LS_PASSES], radials[LS_PASSES], harmonics[LS_PASSES];
    GLOBAL const ls_link *links;
    ls_extent edges; /* among those */

    ls_path_panel panel; /* its columns are moved on to the thread's first lane */
    int radial_column;
    int sender, receiver, pair, edge;
    ls_vec by_harmonic[HARMONICS]; /* the lanes' parts of dE/dY */
#ifdef BY_BLOCKS
    held_array stencils;
    link_stencil stencil;
#endif
} edge_view;

/* A pass reads only the arrays that it has. */
LS_INLINE void find_arrays(const task *t, edge_view *e, int which) {
    e->nodes[LS_VALUE] = hold(t, X(0));
    e->nodes[LS_TANGENT] = hold(t, X(1));
    e->messages[LS_ADJOINT] = hold(t, X(2));
    e->messages[LS_SECOND] = hold(t, X(3));
    e->harmonics[LS_VALUE] = hold(t, X(LS_HARMONICS_IN));
    e->harmonics[LS_TANGENT] = hold(t, X(LS_HARMONICS_IN + 1));
    e->radials[LS_VALUE] = hold(t, X(LS_RADIAL_IN));
    e->radials[LS_TANGENT] = hold(t, X(LS_RADIAL_IN + 1));
    e->radials[LS_SECOND] = hold(t, Y(1));
    e->radials[LS_ADJOINT] = hold(t, Y(2));

    e->links = GRAPH(const ls_link, links[which]);
    EACH_HARMONIC(b) e->by_harmonic[b] = ls_splat(0);
#ifdef BY_BLOCKS
    e->stencils = hold(t, X(LS_STENCILS_IN));
#endif
}

LS_INLINE void choose_panel(const task *t, edge_view *e, int panel, int lane) {
    e->panel = SHAPE(ls_path_panel)[panel];
    e->panel.node += lane;
    e->panel.message += lane;
    e->radial_column = panel * LS_LANES + lane;
}

/* Looks at a link, and returns the atom at its other end. */
LS_INLINE int follow_link(edge_view *e, int k) {
    e->pair = (int)((unsigned int)e->links[k].pair_side / 2);
#ifdef BY_BLOCKS
    e->edge = k;
    if (e->stencils.stride) e->stencil = *(GLOBAL const link_stencil *)ROW(e->stencils, k);
#else
    e->edge = e->links[k].edge;
#endif
    return e->links[k].other;
}

/* R or R', as interpolate() in channels.cl gives them. */
LS_INLINE ls_vec radial_of(const edge_view *e, int pass) {
#ifdef BY_BLOCKS
    if (e->stencils.stride) {
        const held_array table = {e->radials[LS_VALUE].at + e->radial_column, e->radials[LS_VALUE].stride};
        ls_vec sum = ls_splat(0);
        UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
            const real weight = pass == LS_VALUE ? e->stencil.value[j] : e->stencil.slope[j];
            ADD_SCALED(sum, weight, ls_load_once(ROW(table, e->stencil.first + j)));
        }
        return pass == LS_VALUE ? ls_add(ls_load_once(ROW(table, e->stencil.end)), sum) : sum;
    }
#endif
    return ls_load_once(ROW(e->radials[pass], e->pair) + e->radial_column);
}

#define PATH(name) OF_PATH(name, L1, L2, L3)
#define add_coupled PATH(coupled)
#define add_transposed PATH(transposed)
#define add_harmonic_adjoint PATH(harmonic_adjoint)

#define EDGE edge_view *e, const real *slots, const real *slot_tangents
#define NODE(pass) (ROW(e->nodes[pass], e->sender) + e->panel.node)
#define NODE_STEP e->panel.node_step
#define MESSAGE(pass) (ROW(e->messages[pass], e->receiver) + e->panel.message)
#define MESSAGE_STEP e->panel.message_step
#define SLOTS(pass) ((pass) == LS_VALUE ? slots : slot_tangents)
#define RADIAL(pass) radial_of(e, pass)
#define LENGTH_TANGENT ls_splat(*ROW(e->harmonics[LS_TANGENT], e->edge))
#define SET_RADIAL(pass, value) ls_store(ROW(e->radials[pass], e->edge) + e->radial_column, value)
#define ADD_TO_HARMONIC(b, x, y) (e->by_harmonic[b] = ls_fma(x, y, e->by_harmonic[b]))
