/* x, y, dx, dy: [samples, channels, spread]. All arithmetic is in double. */
#include "engine/layers/batch_norm.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "engine/sum/accumulator.h"

enum { WEIGHT, BIAS };

static size_t running_bytes(const ls_batch_norm *norm) {
    return norm->options.channels * ls_dtype_size(norm->dtype);
}

ls_status ls_batch_norm_allocate(ls_batch_norm *norm, const ls_cut *cut, ls_pool *pool) {
    norm->cut = cut;
    norm->group_samples = norm->coupled ? cut->group_samples : cut->unit_samples;
    const size_t groups = ls_divide_up(cut->count, norm->group_samples);

    LS_CHECK(LS_POOL_ALLOC(pool, norm->best_mean, running_bytes(norm)));
    LS_CHECK(LS_POOL_ALLOC(pool, norm->best_variance, running_bytes(norm)));
    return LS_POOL_ALLOC(pool, norm->groups, groups * norm->options.channels);
}

size_t ls_batch_norm_row_bytes(const ls_batch_norm *norm) {
    return ls_divide_up(norm->cut->count, norm->cut->unit_samples) * 2 * norm->options.channels *
           sizeof(double);
}

/* The values of one channel in the piece of `size` samples that starts at `first`. */
static double values_in(const ls_batch_norm *norm, size_t first, size_t size) {
    return (double)(ls_cut_piece(norm->cut, first, size) * norm->spread);
}

ls_status ls_batch_norm_check_batch(const ls_batch_norm *norm) {
    const size_t last = (norm->cut->count - 1) / norm->group_samples * norm->group_samples;
    if (values_in(norm, last, norm->group_samples) > 1) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "batch norm %s needs more than one value a channel, but a batch of %zu samples has a %s of "
        "one; %s",
        norm->options.name, norm->cut->count, norm->coupled ? "group" : "unit",
        norm->coupled ? "change the batch size or group_units, or set drop_last"
                      : "change unit_samples, or set sync_batch_norm");
}

static void set_moments(const ls_batch_norm *norm, ls_channel *channel, double mean, double variance) {
    *channel = (ls_channel){.mean = mean, .variance = variance};
    channel->scale = 1 / sqrt(variance + norm->options.epsilon);
}

void ls_batch_norm_use_running(const ls_batch_norm *norm) {
    for (size_t c = 0; c < norm->options.channels; c++)
        set_moments(norm, &norm->groups[c], ls_real_get(norm->dtype, norm->options.running_mean, c),
                    ls_real_get(norm->dtype, norm->options.running_variance, c));
}

static double *row_at(const ls_batch_norm *norm, size_t place) {
    return norm->rows + place / norm->cut->unit_samples * 2 * norm->options.channels;
}

static double *cleared_row(const ls_batch_norm *norm, const ls_unit *unit) {
    double *row = row_at(norm, ls_cut_place(norm->cut, unit));
    return memset(row, 0, 2 * norm->options.channels * sizeof *row);
}

static size_t group_of(const ls_batch_norm *norm, const ls_unit *unit) {
    return unit->stage == LS_STAGE_TRAIN ? ls_cut_place(norm->cut, unit) / norm->group_samples : 0;
}

static const ls_channel *channels_of(const ls_batch_norm *norm, const ls_unit *unit) {
    return norm->groups + group_of(norm, unit) * norm->options.channels;
}

/* Runs the statement for each element `i` of the unit, whose channel is `c`. */
#define FOR_ELEMENTS(norm, unit, c, i)                                                                       \
    for (size_t sample = 0, i = 0; sample < (unit)->sample_count; sample++)                                  \
        for (size_t c = 0; (c) < (norm)->options.channels; (c)++)                                            \
            for (size_t end = (i) + (norm)->spread; (i) < end; (i)++)

/* Fills the unit's row with its means, and its sums of squares about them. It takes two passes, so that a
 * large offset costs no digits. */
