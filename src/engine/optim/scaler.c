#include "engine/optim/scaler.h"

#include <float.h>

#include "engine/options.h"

ls_status ls_scaler_configure(ls_scaler *scaler, const ls_loss_scaler_options *options) {
    *scaler = (ls_scaler){.enabled = options != NULL, .options = LS_LOSS_SCALER_DEFAULTS, .scale = 1};
    if (!options) return LS_OK;

    const ls_loss_scaler_options *read = &scaler->options;
    LS_CHECK(ls_options_read(&scaler->options, options, "ls_loss_scaler_options"));
    scaler->scale = read->initial_scale;

    LS_CHECK(ls_option_check(scaler->scale >= FLT_MIN && scaler->scale <= FLT_MAX, "the initial loss scale",
                             scaler->scale, "finite and above 0 in float32"));
    LS_CHECK(ls_option_check(read->growth_factor > 1, "the loss scale's growth factor", read->growth_factor,
                             "above 1"));
    LS_CHECK(ls_option_check(read->backoff_factor > 0 && read->backoff_factor < 1,
                             "the loss scale's backoff factor", read->backoff_factor, "between 0 and 1"));
    return ls_option_positive("the loss scale's growth interval", (double)read->growth_interval);
}

ls_status ls_scaler_update(ls_scaler *scaler, bool overflowed) {
    if (!scaler->enabled) return LS_OK;
    /* The scale falls at once after an overflow, and grows after a run of good steps. */
    if (!overflowed && ++scaler->good_steps < scaler->options.growth_interval) return LS_OK;

    scaler->good_steps = 0;
    const double next =
        scaler->scale * (overflowed ? scaler->options.backoff_factor : scaler->options.growth_factor);
    if (next < FLT_MIN)
        return ls_fail(LS_ERR_NUMERIC, "the gradients are not finite even at a loss scale of %g",
                       scaler->scale);
    if (next <= FLT_MAX) scaler->scale = next;
    return LS_OK;
}
