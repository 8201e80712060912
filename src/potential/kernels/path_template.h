/* The four passes of the path (L1, L2, L3), to be included after that path's contractions: once for each
 * unrolled path, and once for all the others. w is the radial weight, h the sender's node and m the
 * receiver's message; a prime marks a tangent. */

#define IN (2 * L1 + 1)
#define OUT (2 * L3 + 1)

/* m = sum of w A h */
static void PATH(value)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_link *links,
                        size_t link_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec sum[LS_MAX_COMPONENTS], h[LS_MAX_COMPONENTS], coupled[LS_MAX_COMPONENTS];
        clear(OUT, sum);
        for (size_t n = 0; n < link_count; n++) {
            const ls_link link = links[n];
            load(IN, h, NODE(LS_VALUE, link.other), at.node_step);
            clear(OUT, coupled);
            add_coupled(SLOTS(LS_VALUE), h, coupled);
            add_scaled(OUT, sum, ls_load(RADIAL(LS_VALUE)), coupled);
        }
        store(OUT, sum, MESSAGE(LS_VALUE, atom), at.message_step);
    }
}

/* m' = sum of A (w h' + w' h) + A' w h */
static void PATH(tangent)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_link *links,
                          size_t link_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec sum[LS_MAX_COMPONENTS], h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS],
            weighted[LS_MAX_COMPONENTS];
        clear(OUT, sum);
        for (size_t n = 0; n < link_count; n++) {
            const ls_link link = links[n];
            const ls_vec w = ls_load(RADIAL(LS_VALUE));
            const ls_vec w_tangent =
                ls_mul(ls_load(RADIAL(LS_TANGENT)), ls_splat(at.length_tangent[link.pair]));
            load(IN, h, NODE(LS_VALUE, link.other), at.node_step);
            load(IN, h_tangent, NODE(LS_TANGENT, link.other), at.node_step);
            clear(IN, weighted);
            add_scaled(IN, weighted, w, h_tangent);
            add_scaled(IN, weighted, w_tangent, h);
            add_coupled(SLOTS(LS_VALUE), weighted, sum);
            if (L2 == 0) continue; /* A is constant */
            clear(IN, weighted);
            add_scaled(IN, weighted, w, h);
            add_coupled(SLOTS(LS_TANGENT), weighted, sum);
        }
        store(OUT, sum, MESSAGE(LS_TANGENT, atom), at.message_step);
    }
}

/* With u = A^T dE/dm:  dE/dh += w u,  dE/dx += R' h . u,  dE/dY += w d(h . u)/dY */
static void PATH(adjoint)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_link *links,
                          size_t link_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec h[LS_MAX_COMPONENTS], sum[LS_MAX_COMPONENTS], m_adjoint[LS_MAX_COMPONENTS],
            u[LS_MAX_COMPONENTS];
        load(IN, h, NODE(LS_VALUE, atom), at.node_step);
        load(IN, sum, NODE(LS_ADJOINT, atom), at.node_step);
        for (size_t n = 0; n < link_count; n++) {
            const ls_link link = links[n];
            const ls_vec w = ls_load(RADIAL(LS_VALUE));
            ls_real *lanes = at.lanes + n * at.lane_stride;
            load(OUT, m_adjoint, MESSAGE(LS_ADJOINT, link.other), at.message_step);
            clear(IN, u);
            add_transposed(SLOTS(LS_VALUE), m_adjoint, u);
            add_scaled(IN, sum, w, u);
            add_to(lanes, ls_load(RADIAL(LS_TANGENT)), add_dot(IN, ls_splat(0), h, u));
            if (L2 == 0) continue;
            ls_vec y_adjoint[LS_MAX_COMPONENTS];
            clear(2 * L2 + 1, y_adjoint);
            add_harmonic_adjoint(h, m_adjoint, y_adjoint);
            UNROLL for (size_t b = 0; b < 2 * L2 + 1; b++)
                add_to(lanes + ((size_t)L2 * L2 + b) * LS_LANES, w, y_adjoint[b]);
        }
        store(IN, sum, NODE(LS_ADJOINT, atom), at.node_step);
    }
}

/* With u as above and s = A^T dL/dm + A'^T dE/dm:
 * dL/dh += w s + w' u,  dL/dR += h . s + h' . u,  dL/dR' += x' h . u */
static void PATH(second)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_link *links,
                         size_t link_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS], sum[LS_MAX_COMPONENTS],
            m[LS_MAX_COMPONENTS], u[LS_MAX_COMPONENTS], s[LS_MAX_COMPONENTS];
        load(IN, h, NODE(LS_VALUE, atom), at.node_step);
        load(IN, h_tangent, NODE(LS_TANGENT, atom), at.node_step);
        load(IN, sum, NODE(LS_SECOND, atom), at.node_step);
        for (size_t n = 0; n < link_count; n++) {
            const ls_link link = links[n];
            const ls_vec x_tangent = ls_splat(at.length_tangent[link.pair]);
            load(OUT, m, MESSAGE(LS_ADJOINT, link.other), at.message_step);
            clear(IN, u);
            add_transposed(SLOTS(LS_VALUE), m, u);
            add_scaled(IN, sum, ls_mul(ls_load(RADIAL(LS_TANGENT)), x_tangent), u);
            add_to(RADIAL(LS_ADJOINT), x_tangent, add_dot(IN, ls_splat(0), h, u));
            const ls_vec w_second = add_dot(IN, ls_load(RADIAL(LS_SECOND)), h_tangent, u);

            clear(IN, s);
            if (L2 > 0) add_transposed(SLOTS(LS_TANGENT), m, s);
            load(OUT, m, MESSAGE(LS_SECOND, link.other), at.message_step);
            add_transposed(SLOTS(LS_VALUE), m, s);
            add_scaled(IN, sum, ls_load(RADIAL(LS_VALUE)), s);
            ls_store(RADIAL(LS_SECOND), add_dot(IN, w_second, h, s));
        }
        store(IN, sum, NODE(LS_SECOND, atom), at.node_step);
    }
}

#undef IN
#undef OUT
