/* A small network as a list of layers: input, linear, batch norm, tanh, linear, and squared error. */
#ifndef MLP_H
#define MLP_H

#include <lockstep/lockstep.h>

enum { MLP_INPUTS = 4, MLP_HIDDEN = 6, MLP_OUTPUTS = 2 };

/* Returns from the calling function at a failure. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const ls_status outcome = (call);                                                                    \
        if (outcome != LS_OK) return outcome;                                                                \
    } while (0)

/* All that training changes. Matrices are [outputs, inputs]. */
typedef struct {
    double first[MLP_HIDDEN * MLP_INPUTS];
    double scale[MLP_HIDDEN], shift[MLP_HIDDEN];
    double last[MLP_OUTPUTS * MLP_HIDDEN], bias[MLP_OUTPUTS];
    double running_mean[MLP_HIDDEN], running_variance[MLP_HIDDEN];
    int64_t batches_tracked;
} mlp_state;

typedef struct {
    const double *inputs;  /* [samples, MLP_INPUTS] */
    const double *targets; /* [samples, MLP_OUTPUTS] */
} mlp_samples;

typedef struct {
    size_t inputs, outputs;
    bool has_bias;
} mlp_linear;

typedef struct {
    mlp_state state;
    mlp_samples training, held_out;
    mlp_linear first, last;
} mlp;

/* Declares the parameters, and adds every layer but the error. The network's dtype must be LS_F64. */
ls_status mlp_add_layers(mlp *model, ls_engine *engine, ls_network *network);

/* Adds the layer whose one output is a sample's mean squared error. */
ls_status mlp_add_error(mlp *model, ls_network *network);

#endif
