#include "potential/radial/bessel.h"

#include "base/dtype.h"
#include "base/elementary.h"

ls_sloped ls_envelope(double p, double x) {
    const double power = ls_pow(x, p - 1), rest = 1 - x;
    const double value = 1 - power * x * (1 + p * rest * (1 + (p + 1) / 2 * rest));
    return (ls_sloped){value, -p * (p + 1) * (p + 2) / 2 * power * rest * rest};
}

ls_status ls_bessel_declare(ls_weights *weights, const char *module, const ls_model_spec *spec, double factor,
                            ls_bessel *bessel) {
    *bessel = (ls_bessel){spec->num_bessels, spec->polynomial_cutoff_p, factor,
                          .trainable = spec->bessel_trainable};
    const ls_tensor_request request = {module, "bessel_weights", LS_F64,
                                       1,      bessel->count,    .constant = !bessel->trainable};
    LS_CHECK(ls_weights_add_tensor(weights, request, &bessel->roots));
    for (size_t n = 0; n < bessel->count; n++)
        ((double *)bessel->roots.values)[n] = (double)(n + 1);
    return LS_OK;
}

static ls_sloped scaled_envelope(const ls_bessel *bessel, double x) {
    const ls_sloped envelope = ls_envelope(bessel->polynomial_cutoff_p, x);
    return (ls_sloped){bessel->factor * envelope.value, bessel->factor * envelope.slope};
}

void ls_bessel_evaluate(const ls_bessel *bessel, const double *roots, ls_dtype dtype, const double *x,
                        size_t count, const ls_quantity *basis) {
    for (size_t i = 0; i < count; i++) {
        const ls_sloped envelope = scaled_envelope(bessel, x[i]);
        const double inverse = x[i] > 0 ? 1 / x[i] : 0;
        double turn_sine, turn_cosine, sine = 0, cosine = 1;
        ls_sincospi(x[i], &turn_sine, &turn_cosine);
        for (size_t n = 0; n < bessel->count; n++) {
            if (roots[n] == (n ? roots[n - 1] : 0) + 1) { /* untrained roots: one more turn by pi x */
                const double turned = sine * turn_cosine + cosine * turn_sine;
                cosine = cosine * turn_cosine - sine * turn_sine;
                sine = turned;
            } else {
                ls_sincospi(roots[n] * x[i], &sine, &cosine);
            }
            const double wave = x[i] > 0 ? sine * inverse * (1 / LS_PI) : roots[n];
            const double wave_slope = (roots[n] * cosine - wave) * inverse;
            const size_t at = i * basis->row_stride + n;
            ls_real_set(dtype, basis->data[LS_VALUE], at, wave * envelope.value);
            ls_real_set(dtype, basis->data[LS_TANGENT], at,
                        wave_slope * envelope.value + wave * envelope.slope);
        }
    }
}

void ls_bessel_add_gradient(const ls_bessel *bessel, const double *roots, ls_dtype dtype, const double *x,
                            size_t count, const ls_quantity *basis, double *gradient) {
    for (size_t i = 0; i < count; i++) {
        const ls_sloped envelope = scaled_envelope(bessel, x[i]);
        for (size_t n = 0; n < bessel->count; n++) {
            double sine, cosine;
            ls_sincospi(roots[n] * x[i], &sine, &cosine);
            const double of_value = cosine * envelope.value;
            const double of_slope = cosine * envelope.slope - LS_PI * roots[n] * sine * envelope.value;
            const size_t at = i * basis->row_stride + n;
            gradient[n] += of_value * ls_real_get(dtype, basis->data[LS_SECOND], at) +
                           of_slope * ls_real_get(dtype, basis->data[LS_ADJOINT], at);
        }
    }
}
