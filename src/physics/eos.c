#include "physics/eos.h"

#include <math.h>

#include "base/elementary.h"
#include "labels/regression.h"

static const double VOLUME_STEP = 0.02;
static const double SPREAD = 0.04; /* of x below, so that t is from about -1 to 1 */

/* The equation is a cubic in x = (V / V1)^(-2/3), where V1 is any volume, so a linear fit finds it.
 * At its minimum, B = 4 x² E'' / (9 V) and dB/dP = 4 + 2 x E''' / (3 E''). Here x = 1 + SPREAD t. */
static ls_status fit(ls_eos *eos, ls_pool *pool) {
    const double middle = eos->volumes[LS_EOS_POINTS / 2];
    ls_regression cubic;
    LS_CHECK(ls_regression_start(&cubic, 4, pool));
    for (size_t k = 0; k < LS_EOS_POINTS; k++) {
        const double t = (ls_pow(eos->volumes[k] / middle, -2.0 / 3) - 1) / SPREAD;
        ls_regression_add(&cubic, (double[]){1, t, t * t, t * t * t}, eos->energies[k], 1);
    }
    ls_regression_solve(&cubic, 1e-14);

    /* Of the slope's two roots, the one that curves upwards. If there is none, this is NaN. */
    const double *c = cubic.coefficients, root = sqrt(c[2] * c[2] - 3 * c[1] * c[3]);
    const double t = -c[1] / (c[2] + root), x = 1 + SPREAD * t, volume = middle / (x * sqrt(x));
    eos->has_fit = root > 0 && volume > eos->volumes[0] && volume < eos->volumes[LS_EOS_POINTS - 1];
    if (!eos->has_fit) return LS_OK;

    const double second = 2 * root / (SPREAD * SPREAD), third = 6 * c[3] / (SPREAD * SPREAD * SPREAD);
    eos->volume = volume;
    eos->energy = c[0] + t * (c[1] + t * (c[2] + t * c[3]));
    eos->bulk_modulus = LS_GIGAPASCALS * 4 * x * x * second / (9 * volume);
    eos->bulk_modulus_slope = 4 + 2 * x * third / (3 * second);
    return LS_OK;
}

ls_status ls_measure_eos(ls_lab *lab, const ls_frame *crystal, double energy, ls_eos *eos) {
    const double atoms = (double)crystal->atom_count;
    ls_structure scaled;
    LS_CHECK(ls_structure_copy(crystal, &lab->pool, &scaled));
    for (size_t k = 0; k < LS_EOS_POINTS; k++) {
        const double growth = VOLUME_STEP * ((double)k - 0.5 * (LS_EOS_POINTS - 1));
        const double strain = ls_pow(1 + growth, 1.0 / 3) - 1;
        ls_structure_reset(&scaled, crystal);
        ls_structure_strain(&scaled, (double[9]){[0] = strain, [4] = strain, [8] = strain});
        LS_CHECK(ls_lab_measure(lab, &scaled.frame));
        if (lab->last.soundness != LS_SOUND) return LS_OK;

        eos->volumes[k] = ls_frame_volume(&scaled.frame) / atoms;
        eos->energies[k] = lab->last.energy / atoms - energy;
    }
    eos->count = LS_EOS_POINTS;
    return fit(eos, &lab->pool);
}

double ls_eos_energy(const ls_eos *eos, double volume) {
    const double f = ls_pow(eos->volume / volume, 2.0 / 3) - 1;
    const double stiffness = 9.0 / 16 * eos->volume * eos->bulk_modulus / LS_GIGAPASCALS;
    return eos->energy + stiffness * f * f * (2 + (eos->bulk_modulus_slope - 4) * f);
}
