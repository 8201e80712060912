#include "mlp.h"

#include <string.h>

static const mlp_samples *samples_of(const mlp *model, const ls_pass *pass) {
    return pass->unit->stage == LS_STAGE_TRAIN ? &model->training : &model->held_out;
}

static ls_status input_forward(void *context, const ls_pass *pass) {
    const double *inputs = samples_of(context, pass)->inputs;
    double *x = pass->output;
    for (size_t s = 0; s < pass->unit->sample_count; s++)
        memcpy(x + s * MLP_INPUTS, inputs + pass->unit->samples[s] * MLP_INPUTS, MLP_INPUTS * sizeof *x);
    return LS_OK;
}

/* y = W x + b */
static ls_status linear_forward(void *context, const ls_pass *pass) {
    const mlp_linear *shape = context;
    const double *weight = pass->weights[0], *bias = shape->has_bias ? pass->weights[1] : NULL;
    const double *x = pass->input;
    double *y = pass->output;
    for (size_t s = 0; s < pass->unit->sample_count; s++, x += shape->inputs, y += shape->outputs)
        for (size_t o = 0; o < shape->outputs; o++) {
            y[o] = bias ? bias[o] : 0;
            for (size_t i = 0; i < shape->inputs; i++)
                y[o] += weight[o * shape->inputs + i] * x[i];
        }
    return LS_OK;
}

static ls_status linear_backward(void *context, const ls_pass *pass) {
    const mlp_linear *shape = context;
    const double *weight = pass->weights[0], *x = pass->input, *dy = pass->output_gradient;
    double *dweight = pass->gradients[0], *dbias = shape->has_bias ? pass->gradients[1] : NULL;
    double *dx = pass->input_gradient;

    if (dx) memset(dx, 0, pass->unit->sample_count * shape->inputs * sizeof *dx);
    for (size_t s = 0; s < pass->unit->sample_count; s++, x += shape->inputs, dy += shape->outputs)
        for (size_t o = 0; o < shape->outputs; o++) {
            if (dbias) dbias[o] += dy[o];
            for (size_t i = 0; i < shape->inputs; i++) {
                dweight[o * shape->inputs + i] += dy[o] * x[i];
                if (dx) dx[s * shape->inputs + i] += dy[o] * weight[o * shape->inputs + i];
            }
        }
    return LS_OK;
}

/* Lambert's continued fraction. The C library's tanh would give other bits on another machine. */
static double portable_tanh(double x) {
    if (x * x > 400) return x > 0 ? 1 : -1;
    double below = 81;
    for (int odd = 79; odd > 0; odd -= 2)
        below = odd + x * x / below;
    return x / below;
}

static ls_status tanh_forward(void *context, const ls_pass *pass) {
    (void)context;
    const double *x = pass->input;
    double *y = pass->output;
    for (size_t i = 0; i < pass->unit->sample_count * MLP_HIDDEN; i++)
        y[i] = portable_tanh(x[i]);
    return LS_OK;
}

static ls_status tanh_backward(void *context, const ls_pass *pass) {
    (void)context;
    const double *y = pass->output, *dy = pass->output_gradient;
    double *dx = pass->input_gradient;
    for (size_t i = 0; i < pass->unit->sample_count * MLP_HIDDEN; i++)
        dx[i] = dy[i] * (1 - y[i] * y[i]);
    return LS_OK;
}

/* It saves the errors for backward. */
static ls_status error_forward(void *context, const ls_pass *pass) {
    const double *targets = samples_of(context, pass)->targets, *y = pass->input;
    double *loss = pass->output, *error = pass->saved;
    for (size_t s = 0; s < pass->unit->sample_count; s++, y += MLP_OUTPUTS, error += MLP_OUTPUTS) {
        loss[s] = 0;
        for (size_t o = 0; o < MLP_OUTPUTS; o++) {
            error[o] = y[o] - targets[pass->unit->samples[s] * MLP_OUTPUTS + o];
            loss[s] += error[o] * error[o] / MLP_OUTPUTS;
        }
    }
    return LS_OK;
}

