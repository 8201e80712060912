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

static void add_slice(const ls_optimizer *optimizer, const ls_slice *slice, const char *gradient,
                      ls_norm *norm) {
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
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

typedef struct {
    const ls_optimizer *optimizer;
    ls_piece complete;
    void *context;
    atomic_size_t not_finite;
} measuring;

static void lower_to(atomic_size_t *least, size_t value) {
    for (size_t seen = *least; value < seen && !atomic_compare_exchange_weak(least, &seen, value);) {
    }
}

static void measure_slice(void *context, size_t index, size_t worker) {
    measuring *job = context;
    const ls_optimizer *optimizer = job->optimizer;
    const ls_slice *slice = &optimizer->slices[index];
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
    if (!parameter->has_gradient || parameter->frozen || parameter->is_deferred) return;

    if (job->complete) job->complete(job->context, index, worker);
    const char *gradient = ls_slice_within(slice, parameter, parameter->gradient);
    if (optimizer->clipping == LS_CLIP_NORM) {
        add_slice(optimizer, slice, gradient, &optimizer->norms[worker]);
        return;
    }

    /* As on a device, a gradient whose powers overflow is not finite. The squares of float32 cannot. */
    ls_norm own = {.not_finite = SIZE_MAX};
    if (parameter->raw.dtype != LS_F32 || optimizer->clip_order != 2)
        add_slice(optimizer, slice, gradient, &own);
    else if (!parameter->kernels->are_finite(gradient, slice->range.count))
        own.not_finite = slice->parameter;
    lower_to(&job->not_finite, own.not_finite);
}

ls_norm ls_optimizer_measure(ls_optimizer *optimizer, ls_piece complete, void *context) {
    const size_t partial_norms = optimizer->clipping == LS_CLIP_NORM ? optimizer->threads : 0;
    for (size_t w = 0; w < partial_norms; w++)
        optimizer->norms[w] = (ls_norm){.not_finite = SIZE_MAX};

    measuring job = {optimizer, complete, context, SIZE_MAX};
    ls_team_split(optimizer->threads, optimizer->slice_count, measure_slice, &job);

    ls_norm norm = {.not_finite = job.not_finite};
    for (size_t w = 0; w < partial_norms; w++)
        ls_norm_merge(&norm, &optimizer->norms[w]);
    return norm;
}

/* With a norm of any other order, the powers of a finite float32 may overflow. */
bool ls_optimizer_may_defer(const ls_optimizer *optimizer, size_t parameter) {
    return optimizer->clipping != LS_CLIP_NORM && optimizer->clip_order == 2 &&
           !ls_optimizer_needs_whole(optimizer, parameter);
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
