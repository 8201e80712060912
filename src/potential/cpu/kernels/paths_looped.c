/* Any path, by loops over the same terms that the generator writes out, in the same order. */
#define LOOPED
#include "potential/cpu/kernels/path_support.h"

#define L1 (path->shape.l1)
#define L2 (path->shape.l2)
#define L3 (path->shape.l3)

static void add_product(const ls_path *path, bool transposed, const ls_real *slots, const ls_vec *x,
                        ls_vec *y) {
    const ls_coupling *coupling = &ls_couplings[L1][L2][L3];
    for (size_t i = 0; i < coupling->entry_count; i++) {
        const struct ls_coupling_entry entry = coupling->entries[i];
        ADD_SCALED(y[transposed ? entry.a : entry.k], slots[entry.slot], x[transposed ? entry.k : entry.a]);
    }
}

static void add_by_harmonic(const ls_path *path, const ls_vec *x, const ls_vec *m, ls_vec *y) {
    const ls_coupling *coupling = &ls_couplings[L1][L2][L3];
    for (size_t i = 0; i < coupling->entry_count; i++) {
        const struct ls_coupling_entry entry = coupling->entries[i];
        const double *coefficients = coupling->coefficients + entry.slot * ls_components(L2);
        for (size_t b = 0; b < ls_components(L2); b++)
            if (coefficients[b] != 0) ADD_SCALED_PRODUCT(y[b], coefficients[b], x[entry.a], m[entry.k]);
    }
}

#define add_coupled(...) add_product(path, false, __VA_ARGS__)
#define add_transposed(...) add_product(path, true, __VA_ARGS__)
#define add_harmonic_adjoint(...) add_by_harmonic(path, __VA_ARGS__)

#include "potential/cpu/kernels/path_template.h"

const ls_looped_paths LS_KERNEL(ls_looped_paths) = {
    {[LS_VALUE] = value, [LS_ADJOINT] = adjoint, [LS_TANGENT] = tangent, [LS_SECOND] = second},
};
