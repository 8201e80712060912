/* The optimizers' arithmetic, lane by lane. Devices compile this file too, with vectors of one lane, so a new
 * name here needs a line in device/kernels/lanes.cl. */
#ifndef LS_ENGINE_OPTIM_FORMULAS_H
#define LS_ENGINE_OPTIM_FORMULAS_H

#ifndef LS_ON_DEVICE
#include <float.h>
#include <stdbool.h>

#include "base/simd.h"
#include "engine/optim/coefficients.h"

/* To eight significant bits, with ties to even. */
LS_INLINE ls_vec round_to_bfloat16(ls_vec a) {
    const int dropped = LS_BY_PRECISION(16, 45);
    const ls_real_bits last_place = (ls_real_bits)1 << dropped;
    const ls_register_bits bits = (ls_register_bits)a.part[0];
    const ls_register_bits raised = bits + (last_place / 2 - 1) + (bits >> dropped & 1);
    return (ls_vec){{(ls_register)(raised & ~(last_place - 1))}};
}

LS_INLINE ls_vec without_sign(ls_vec a) {
    return (ls_vec){{(ls_register)((ls_register_bits)a.part[0] & (~(ls_real_bits)0 >> 1))}};
}
#endif

LS_INLINE ls_vec in_all_lanes(double value) {
    return ls_splat((ls_real)value);
}

/* The coefficients, rounded to our precision. The compiler would not move that rounding out of a loop by
 * itself, and it would cost more than the rest. */
typedef struct {
    ls_vec clip_scale, highest, lowest, decay, shrink, step_size, average_weight;
    ls_vec beta1, m_weight, beta2, v_weight, root_scale, epsilon, intake;
    bool clamps, decays;
} factors;

LS_INLINE factors factors_of(ls_coefficients given) {
    factors by;
    by.clip_scale = in_all_lanes(given.clip_scale);
    by.highest = in_all_lanes(given.clip_limit);
    by.lowest = in_all_lanes(-given.clip_limit);
    by.clamps = given.clip_limit <= DBL_MAX;
    by.decay = in_all_lanes(given.decay);
    by.decays = given.decay != 0;
    by.shrink = in_all_lanes(given.shrink);
    by.step_size = in_all_lanes(given.step_size);
    by.average_weight = in_all_lanes(given.average_weight);

    by.beta1 = in_all_lanes(given.beta1);
    by.m_weight = in_all_lanes(1 - given.beta1);
    by.beta2 = in_all_lanes(given.beta2);
    by.v_weight = in_all_lanes(1 - given.beta2);
    by.root_scale = in_all_lanes(given.root_scale);
    by.epsilon = in_all_lanes(given.epsilon);
    by.intake = in_all_lanes(given.intake);
    return by;
}

/* from + weight (to - from) */
LS_INLINE ls_vec toward(ls_vec from, ls_vec to, ls_vec weight) {
    return ls_add(from, ls_mul(weight, ls_sub(to, from)));
}

/* A moment whose gradient stays zero would decay into the subnormals and stick there, slowing every step. */
LS_INLINE ls_vec zero_if_subnormal(ls_vec a) {
    return ls_if_less(without_sign(a), in_all_lanes(LS_BY_PRECISION(FLT_MIN, DBL_MIN)), in_all_lanes(0), a);
}

LS_INLINE ls_vec clipped_and_decayed(const factors *by, ls_vec gradient, ls_vec weights) {
    ls_vec g = ls_mul(by->clip_scale, gradient);
    if (by->clamps) g = ls_max(ls_min(g, by->highest), by->lowest);
    return by->decays ? ls_add(g, ls_mul(by->decay, weights)) : g;
}

/* shrink w - step_size d */
LS_INLINE ls_vec moved(const factors *by, ls_vec weights, ls_vec direction) {
    return ls_sub(ls_mul(by->shrink, weights), ls_mul(by->step_size, direction));
}

LS_INLINE ls_vec first_moment(const factors *by, ls_vec m, ls_vec g) {
    return zero_if_subnormal(toward(m, g, by->m_weight));
}

/* beta2 v + (1 - beta2) g^2 */
LS_INLINE ls_vec second_moment(const factors *by, ls_vec v, ls_vec g) {
    return zero_if_subnormal(ls_add(ls_mul(by->beta2, v), ls_mul(ls_mul(by->v_weight, g), g)));
}

/* root_scale sqrt(v) + epsilon. Adam's direction is m over this. */
LS_INLINE ls_vec adam_divisor(const factors *by, ls_vec v) {
    return ls_add(ls_mul(by->root_scale, ls_sqrt(v)), by->epsilon);
}

LS_INLINE ls_vec sgd_momentum(const factors *by, ls_vec m, ls_vec g) {
    return zero_if_subnormal(ls_add(ls_mul(by->beta1, m), ls_mul(by->intake, g)));
}

LS_INLINE ls_vec nesterov_direction(const factors *by, ls_vec m, ls_vec g) {
    return ls_add(g, ls_mul(by->beta1, m));
}

/* Muon rounds to bfloat16's precision wherever torch does. */

LS_INLINE ls_vec muon_direction(const factors *by, ls_vec m, ls_vec g) {
    return round_to_bfloat16(toward(g, m, by->beta1));
}

LS_INLINE ls_vec muon_scaled(double factor, ls_vec a) {
    return round_to_bfloat16(ls_mul(in_all_lanes(factor), a));
}

/* keep * kept + product, with each part rounded. */
LS_INLINE ls_vec muon_blend(double keep, ls_vec kept, ls_vec product) {
    return round_to_bfloat16(ls_add(muon_scaled(keep, kept), round_to_bfloat16(product)));
}

#endif
