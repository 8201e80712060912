/* The four passes of the path (L1, L2, L3), to be included after that path's contractions: once for each
 * unrolled path, and once for all the others. w is the radial weight, h the sender's node and m the
 * receiver's message; a prime marks a tangent. With L2 = 0, A is the identity. */

#define IN (2 * L1 + 1)
#define OUT (2 * L3 + 1)
#define EACH_HOP for (const ls_hop *hop = hops; hop < hops + hop_count; hop++)

/* m = sum of w A h, where w goes to the shorter side */
static void PATH(value)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_hop *hops,
                        size_t hop_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec sum[LS_MAX_COMPONENTS], h[LS_MAX_COMPONENTS], coupled[LS_MAX_COMPONENTS];
        clear(OUT, sum);
        EACH_HOP {
            const ls_vec w = RADIAL(LS_VALUE);
            load(IN, h, NODE(LS_VALUE), at.node_step);
            if (L2 == 0) {
                add_scaled(OUT, sum, w, h);
            } else if (L1 <= L3) {
                scale(IN, h, w, h);
                add_coupled(SLOTS(LS_VALUE), h, sum);
            } else {
                clear(OUT, coupled);
                add_coupled(SLOTS(LS_VALUE), h, coupled);
                add_scaled(OUT, sum, w, coupled);
            }
        }
        store(OUT, sum, OWN_MESSAGE(LS_VALUE), at.message_step);
    }
}

/* m' = sum of A (w h' + w' h) + A' w h */
static void PATH(tangent)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_hop *hops,
                          size_t hop_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec sum[LS_MAX_COMPONENTS], h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS];
        clear(OUT, sum);
        EACH_HOP {
            const ls_vec w = RADIAL(LS_VALUE), w_tangent = ls_mul(RADIAL(LS_TANGENT), LENGTH_TANGENT);
            load(IN, h, NODE(LS_VALUE), at.node_step);
            load(IN, h_tangent, NODE(LS_TANGENT), at.node_step);
            if (L2 == 0) {
                scale(IN, h, w_tangent, h);
                add_scaled(IN, h, w, h_tangent);
                add(IN, sum, h);
            } else if (L3 == 0) {
                ls_vec coupled = ls_splat(0), coupled_tangent = ls_splat(0);
                add_coupled(SLOTS(LS_VALUE), h, &coupled);
                add_coupled(SLOTS(LS_TANGENT), h, &coupled_tangent);
                add_coupled(SLOTS(LS_VALUE), h_tangent, &coupled_tangent);
                sum[0] = ls_add(sum[0], ls_fma(w, coupled_tangent, ls_mul(w_tangent, coupled)));
            } else {
                scale(IN, h_tangent, w, h_tangent);
                add_scaled(IN, h_tangent, w_tangent, h);
                add_coupled(SLOTS(LS_VALUE), h_tangent, sum);
                scale(IN, h, w, h);
                add_coupled(SLOTS(LS_TANGENT), h, sum);
            }
        }
        store(OUT, sum, OWN_MESSAGE(LS_TANGENT), at.message_step);
    }
}

/* u = A^T of the edge's message in a pass */
#define TAKE_BACK(u, m, pass)                                                                                \
    do {                                                                                                     \
        load(OUT, L2 == 0 ? (u) : (m), MESSAGE(pass), at.message_step);                                      \
        if (L2 == 0) break;                                                                                  \
        clear(IN, u);                                                                                        \
        add_transposed(SLOTS(LS_VALUE), m, u);                                                               \
    } while (0)

/* With u = A^T dE/dm:  dE/dh += w u,  dE/dx += R' h . u,  dE/dY += w d(h . u)/dY */
static void PATH(adjoint)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_hop *hops,
                          size_t hop_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec h[LS_MAX_COMPONENTS], sum[LS_MAX_COMPONENTS], m[LS_MAX_COMPONENTS], u[LS_MAX_COMPONENTS],
            y_adjoint[LS_MAX_COMPONENTS];
        load(IN, h, OWN_NODE(LS_VALUE), at.node_step);
        load(IN, sum, OWN_NODE(LS_ADJOINT), at.node_step);
        EACH_HOP {
            const ls_vec w = RADIAL(LS_VALUE);
            ls_real *lanes = at.lanes + hop->result;
            TAKE_BACK(u, m, LS_ADJOINT);
            add_scaled(IN, sum, w, u);
            add_to(lanes, RADIAL(LS_TANGENT), add_dot(IN, ls_splat(0), h, u));
            if (L2 == 0) continue;
            clear(2 * L2 + 1, y_adjoint);
            add_harmonic_adjoint(h, m, y_adjoint);
            UNROLL for (size_t b = 0; b < 2 * L2 + 1; b++)
                add_to(lanes + ((size_t)L2 * L2 + b) * LS_LANES, w, y_adjoint[b]);
        }
        store(IN, sum, OWN_NODE(LS_ADJOINT), at.node_step);
    }
}

/* With u as above and s = A^T dL/dm + A'^T dE/dm:
 * dL/dh += w s + w' u,  dL/dR = h . s + h' . u,  dL/dR' = x' h . u */
static void PATH(second)(const ls_convolution *layer, const ls_path *path, size_t atom, const ls_hop *hops,
                         size_t hop_count) {
    for (size_t c = 0; c < path->width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS], sum[LS_MAX_COMPONENTS],
            m[LS_MAX_COMPONENTS], m_second[LS_MAX_COMPONENTS], u[LS_MAX_COMPONENTS], s[LS_MAX_COMPONENTS];
        load(IN, h, OWN_NODE(LS_VALUE), at.node_step);
        load(IN, h_tangent, OWN_NODE(LS_TANGENT), at.node_step);
        load(IN, sum, OWN_NODE(LS_SECOND), at.node_step);
        EACH_HOP {
            const ls_vec x_tangent = LENGTH_TANGENT;
            TAKE_BACK(u, m, LS_ADJOINT);
            add_scaled(IN, sum, ls_mul(RADIAL(LS_TANGENT), x_tangent), u);
            const ls_vec by_slope = ls_mul(x_tangent, add_dot(IN, ls_splat(0), h, u));
            const ls_vec by_value = add_dot(IN, ls_splat(0), h_tangent, u);

            TAKE_BACK(s, m_second, LS_SECOND);
            if (L2 > 0) add_transposed(SLOTS(LS_TANGENT), m, s);
            add_scaled(IN, sum, RADIAL(LS_VALUE), s);
            SET_RADIAL(LS_SECOND, add_dot(IN, by_value, h, s));
            SET_RADIAL(LS_ADJOINT, by_slope);
        }
        store(IN, sum, OWN_NODE(LS_SECOND), at.node_step);
    }
}

#undef IN
#undef OUT
#undef EACH_HOP
#undef TAKE_BACK
