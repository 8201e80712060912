#include "potential/networks/mace/monomials.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "potential/wigner.h"

/* Sums over orderings, for every monomial: [m, monomials, paths]. */
typedef struct {
    size_t l_max, degree, order;
    size_t monomial_count, path_count;
    double *sums;
    ls_monomial *monomials; /* [m, monomials]; those that have been added to */
} folding;

static ls_monomial sorted(ls_monomial monomial, size_t order) {
    unsigned char *f = monomial.factors;
    for (size_t i = 1; i < order; i++)
        for (size_t j = i; j > 0 && f[j] < f[j - 1]; j--) {
            const unsigned char larger = f[j - 1];
            f[j - 1] = f[j];
            f[j] = larger;
        }
    return monomial;
}

/* Among the monomials of its order, by last factor, then by the one before. */
static size_t rank_of(ls_monomial monomial, size_t order) {
    const size_t a = monomial.factors[0], b = monomial.factors[1], c = monomial.factors[2];
    return a + (order > 1 ? b * (b + 1) / 2 : 0) + (order > 2 ? c * (c + 1) * (c + 2) / 6 : 0);
}

static size_t row_of(const folding *fold, ls_monomial monomial) {
    return monomial.m * fold->monomial_count + rank_of(monomial, fold->order);
}

static size_t row_count(const folding *fold) {
    return ls_components(fold->degree) * fold->monomial_count;
}

static ls_status start_folding(ls_pool *pool, folding *fold) {
    const unsigned char last = (unsigned char)(ls_harmonic_count(fold->l_max) - 1);
    fold->monomial_count = rank_of((ls_monomial){0, {last, last, last}}, fold->order) + 1;
    LS_CHECK(LS_POOL_ALLOC(pool, fold->monomials, row_count(fold)));
    return LS_POOL_ALLOC(pool, fold->sums, row_count(fold) * fold->path_count);
}

static void add_entry(const folding *fold, ls_monomial unsorted, size_t path, double value) {
    const ls_monomial monomial = sorted(unsorted, fold->order);
    const size_t row = row_of(fold, monomial);
    fold->monomials[row] = monomial;
    fold->sums[row * fold->path_count + path] += value;
}

/* Making the basis */

/* The first two factors couple to `middle`, and that with the third. Absent factors are scalars. */
typedef struct {
    size_t l[LS_MAX_CORRELATION], middle;
} chain;

static void add_chain(const folding *fold, chain path, size_t index) {
    enum { MOST_MIDDLE = 4 * LS_MAX_L + 1 };
    double inner[MOST_MIDDLE * LS_MAX_COMPONENTS * LS_MAX_COMPONENTS], outer[LS_COUNT(inner)];
    ls_wigner_fill((int)path.middle, (int)path.l[0], (int)path.l[1], inner);
    ls_wigner_fill((int)fold->degree, (int)path.middle, (int)path.l[2], outer);

    const size_t outputs = ls_components(fold->degree), middles = ls_components(path.middle);
    const size_t n[] = {ls_components(path.l[0]), ls_components(path.l[1]), ls_components(path.l[2])};
    for (size_t i = 0; i < outputs * n[0] * n[1] * n[2]; i++) {
        const size_t c = i % n[2], b = i / n[2] % n[1], a = i / n[2] / n[1] % n[0],
                     m = i / n[2] / n[1] / n[0];
        double sum = 0;
        for (size_t k = 0; k < middles; k++)
            sum += outer[(m * middles + k) * n[2] + c] * inner[(k * n[0] + a) * n[1] + b];

        const ls_monomial monomial = {
            m, {path.l[0] * path.l[0] + a, path.l[1] * path.l[1] + b, path.l[2] * path.l[2] + c}};
        add_entry(fold, monomial, index, sum * sqrt((double)(outputs * middles)));
    }
}