static ls_status error_backward(void *context, const ls_pass *pass) {
    (void)context;
    const double *error = pass->saved, *dloss = pass->output_gradient;
    double *dy = pass->input_gradient;
    for (size_t i = 0; i < pass->unit->sample_count * MLP_OUTPUTS; i++)
        dy[i] = dloss[i / MLP_OUTPUTS] * 2 * error[i] / MLP_OUTPUTS;
    return LS_OK;
}

static ls_status add_layer(ls_network *network, const char *name, size_t width, ls_layer_options layer) {
    layer.size = sizeof layer;
    layer.name = name;
    layer.width = width;
    return ls_network_add_layer(network, &layer);
}

static ls_status add_linear(ls_network *network, const char *name, mlp_linear *shape, const size_t *tensors) {
    return add_layer(network, name, shape->outputs,
                     (ls_layer_options){.parameters = tensors,
                                        .parameter_count = shape->has_bias ? 2 : 1,
                                        .context = shape,
                                        .forward = linear_forward,
                                        .backward = linear_backward});
}

static ls_status add_norm(ls_network *network, mlp_state *state, const size_t *tensors) {
    ls_batch_norm_options norm = LS_BATCH_NORM_DEFAULTS;
    norm.name = "norm";
    norm.channels = MLP_HIDDEN;
    norm.parameters = tensors;
    norm.running_mean = state->running_mean;
    norm.running_variance = state->running_variance;
    norm.batches_tracked = &state->batches_tracked;
    return ls_network_add_batch_norm(network, &norm);
}

ls_status mlp_add_layers(mlp *model, ls_engine *engine, ls_network *network) {
    enum { FIRST, SCALE, SHIFT, LAST, BIAS, PARAMETERS };
    const struct {
        const char *name;
        size_t axes, shape[2];
        double *values;
    } parameters[PARAMETERS] = {
        [FIRST] = {"first.weight", 2, {MLP_HIDDEN, MLP_INPUTS}, model->state.first},
        [SCALE] = {"norm.weight", 1, {MLP_HIDDEN}, model->state.scale},
        [SHIFT] = {"norm.bias", 1, {MLP_HIDDEN}, model->state.shift},
        [LAST] = {"last.weight", 2, {MLP_OUTPUTS, MLP_HIDDEN}, model->state.last},
        [BIAS] = {"last.bias", 1, {MLP_OUTPUTS}, model->state.bias},
    };
    size_t tensors[PARAMETERS];
    for (int p = 0; p < PARAMETERS; p++)
        TRY(ls_engine_declare_parameter(engine, parameters[p].name, LS_F64, parameters[p].axes,
                                        parameters[p].shape, parameters[p].values, &tensors[p]));

    model->first = (mlp_linear){MLP_INPUTS, MLP_HIDDEN, false};
    model->last = (mlp_linear){MLP_HIDDEN, MLP_OUTPUTS, true};
    TRY(add_layer(network, "input", MLP_INPUTS,
                  (ls_layer_options){.context = model, .forward = input_forward}));
    TRY(add_linear(network, "first", &model->first, &tensors[FIRST]));
    TRY(add_norm(network, &model->state, &tensors[SCALE]));
    TRY(add_layer(network, "tanh", MLP_HIDDEN,
                  (ls_layer_options){.forward = tanh_forward, .backward = tanh_backward}));
    return add_linear(network, "last", &model->last, &tensors[LAST]);
}

ls_status mlp_add_error(mlp *model, ls_network *network) {
    return add_layer(network, "error", 1,
                     (ls_layer_options){.saved_bytes = MLP_OUTPUTS * sizeof(double),
                                        .context = model,
                                        .forward = error_forward,
                                        .backward = error_backward});
}
