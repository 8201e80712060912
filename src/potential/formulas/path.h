/* What one edge adds in each pass of the path (L1, L2, L3). It is included once for each path, after that
 * path's contractions.
 *
 * w is the radial weight, h the sender's node and m the receiver's message; a prime marks a tangent. A is
 * made of the edge's slots (irreps.h), and with L2 = 0 it is the identity. The includer says where those lie:
 * EDGE declares a function's first parameters, and NODE, MESSAGE, SLOTS, RADIAL and the rest read them. */

#define IN (2 * L1 + 1)
#define OUT (2 * L3 + 1)

/* m += w A h, where w goes to the shorter side */
LS_INLINE void PATH(add_value)(EDGE, ls_vec *sum) {
    ls_vec h[LS_MAX_COMPONENTS], coupled[LS_MAX_COMPONENTS];
    const ls_vec w = RADIAL(LS_VALUE);
    load(IN, h, NODE(LS_VALUE), NODE_STEP);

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

/* m' += A (w h' + w' h) + A' w h */
LS_INLINE void PATH(add_tangent)(EDGE, ls_vec *sum) {
    ls_vec h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS];
    const ls_vec w = RADIAL(LS_VALUE), w_tangent = ls_mul(RADIAL(LS_TANGENT), LENGTH_TANGENT);
    load(IN, h, NODE(LS_VALUE), NODE_STEP);
    load(IN, h_tangent, NODE(LS_TANGENT), NODE_STEP);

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

/* u = A^T of the edge's message in a pass */
#define TAKE_BACK(u, m, pass)                                                                                \
    do {                                                                                                     \
        load(OUT, L2 == 0 ? (u) : (m), MESSAGE(pass), MESSAGE_STEP);                                         \
        if (L2 == 0) break;                                                                                  \
        clear(IN, u);                                                                                        \
        add_transposed(SLOTS(LS_VALUE), m, u);                                                               \
    } while (0)

/* With u = A^T dE/dm:  dE/dh += w u,  dE/dx += R' h . u,  dE/dY += w d(h . u)/dY */
LS_INLINE void PATH(add_adjoint)(EDGE, const ls_vec *h, ls_vec *sum) {
    ls_vec m[LS_MAX_COMPONENTS], u[LS_MAX_COMPONENTS], y_adjoint[LS_MAX_COMPONENTS];
    const ls_vec w = RADIAL(LS_VALUE);
    TAKE_BACK(u, m, LS_ADJOINT);
    add_scaled(IN, sum, w, u);
    ADD_TO_HARMONIC(0, RADIAL(LS_TANGENT), add_dot(IN, ls_splat(0), h, u));
    if (L2 == 0) return;

    clear(2 * L2 + 1, y_adjoint);
    add_harmonic_adjoint(h, m, y_adjoint);
    UNROLL for (size_t b = 0; b < 2 * L2 + 1; b++) {
        ADD_TO_HARMONIC((size_t)L2 * L2 + b, w, y_adjoint[b]);
    }
}

/* With u as above and s = A^T dL/dm + A'^T dE/dm:
 * dL/dh += w s + w' u,  dL/dR = h . s + h' . u,  dL/dR' = x' h . u */
LS_INLINE void PATH(add_second)(EDGE, const ls_vec *h, const ls_vec *h_tangent, ls_vec *sum) {
    ls_vec m[LS_MAX_COMPONENTS], m_second[LS_MAX_COMPONENTS], u[LS_MAX_COMPONENTS], s[LS_MAX_COMPONENTS];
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

#undef TAKE_BACK
