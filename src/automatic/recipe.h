/* The choices that make a config for some data. docs/first-model.md gives their reasons. */
#ifndef LS_AUTOMATIC_RECIPE_H
#define LS_AUTOMATIC_RECIPE_H

#include "automatic/profile.h"
#include "automatic/words.h"
#include "potential/model.h"

typedef struct {
    size_t layers, l_max, scalars, features; /* the last is for each l above 0; MACE has one count for all */
} ls_shape;

/* What --time was turned into. It comes from the clock, so a later launch of the run must recall it. */
typedef struct {
    double seconds; /* that were asked for, or 0 */
    double limit;   /* the seconds of training after which it is cut off */
    size_t steps;   /* that were planned, or 0 if the user gave the length */
} ls_timing;

typedef struct {
    const ls_data_profile *data;
    ls_read_options reading;
    const char *energy_unit;        /* or NULL for the default */
    const double *atom_energies;    /* of --e0, by element, or NaN */
    const char *parent_path;        /* of the model to go on training, or NULL */
    const ls_model_spec *parent;    /* which then decides the cutoff and the shape */
    const char *head, *replay_path; /* or NULL */
    bool has_foreign_parent;        /* its line began in SevenNet or MACE */
    double parent_weight_rms;       /* of the tensors that Muon trains */
    bool is_replayed[LS_ELEMENT_COUNT];
    ls_architecture network; /* of a new model */
    ls_model_size size;
    ls_shape shape;
    double cutoff, neighbours; /* the second is the mean number within the first, or 0 if that is not known */
    bool has_repulsion;
    double electronvolt;      /* in the unit of the labels, or 0 if that is not known */
    double force_scale;       /* the size of a typical force, which makes the loss the same in any unit */
    size_t batch_size, batch; /* as it is written, and as overrides make it */

    ls_timing timing;
    size_t steps;
} ls_recipe;

/* Fills in what follows from the data, the size and the parent. A `cutoff` of 0 is chosen too. */
ls_status ls_choose_recipe(ls_recipe *recipe, double cutoff);

/* Lists the names of the types that train, and returns their count. With a parent, they are those of its
 * types that the data or the replay have, and then the data's other elements. */
size_t ls_recipe_types(const ls_recipe *recipe, const char *names[LS_MAX_TYPES + LS_ELEMENT_COUNT]);

bool ls_wants_repulsion(const ls_data_profile *data);

/* The least energy scale that a new model gets, however small the forces of its data are. It may be 0. */
double ls_least_scale(const ls_recipe *recipe);

/* The length of a run with no time limit. */
size_t ls_usual_steps(const ls_recipe *recipe);

/* The parent knows so many elements that it must have seen far more than one user's data. */
bool ls_has_foundation(const ls_recipe *recipe);

/* The data are so few that such a parent would learn their noise. Its radial MLPs then stay as they are, and
 * the rates stay high, so that the saved average is one over many different fits. That makes the parent
 * forget more, so it is not done with a replay. */
bool ls_averages_fits(const ls_recipe *recipe);

double ls_muon_weight_rms(const ls_model *model);

typedef struct {
    double muon_rate, adam_rate; /* the highest */
    double momentum;             /* Muon's */
} ls_rates;

ls_rates ls_choose_rates(const ls_recipe *recipe);

/* The frames that a validation, or the test, measures. */
size_t ls_measured_frames(const ls_recipe *recipe, ls_stage stage);
size_t ls_most_measured_frames(const ls_recipe *recipe, ls_stage stage); /* of one file */

size_t ls_steps_between_validations(const ls_recipe *recipe);

/* The time to evaluate a frame, and to validate throughout a run, as parts of the time to train. */
#define LS_EVALUATION_COST 0.4
#define LS_VALIDATION_COST 0.02

#endif
