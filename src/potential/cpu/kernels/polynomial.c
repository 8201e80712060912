#include "potential/cpu/kernels/polynomial.h"

#include "potential/irreps.h"

/* Rows that go through the entries together, each with a chain of its own. */
enum { TILE_ROWS = LS_TILE_VECTORS(2) };

/* One vector of channels of some rows, close together. */
typedef struct {
    ls_vec at[LS_MAX_HARMONICS + 1][TILE_ROWS];
} tile;

/* Copies `count` components, and puts `last` after them. */
LS_INLINE void take(tile *to, size_t r, const ls_view *from, size_t row, size_t c, size_t count, size_t width,
                    ls_real last) {
    const ls_real *values = ls_view_at(from, row, 0) + c;
    for (size_t m = 0; m < count; m++)
        to->at[m][r] = ls_load(values + m * width);
    to->at[count][r] = ls_splat(last);
}

typedef struct {
    tile partners[2], x, tangent;
} tiles;

LS_INLINE void take_row(bool is_dual, tiles *to, size_t r, const ls_cubic_operands *in, size_t row, size_t c,
                        size_t partners) {
    take(&to->partners[0], r, &in->partners[0], row, c, partners, in->width, 0);
    take(&to->x, r, &in->x, row, c, in->cubic->variables, in->width, 1);
    if (!is_dual) return;
    take(&to->partners[1], r, &in->partners[1], row, c, partners, in->width, 0);
    take(&to->tangent, r, &in->tangent, row, c, in->cubic->variables, in->width, 0);
}

LS_INLINE ls_vec pair_of(const tiles *own, ls_cubic_entry e, size_t r) {
    return ls_mul(own->x.at[e.a][r], own->x.at[e.b][r]);
}

LS_INLINE ls_vec pair_tangent_of(const tiles *own, ls_cubic_entry e, size_t r) {
    return ls_fma(own->tangent.at[e.a][r], own->x.at[e.b][r],
                  ls_mul(own->x.at[e.a][r], own->tangent.at[e.b][r]));
}

/* Adds the entries of one output and one partner to `sums`. */
LS_INLINE void add_run(bool is_dual, const tiles *own, const ls_real *const *coefficients,
                       const ls_cubic_entry *first, const ls_cubic_entry *end, ls_vec *sums) {
    ls_vec pairs[TILE_ROWS], tangents[TILE_ROWS];
    LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
        pairs[r] = tangents[r] = ls_splat(0);
    }

    for (const ls_cubic_entry *e = first; e < end; e++) {
        LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
            const ls_vec w = ls_load(coefficients[r] + (size_t)e->term * LS_LANES);
            pairs[r] = ls_fma(w, pair_of(own, *e, r), pairs[r]);
            if (is_dual) tangents[r] = ls_fma(w, pair_tangent_of(own, *e, r), tangents[r]);
        }
    }

    LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
        sums[r] = ls_fma(own->partners[0].at[first->partner][r], pairs[r], sums[r]);
        if (is_dual) sums[r] = ls_fma(own->partners[1].at[first->partner][r], tangents[r], sums[r]);
    }
}

/* Rows past the last repeat it. */
LS_INLINE void apply_tile(bool is_dual, const ls_cubic_operands *in, const ls_view *out, size_t first,
                          size_t c) {
    const ls_cubic cubic = *in->cubic;
    const ls_real *coefficients[TILE_ROWS];
    ls_real *results[TILE_ROWS];
    tiles own;
    for (size_t r = 0; r < TILE_ROWS; r++) {
        const size_t row = ls_min_size(first + r, in->rows - 1);
        take_row(is_dual, &own, r, in, row, c, cubic.partners);
        coefficients[r] = (const ls_real *)in->coefficients[row] + ls_term_index(cubic.terms, 0, c);
        results[r] = ls_view_at(out, row, 0) + c;
    }

    const uint32_t *start = cubic.starts;
    for (size_t m = 0; m < cubic.outputs; m++) {
        ls_vec sums[TILE_ROWS];
        LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
            sums[r] = ls_splat(0);
        }
        for (size_t p = 0; p < cubic.partners; p++, start++)
            if (start[0] < start[1])
                add_run(is_dual, &own, coefficients, cubic.entries + start[0], cubic.entries + start[1],
                        sums);
        LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
            ls_store(results[r] + m * in->width, sums[r]);
        }
    }
}

/* Channels are outermost, so that a panel of coefficients stays in the first cache. */
static void apply(const ls_cubic_operands *in, ls_view out) {
    for (size_t c = 0; c < in->width; c += LS_WIDTH)
        for (size_t first = 0; first < in->rows; first += TILE_ROWS)
            if (in->tangent.data)
                apply_tile(true, in, &out, first, c);
            else
                apply_tile(false, in, &out, first, c);
}