ls_status ls_batch_norm_measure(void *context, const ls_pass *pass) {
    const ls_batch_norm *norm = context;
    const size_t channels = norm->options.channels;
    double *means = cleared_row(norm, pass->unit), *squares = means + channels;
    FOR_ELEMENTS(norm, pass->unit, c, i) {
        means[c] += ls_real_get(norm->dtype, pass->input, i);
    }

    for (size_t c = 0; c < channels; c++)
        means[c] /= (double)(pass->unit->sample_count * norm->spread);

    FOR_ELEMENTS(norm, pass->unit, c, i) {
        const double deviation = ls_real_get(norm->dtype, pass->input, i) - means[c];
        squares[c] += deviation * deviation;
    }

    for (size_t c = 0; c < channels; c++)
        if (!isfinite(squares[c]))
            return ls_fail(LS_ERR_NUMERIC, "channel %zu of its input is not finite", c);
    return LS_OK;
}

/* An exact sum that becomes NaN at a term that is not finite, so that an overflow reaches the gradients. */
typedef struct {
    ls_accumulator finite;
    bool spoilt;
} total;

static void add(total *sum, double term) {
    if (isfinite(term))
        ls_accumulator_add(&sum->finite, term);
    else
        sum->spoilt = true;
}

static double group_mean(const ls_batch_norm *norm, size_t group, const total *sum) {
    if (sum->spoilt) return NAN;
    return ls_accumulator_value(&sum->finite) /
           values_in(norm, group * norm->group_samples, norm->group_samples);
}

/* n variance = the sum over units u of squares_u + n_u (mean_u - mean)^2 */
void ls_batch_norm_pool_moments(const ls_batch_norm *norm, size_t group, size_t channel) {
    const size_t channels = norm->options.channels, unit_samples = norm->cut->unit_samples;
    const size_t first = group * norm->group_samples,
                 end = first + ls_cut_piece(norm->cut, first, norm->group_samples);

    total values = {0}, squares = {0};
    for (size_t place = first; place < end; place += unit_samples)
        add(&values, values_in(norm, place, unit_samples) * row_at(norm, place)[channel]);
    const double mean = group_mean(norm, group, &values);

    for (size_t place = first; place < end; place += unit_samples) {
        const double *row = row_at(norm, place), offset = row[channel] - mean;
        add(&squares, row[channels + channel] + values_in(norm, place, unit_samples) * offset * offset);
    }
    set_moments(norm, &norm->groups[group * channels + channel], mean, group_mean(norm, group, &squares));
}

void ls_batch_norm_pool_slopes(const ls_batch_norm *norm, size_t group, size_t channel) {
    const size_t channels = norm->options.channels, unit_samples = norm->cut->unit_samples;
    const size_t first = group * norm->group_samples,
                 end = first + ls_cut_piece(norm->cut, first, norm->group_samples);
    total sums = {0}, products = {0};
    for (size_t place = first; place < end; place += unit_samples) {
        add(&sums, row_at(norm, place)[channel]);
        add(&products, row_at(norm, place)[channels + channel]);
    }

    ls_channel *pooled = &norm->groups[group * channels + channel];
    pooled->shift = group_mean(norm, group, &sums);
    pooled->slope = group_mean(norm, group, &products) * pooled->scale * pooled->scale;
}

static double parameter(const ls_batch_norm *norm, const ls_pass *pass, int which, size_t channel) {
    if (!norm->affine) return which == WEIGHT ? 1 : 0;
    return ls_real_get(norm->dtype, pass->weights[which], channel);
}

/* y = (x - mean) scale weight + bias */
ls_status ls_batch_norm_forward(void *context, const ls_pass *pass) {
    const ls_batch_norm *norm = context;
    if (pass->unit->stage == LS_STAGE_TRAIN && !norm->coupled) {
        LS_CHECK(ls_batch_norm_measure(context, pass));
        for (size_t c = 0; c < norm->options.channels; c++)
            ls_batch_norm_pool_moments(norm, group_of(norm, pass->unit), c);
    }

    const ls_channel *pooled = channels_of(norm, pass->unit);
    FOR_ELEMENTS(norm, pass->unit, c, i) {
        const double normal = (ls_real_get(norm->dtype, pass->input, i) - pooled[c].mean) * pooled[c].scale;
        ls_real_set(norm->dtype, pass->output, i,
                    normal * parameter(norm, pass, WEIGHT, c) + parameter(norm, pass, BIAS, c));
    }
    return LS_OK;
}