/* By the middle irrep, odd first, and then by the factors. It only counts them until there is room. */
static size_t add_chains(const folding *fold) {
    const size_t firsts = fold->l_max + 1, seconds = fold->order > 1 ? firsts : 1,
                 thirds = fold->order > 2 ? firsts : 1;

    size_t count = 0;
    for (size_t irrep = 0; irrep < 2 * (2 * fold->l_max + 1); irrep++)
        for (size_t i = 0; i < firsts * seconds * thirds; i++) {
            const chain path = {{i / thirds / seconds, i / thirds % seconds, i % thirds}, irrep / 2};
            const size_t *l = path.l;
            if ((l[0] + l[1]) % 2 == irrep % 2 || (l[0] + l[1] + l[2] + fold->degree) % 2 ||
                !ls_degrees_couple(l[0], l[1], path.middle) ||
                !ls_degrees_couple(path.middle, l[2], fold->degree))
                continue;

            if (fold->sums) add_chain(fold, path, count);
            count++;
        }
    return count;
}

/* Moves the rows that are not zero to the front, and counts them. */
static size_t keep_terms(const folding *fold) {
    size_t count = 0;
    for (size_t row = 0; row < row_count(fold); row++) {
        bool is_term = false;
        for (size_t k = 0; k < fold->path_count; k++) {
            const double sum = fold->sums[row * fold->path_count + k];
            const bool counts = fabs(sum) > LS_ROUNDING_RESIDUE;
            fold->sums[count * fold->path_count + k] = counts ? sum : 0;
            is_term |= counts;
        }

        /* A row that is no term is overwritten by the next. */
        fold->monomials[count] = fold->monomials[row];
        count += is_term;
    }
    return count;
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Lists the independent paths in `kept`, by Gram and Schmidt. `rests` has room for all the columns. */
static size_t find_independent(const folding *fold, size_t terms, double *rests, size_t *kept) {
    size_t count = 0;
    for (size_t k = 0; k < fold->path_count; k++) {
        double *rest = rests + count * terms;
        for (size_t t = 0; t < terms; t++)
            rest[t] = fold->sums[t * fold->path_count + k];

        for (const double *other = rests; other < rest; other += terms) {
            const double share = dot(other, rest, terms) / dot(other, other, terms);
            for (size_t t = 0; t < terms; t++)
                rest[t] -= share * other[t];
        }
        if (dot(rest, rest, terms) > LS_ROUNDING_RESIDUE) kept[count++] = k;
    }
    return count;
}

static ls_status make_basis(ls_pool *pool, ls_pool *scratch, folding *fold, bool reduced,
                            ls_product_basis *basis) {
    fold->path_count = add_chains(fold);
    LS_CHECK(start_folding(scratch, fold));
    add_chains(fold);
    const size_t terms = keep_terms(fold);

    size_t *kept, paths = fold->path_count;
    double *rests;
    LS_CHECK(LS_POOL_ALLOC(scratch, kept, paths));
    LS_CHECK(LS_POOL_ALLOC(scratch, rests, paths * terms));
    for (size_t k = 0; k < paths; k++)
        kept[k] = k;
    if (reduced) paths = find_independent(fold, terms, rests, kept);

    *basis = (ls_product_basis){.term_count = terms, .path_count = paths};
    LS_CHECK(LS_POOL_ALLOC(pool, basis->terms, terms));
    LS_CHECK(LS_POOL_ALLOC(pool, basis->coefficients, terms * paths));
    memcpy(basis->terms, fold->monomials, terms * sizeof *basis->terms);
    for (size_t i = 0; i < terms * paths; i++)
        basis->coefficients[i] = fold->sums[i / paths * fold->path_count + kept[i % paths]];
    return LS_OK;
}

ls_status ls_product_basis_make(ls_pool *pool, size_t l_max, size_t degree, size_t order, bool reduced,
                                ls_product_basis *basis) {
    if (l_max > LS_MAX_L || degree > l_max || order < 1 || order > LS_MAX_CORRELATION)
        return ls_fail(LS_ERR_INPUT, "no product of order %zu takes degrees up to %zu to degree %zu", order,
                       l_max, degree);

    ls_pool scratch = {0};
    folding fold = {l_max, degree, .order = order};
    const ls_status status = make_basis(pool, &scratch, &fold, reduced, basis);
    ls_pool_release(&scratch);
    return status;
}

/* MACE's own tensors */

/* [m, variables, ..., paths], with no first axis for scalars. */
static ls_named_array dense_shape(const folding *fold) {
    ls_named_array array = {.dtype = LS_F64, .count = 1};
    if (fold->degree) array.shape[array.rank++] = ls_components(fold->degree);
    for (size_t i = 0; i < fold->order; i++)
        array.shape[array.rank++] = ls_harmonic_count(fold->l_max);
    array.shape[array.rank++] = fold->path_count;

    for (size_t axis = 0; axis < array.rank; axis++)
        array.count *= array.shape[axis];
    return array;
}

static void add_dense(const folding *fold, const ls_named_array *dense) {
    const size_t variables = ls_harmonic_count(fold->l_max);
    for (size_t i = 0; i < dense->count; i++) {
        const double value = ls_real_get(dense->dtype, dense->values, i);
        if (value == 0) continue;

        ls_monomial monomial = {0};
        size_t rest = i / fold->path_count;
        for (size_t f = 0; f < fold->order; f++, rest /= variables)
            monomial.factors[f] = (unsigned char)(rest % variables);
        monomial.m = (unsigned char)rest;
        add_entry(fold, monomial, i % fold->path_count, value);
    }
}

static ls_status symmetrise(ls_pool *pool, ls_pool *scratch, folding *fold, const ls_named_array *dense,
                            ls_named_array *out) {
    const double float32_residue = 1e-5;
    const size_t paths = fold->path_count;
    ls_product_basis basis;
    LS_CHECK(ls_product_basis_make(scratch, fold->l_max, fold->degree, fold->order, false, &basis));
    const ls_named_array wanted = dense_shape(fold);
    if ((dense->dtype != LS_F32 && dense->dtype != LS_F64) || !paths || paths > basis.path_count ||
        dense->rank != wanted.rank || memcmp(dense->shape, wanted.shape, wanted.rank * sizeof(size_t)) != 0)
        return ls_fail(LS_ERR_INPUT, "%s does not have the shape of a product of order %zu with max_ell %zu",
                       dense->name, fold->order, fold->l_max);

    LS_CHECK(start_folding(scratch, fold));
    add_dense(fold, dense);

    double *values;
    LS_CHECK(LS_POOL_ALLOC(pool, values, basis.term_count * paths));
    *out =
        (ls_named_array){out->name, LS_F64, 2, {basis.term_count, paths}, basis.term_count * paths, values};
    for (size_t t = 0; t < basis.term_count; t++) {
        double *row = fold->sums + row_of(fold, basis.terms[t]) * paths;
        for (size_t k = 0; k < paths; k++) {
            values[t * paths + k] = fabs(row[k]) <= LS_ROUNDING_RESIDUE ? 0 : row[k];
            row[k] = 0;
        }
    }

    for (size_t i = 0; i < row_count(fold) * paths; i++)
        if (!(fabs(fold->sums[i]) < float32_residue))
            return ls_fail(LS_ERR_INPUT, "%s has terms that rotations and reflections do not allow",
                           dense->name);
    return LS_OK;
}

ls_status ls_mace_symmetrise(size_t l_max, size_t degree, size_t order, const ls_named_array *dense,
                             ls_pool *pool, ls_named_array *out) {
    ls_pool scratch = {0};
    folding fold = {l_max, degree, order, .path_count = dense->rank ? dense->shape[dense->rank - 1] : 0};
    const ls_status status = symmetrise(pool, &scratch, &fold, dense, out);
    ls_pool_release(&scratch);
    return status;
}

ls_status ls_mace_spread(size_t l_max, size_t degree, size_t order, const ls_named_array *ours, ls_pool *pool,
                         ls_named_array *dense) {
    const size_t paths = ours->shape[1];
    ls_product_basis basis;
    LS_CHECK(ls_product_basis_make(pool, l_max, degree, order, false, &basis));
    ls_named_array spread = dense_shape(&(folding){l_max, degree, order, .path_count = paths});
    double *values;
    LS_CHECK(LS_POOL_ALLOC(pool, values, spread.count));

    for (size_t t = 0; t < basis.term_count; t++) {
        size_t row = basis.terms[t].m;
        for (size_t f = 0; f < order; f++)
            row = row * ls_harmonic_count(l_max) + basis.terms[t].factors[f];
        memcpy(values + row * paths, (const double *)ours->values + t * paths, paths * sizeof *values);
    }

    spread.name = dense->name;
    spread.values = values;
    *dense = spread;
    return LS_OK;
}
