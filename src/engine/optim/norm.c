/* The gradient's norm. Blocks of LS_SHARD_GRAIN elements are summed in one order, and their sums exactly. */
#include <math.h>

#include "base/dtype.h"
#include "base/elementary.h"
#include "base/team.h"
#include "engine/optim/optimizer.h"

void ls_norm_merge(ls_norm *norm, const ls_norm *other) {
    ls_accumulator_merge(&norm->powers, &other->powers, 1);
    norm->largest = fmax(norm->largest, other->largest);
    norm->not_finite = ls_min_size(norm->not_finite, other->not_finite);
}

/* The sum of |value|^order, or the largest |value| if the order is infinite. */
static double measure_block(const ls_parameter *parameter, const void *values, size_t count, double order) {
    double total = parameter->kernels->sum_squares(values, count);
    if (order == 2 || !isfinite(total)) return total;
    total = 0;
    for (size_t i = 0; i < count; i++) {
        const double size = fabs(ls_real_get(parameter->raw.dtype, values, i));
        total = isinf(order) ? fmax(total, size) : total + ls_pow(size, order);
    }
    return total;
}

static void measure_slice(void *context, size_t index, size_t worker) {
    const ls_optimizer *optimizer = context;
    const ls_slice *slice = &optimizer->slices[index];
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
    if (!parameter->has_gradient || parameter->frozen) return;

    ls_norm *norm = &optimizer->norms[worker];
    const char *gradient = ls_slice_within(slice, parameter, parameter->gradient);
    const size_t element_size = ls_dtype_size(parameter->raw.dtype);
    for (size_t at = 0; at < slice->range.count; at += LS_SHARD_GRAIN) {
        const size_t count = ls_min_size(LS_SHARD_GRAIN, slice->range.count - at);
        const double part =
            measure_block(parameter, gradient + at * element_size, count, optimizer->clip_order);
        if (!isfinite(part))
            norm->not_finite = ls_min_size(norm->not_finite, slice->parameter);
        else if (isinf(optimizer->clip_order))
            norm->largest = fmax(norm->largest, part);
        else
            ls_accumulator_add(&norm->powers, part);
    }
}

ls_norm ls_optimizer_measure(ls_optimizer *optimizer) {
    ls_norm norm = {.not_finite = SIZE_MAX};
    for (size_t w = 0; w < optimizer->threads; w++)
        optimizer->norms[w] = norm;
    ls_team_split(optimizer->threads, optimizer->slice_count, measure_slice, optimizer);
    for (size_t w = 0; w < optimizer->threads; w++)
        ls_norm_merge(&norm, &optimizer->norms[w]);
    return norm;
}

ls_status ls_optimizer_check_norm(const ls_optimizer *optimizer, const ls_norm *norm) {
    if (norm->not_finite == SIZE_MAX) return LS_OK;
    return ls_fail(LS_ERR_NUMERIC, "the summed gradient of %s is not finite",
                   optimizer->parameters[norm->not_finite].raw.name);
}

double ls_optimizer_norm_value(const ls_optimizer *optimizer, const ls_norm *norm) {
    if (isinf(optimizer->clip_order)) return norm->largest;
    const double powers = ls_accumulator_value(&norm->powers);
    return optimizer->clip_order == 2 ? sqrt(powers) : ls_pow(powers, 1 / optimizer->clip_order);
}
