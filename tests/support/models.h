/* Potentials for tests. */
#ifndef LS_TESTS_MODELS_H
#define LS_TESTS_MODELS_H

#include "base/isa.h"
#include "base/memory.h"
#include "potential/evaluator.h"
#include "support/check.h"

/* nequip's defaults for the elements in `symbols`, which ends with NULL. For free(). */
ls_model_spec *default_spec(ls_dtype dtype, const char *const *symbols);

/* Models made from now on use this ISA, if the processor has it. */
bool use_isa(ls_isa isa);

/* A prepared model with fresh weights. The radial ones are larger, so that high degrees matter. */
ls_model *drawn_model(const ls_model_spec *spec, uint64_t seed);

/* Sums frames' derived gradients in float64, and pulls them back. */
typedef struct {
    ls_model *model;
    ls_pool pool;
    double **derived;
    double **parameters; /* the result */
} gradient_sum;

gradient_sum gradient_start(ls_model *model);
void gradient_add(gradient_sum *sum, ls_evaluator *evaluator, const ls_loss_slopes *slopes);
void gradient_finish(gradient_sum *sum);

#endif