/* Fills the unit's row with its sums of dy and of dy (x - mean), which also give its gradients of bias and
 * weight. */
ls_status ls_batch_norm_backward(void *context, const ls_pass *pass) {
    const ls_batch_norm *norm = context;
    const size_t channels = norm->options.channels;
    const ls_channel *pooled = channels_of(norm, pass->unit);
    double *sums = cleared_row(norm, pass->unit), *products = sums + channels;
    FOR_ELEMENTS(norm, pass->unit, c, i) {
        const double dy = ls_real_get(norm->dtype, pass->output_gradient, i);
        sums[c] += dy;
        products[c] += dy * (ls_real_get(norm->dtype, pass->input, i) - pooled[c].mean);
    }

    for (size_t c = 0; norm->affine && c < channels; c++) {
        ls_real_set(norm->dtype, pass->gradients[WEIGHT], c, products[c] * pooled[c].scale);
        ls_real_set(norm->dtype, pass->gradients[BIAS], c, sums[c]);
    }

    if (norm->coupled || !pass->input_gradient) return LS_OK;
    for (size_t c = 0; c < channels; c++)
        ls_batch_norm_pool_slopes(norm, group_of(norm, pass->unit), c);
    return ls_batch_norm_pass_back(context, pass);
}

/* dx = (dy - shift - (x - mean) slope) scale weight */
ls_status ls_batch_norm_pass_back(void *context, const ls_pass *pass) {
    const ls_batch_norm *norm = context;
    const ls_channel *pooled = channels_of(norm, pass->unit);
    FOR_ELEMENTS(norm, pass->unit, c, i) {
        const double deviation = ls_real_get(norm->dtype, pass->input, i) - pooled[c].mean;
        const double centred = ls_real_get(norm->dtype, pass->output_gradient, i) - pooled[c].shift -
                               deviation * pooled[c].slope;
        ls_real_set(norm->dtype, pass->input_gradient, i,
                    centred * pooled[c].scale * parameter(norm, pass, WEIGHT, c));
    }
    return LS_OK;
}

void ls_batch_norm_first_moments(const ls_batch_norm *norm, double *moments) {
    const double n = values_in(norm, 0, norm->group_samples);
    for (size_t c = 0; c < norm->options.channels; c++) {
        moments[c] = norm->groups[c].mean;
        moments[norm->options.channels + c] = norm->groups[c].variance * n / (n - 1);
    }
}

void ls_batch_norm_track(const ls_batch_norm *norm, const double *moments) {
    const ls_batch_norm_options *options = &norm->options;
    ++*options->batches_tracked;
    const double rate = options->cumulative ? 1 / (double)*options->batches_tracked : options->momentum;

    void *const running[] = {options->running_mean, options->running_variance};
    for (size_t k = 0; k < LS_COUNT(running); k++)
        for (size_t c = 0; c < options->channels; c++)
            ls_real_set(norm->dtype, running[k], c,
                        (1 - rate) * ls_real_get(norm->dtype, running[k], c) +
                            rate * moments[k * options->channels + c]);
}

void ls_batch_norm_keep_best(ls_batch_norm *norm) {
    memcpy(norm->best_mean, norm->options.running_mean, running_bytes(norm));
    memcpy(norm->best_variance, norm->options.running_variance, running_bytes(norm));
    norm->best_batches = *norm->options.batches_tracked;
}

static void swap(void *first, void *second, size_t size) {
    for (char *a = first, *b = second; size-- > 0; a++, b++) {
        const char kept = *a;
        *a = *b;
        *b = kept;
    }
}

void ls_batch_norm_swap_best(ls_batch_norm *norm) {
    swap(norm->options.running_mean, norm->best_mean, running_bytes(norm));
    swap(norm->options.running_variance, norm->best_variance, running_bytes(norm));
    swap(norm->options.batches_tracked, &norm->best_batches, sizeof norm->best_batches);
}