static void add_row_gradient(const ls_cubic_operands *in, size_t row, size_t c) {
    const ls_cubic cubic = *in->cubic;
    ls_real *gradient = (ls_real *)in->coefficients[row] + ls_term_index(cubic.terms, 0, c);
    tiles own;
    take_row(true, &own, 0, in, row, c, cubic.outputs);

    for (const uint32_t *start = cubic.starts; start < cubic.starts + cubic.outputs * cubic.partners;
         start++) {
        const ls_cubic_entry *e = cubic.entries + start[0], *end = cubic.entries + start[1];
        if (e == end) continue;
        const ls_vec second = own.partners[0].at[e->output][0], adjoint = own.partners[1].at[e->output][0];
        const ls_vec by_pair =
            ls_fma(second, own.x.at[e->partner][0], ls_mul(adjoint, own.tangent.at[e->partner][0]));
        const ls_vec by_tangent = ls_mul(adjoint, own.x.at[e->partner][0]);

        for (; e < end; e++) {
            ls_real *sum = gradient + (size_t)e->term * LS_LANES;
            ls_store(sum, ls_fma(by_tangent, pair_tangent_of(&own, *e, 0),
                                 ls_fma(by_pair, pair_of(&own, *e, 0), ls_load(sum))));
        }
    }
}

static void add_gradient(const ls_cubic_operands *in) {
    for (size_t c = 0; c < in->width; c += LS_WIDTH)
        for (size_t row = 0; row < in->rows; row++)
            add_row_gradient(in, row, c);
}

/* U is mostly zeros, so each part of a row is searched once for all sets and channels. */
enum { SEARCHED_PATHS = 64 };

/* Has a bit for each of the row's entries from `first` on that is not zero. */
LS_INLINE uint64_t find_entries(const double *row, size_t first, size_t paths) {
    const size_t count = ls_min_size(SEARCHED_PATHS, paths - first);
    uint64_t found = 0;
    for (uint64_t k = 0; k < count; k++)
        found |= (uint64_t)((ls_real)row[first + k] != 0) << k;
    return found;
}

LS_INLINE void mix_entry(const ls_mix *shape, size_t term, size_t path, ls_real factor,
                         const ls_real *weights, ls_real *coefficients) {
    for (size_t c = 0; c < shape->channels; c += LS_WIDTH) {
        ls_real *sum = coefficients + ls_term_index(shape->all_terms, shape->first + term, c);
        const ls_vec weight = ls_load_some(weights + path * shape->channels + c, shape->channels - c);
        ls_store(sum, ls_fma(ls_splat(factor), weight, ls_load(sum)));
    }
}

LS_INLINE void unmix_entry(const ls_mix *shape, size_t term, size_t path, ls_real factor,
                           const ls_real *coefficients, ls_real *weights) {
    for (size_t c = 0; c < shape->channels; c += LS_WIDTH) {
        ls_real *sum = weights + path * shape->channels + c;
        const size_t left = shape->channels - c;
        const ls_vec given = ls_load(coefficients + ls_term_index(shape->all_terms, shape->first + term, c));
        ls_store_some(sum, ls_fma(ls_splat(factor), given, ls_load_some(sum, left)), left);
    }
}

/* Takes U's entries by term, and then by path. */
LS_INLINE void take_entries(bool is_reverse, ls_mix shape, const double *u, size_t sets,
                            const void *const *in, void *const *out) {
    for (size_t term = 0; term < shape.terms; term++, u += shape.paths)
        for (size_t first = 0; first < shape.paths; first += SEARCHED_PATHS)
            for (uint64_t left = find_entries(u, first, shape.paths); left; left &= left - 1) {
                const size_t path = first + (size_t)__builtin_ctzll(left);
                const ls_real factor = (ls_real)u[path];
                for (size_t set = 0; set < sets; set++)
                    if (is_reverse)
                        unmix_entry(&shape, term, path, factor, in[set], out[set]);
                    else
                        mix_entry(&shape, term, path, factor, in[set], out[set]);
            }
}

static void mix(const ls_mix *shape, const double *u, size_t sets, const void *const *weights,
                void *const *coefficients) {
    for (size_t set = 0; set < sets; set++)
        for (size_t c = 0; c < shape->channels; c += LS_LANES)
            memset((ls_real *)coefficients[set] + ls_term_index(shape->all_terms, shape->first, c), 0,
                   shape->terms * LS_LANES * sizeof(ls_real));
    take_entries(false, *shape, u, sets, weights, coefficients);
}

static void unmix(const ls_mix *shape, const double *u, size_t sets, const void *const *coefficients,
                  void *const *weights) {
    for (size_t set = 0; set < sets; set++)
        memset(weights[set], 0, shape->paths * shape->channels * sizeof(ls_real));
    take_entries(true, *shape, u, sets, coefficients, weights);
}

const ls_polynomial_kernels LS_KERNEL(ls_polynomial_kernels) = {apply, add_gradient, mix, unmix};
