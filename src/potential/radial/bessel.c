#include "potential/radial/bessel.h"

ls_status ls_bessel_declare(ls_weights *weights, const char *module, const ls_model_spec *spec, double factor,
                            ls_bessel *bessel) {
    const size_t count = spec->num_bessels;
    *bessel = (ls_bessel){{count, 0, spec->polynomial_cutoff_p, factor, .root_unit = 1},
                          .trainable = spec->bessel_trainable};
    const ls_tensor_request request = {
        module, "bessel_weights", LS_F64, 1, count, .constant = !bessel->trainable};
    LS_CHECK(ls_weights_add_tensor(weights, request, &bessel->roots));

    for (size_t n = 0; n < count; n++)
        ((double *)bessel->roots.values)[n] = (double)(n + 1);
    return LS_OK;
}
