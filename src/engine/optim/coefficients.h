/* The numbers of one parameter's update. Devices compile this file too. */
#ifndef LS_ENGINE_OPTIM_COEFFICIENTS_H
#define LS_ENGINE_OPTIM_COEFFICIENTS_H

/* With weights w and a gradient, every rule starts from
 *   g = clamp(clip_scale gradient, clip_limit) + decay w
 * finds a direction d, and ends with
 *   w = shrink w - step_size d        average += average_weight (w - average) */
typedef struct {
    double clip_scale, clip_limit, decay, shrink, step_size, average_weight;
    double beta1, beta2, root_scale, epsilon, intake;
} ls_coefficients;

/* A round of Muon's iteration is y = a y + y (b A + c A A), with A = y^T y. */
#define LS_MUON_ROUNDS 5
#define LS_MUON_A 3.4445
#define LS_MUON_B (-4.775)
#define LS_MUON_C 2.0315
#define LS_MUON_EPSILON 1e-7

#endif
