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

/* Draws weights that float32 can hold, multiplies those with `part` in their name by `sharpness`, and
 * prepares the model. Both precisions so get the same weights. */
void draw_sharpened(ls_model *model, uint64_t seed, const char *part, double sharpness);

/* Small models of H, C and O that between them use every option. For free(); NULL past the last. */
ls_model_spec *varied_spec(size_t index, ls_dtype dtype);

/* Gives one of those this l_max and four layers, so that most share a device's kernels. LS_MAX_L changes
 * nothing. */
void limit_degrees(ls_model_spec *spec, size_t most_degree);

void for_each_varied_model(ls_dtype dtype, void (*check)(ls_model *model, ls_evaluator *evaluator));

/* A MACE of eight elements, with both kinds of radial network that depend on the types. For free(). */
ls_model_spec *mace_of_many_types(ls_dtype dtype);

/* Draws its weights ever sharper, until the tables of some pairs of H, C and O step aside and others do not.
 */
void sharpen_until_some_pairs_have_no_table(ls_model *model);

enum { CRYSTAL_CAPACITY = 80 };

/* H, C and O on a shaken grid, in a skewed periodic cell. `frame` points into the struct. */
typedef struct {
    ls_frame frame;
    uint8_t atomic_numbers[CRYSTAL_CAPACITY];
    double positions[CRYSTAL_CAPACITY][3];
} crystal;

void make_crystal(crystal *out, size_t nx, size_t ny, size_t nz, uint64_t seed);

/* Gives its atoms `count` of the spec's types in turn, from the type `first` on. */
void deal_types(crystal *target, const ls_model_spec *spec, size_t first, size_t count);

/* Replaces each position and cell vector v by matrix v. */
void deform(crystal *target, double matrix[3][3]);

/* A prediction that outlasts the evaluator's next frame. Unused forces are zero. */
typedef struct {
    double energy, forces[CRYSTAL_CAPACITY][3], stress[3][3];
} kept_prediction;

void predict(ls_evaluator *evaluator, const ls_frame *frame, kept_prediction *kept);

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
