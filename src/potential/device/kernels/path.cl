/* A vector of channels of the path (L1, L2, L3) in a convolution. This text follows each path's formulas. */

/* Forms the slots of the edge in view, and adds what it means in a pass. */
LS_INLINE void PATH(take_edge)(edge_view *e, int pass, const ls_vec *h, const ls_vec *h_tangent,
                               ls_vec *sum) {
    real slots[SLOT_COUNT] = {0}, slot_tangents[SLOT_COUNT] = {0};
    PATH(form_slots)(ROW(e->harmonics[LS_VALUE], e->edge) + L2 * L2, slots);
    if (pass == LS_TANGENT || pass == LS_SECOND)
        PATH(form_slots)(ROW(e->harmonics[LS_TANGENT], e->edge) + L2 * L2, slot_tangents);

    if (pass == LS_VALUE) PATH(add_value)(e, slots, slot_tangents, sum);
    if (pass == LS_TANGENT) PATH(add_tangent)(e, slots, slot_tangents, sum);
    if (pass == LS_ADJOINT) PATH(add_adjoint)(e, slots, slot_tangents, h, sum);
    if (pass == LS_SECOND) PATH(add_second)(e, slots, slot_tangents, h, h_tangent, sum);
}

/* Sets the receiver's message, in its row, from the edges that it receives. */
LS_INLINE void PATH(receive)(edge_view *e, int pass, GLOBAL real *row) {
    ls_vec sum[LS_MAX_COMPONENTS];
    clear(OUT, sum);

    EACH(k, e->edges) {
        e->sender = follow_link(e, k);
        PATH(take_edge)(e, pass, sum, sum, sum);
    }
    store(OUT, sum, row + e->panel.message, MESSAGE_STEP);
}

/* Adds to `sum`, the derivative by the sender's node, from the edges that it sends. */
LS_INLINE void PATH(send_back)(edge_view *e, int pass, ls_vec *sum) {
    ls_vec h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS];
    load(IN, h, NODE(LS_VALUE), NODE_STEP);
    if (pass == LS_SECOND) load(IN, h_tangent, NODE(LS_TANGENT), NODE_STEP);

    EACH(k, e->edges) {
        e->receiver = follow_link(e, k);
        PATH(take_edge)(e, pass, h, h_tangent, sum);
    }
}

/* Adds to the lanes' parts of dE/dY, for the edge in view. */
LS_INLINE void PATH(differentiate)(edge_view *e) {
    ls_vec h[LS_MAX_COMPONENTS], unused[LS_MAX_COMPONENTS];
    load(IN, h, NODE(LS_VALUE), NODE_STEP);
    clear(IN, unused);
    PATH(take_edge)(e, LS_ADJOINT, h, h, unused);
}
