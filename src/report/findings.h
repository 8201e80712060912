/* All that a page shows of one run. Its size is bounded however large the run is. It points into nothing
 * else, so a run's model and data can be released before the next run's are read. Texts are not yet
 * escaped. */
#ifndef LS_REPORT_FINDINGS_H
#define LS_REPORT_FINDINGS_H

#include <time.h>

#include "physics/result.h"
#include "plan/plan.h"

enum {
    LS_MOST_NOTES = 12,
    LS_MOST_SETS_OF_A_STAGE = 5,
    LS_MOST_CONFIG_TYPES = 40,
    LS_MOST_WORST = 8,
    LS_MOST_CURVES = 96,
    LS_CURVE_POINTS = 400,
    LS_MOST_DIMERS = 24,
    LS_DIMER_POINTS = 64,
    LS_DISTANCE_BINS = 64,
    LS_MOST_SETTINGS = 1000,
};

/* Statistics of prediction - label, over the entries that have a label. Those are energies per atom, force
 * components, or the nine components of the stress. `spread` is the labels' standard deviation. What is
 * not known is NaN. */
typedef struct {
    double mae, rmse, largest, spread;
} ls_errors;

/* A scatter plot is kept as the cells of a grid that have points in them, so no lone point is ever
 * dropped. */
enum { LS_CLOUD_COLUMNS = 256, LS_PARITY_ROWS = 256, LS_RESIDUAL_ROWS = 80 };
enum { LS_DENSITIES = 4, LS_BEYOND_AXES = LS_DENSITIES };

typedef struct {
    uint8_t column, row; /* from the lower left */
    uint8_t density;     /* or LS_BEYOND_AXES, for points that were moved to the edge */
} ls_cloud_dot;

typedef struct {
    double low, high;
} ls_bounds;

typedef struct {
    ls_bounds x, y;
    size_t points, beyond, dot_count;
    ls_cloud_dot *dots;
} ls_cloud;

/* The errors that a committee has made, and those that it expected: the length of each atom's force error,
 * the largest of those in each frame, or each frame's error in the energy per atom. */
typedef enum { LS_OF_ATOMS, LS_OF_WORST_ATOMS, LS_OF_ENERGIES, LS_EXPECTATION_KINDS } ls_expectation_kind;
enum { LS_EXPECTATION_BINS = 10 };

typedef struct {
    ls_cloud cloud;        /* of their logarithms to base 10 */
    double expected, made; /* their means, or of energies their RMS */
    double correlation;    /* Spearman's */
    size_t bin_count;
    struct {
        double expected, made;
    } bins[LS_EXPECTATION_BINS]; /* the same of equal parts, by rising expectation */
} ls_expectation;

/* The atoms of a species, or the frames of a config_type. */
typedef struct {
    const char *name;
    size_t count;
    ls_errors errors[LS_LABEL_COUNT];
} ls_category;

typedef struct {
    const char *path, *config_type;
    size_t number, line, atoms; /* as in ls_sample */
    double error;               /* an energy's own, with its sign; or else the RMSE of the frame's entries */
    size_t worst_atom;          /* by force, from 0 */
    int worst_element;
} ls_bad_frame;

typedef struct {
    ls_stage stage;
    size_t index;
    const char *path; /* NULL if the frames could not be read */
    size_t frames;
    size_t measured; /* the frames that all below comes from; 0 if there are only logged errors */
    size_t repeated; /* those of all `frames` that the model has trained on */
    bool is_logged;  /* `errors`, but for their spreads, are the run's own over all frames */
    ls_errors errors[LS_LABEL_COUNT];
    ls_cloud parity[LS_LABEL_COUNT], residuals[LS_LABEL_COUNT];
    ls_expectation expectations[LS_EXPECTATION_KINDS];
    size_t species_count, config_type_count;
    size_t other_config_types; /* config_types that share the last row */
    ls_category species[LS_MAX_TYPES], config_types[LS_MOST_CONFIG_TYPES + 1];
    size_t worst_counts[LS_LABEL_COUNT];
    ls_bad_frame worst[LS_LABEL_COUNT][LS_MOST_WORST];
} ls_set_findings;

/* Consecutive values of a column of metrics.csv. */
typedef struct {
    size_t count;
    double step, mean, low, high;
} ls_curve_point;

typedef struct {
    const char *name;
    size_t point_count, values_per_point, not_finite;
    double last;
    ls_curve_point points[LS_CURVE_POINTS];
} ls_curve;

/* Two atoms alone, and how often the training frames have such a pair at each distance. */
typedef struct {
    const char *name;
    size_t types[2];
    double cutoff;
    double distances[LS_DIMER_POINTS], energies[LS_DIMER_POINTS]; /* 0 is the energy of the two apart */
    size_t pairs, histogram[LS_DISTANCE_BINS];                    /* from 0 to the cutoff */
    ls_bounds covered;
} ls_dimer;

enum { LS_COMPUTE, LS_SYNC, LS_OPTIMIZER, LS_WAITING, LS_STEP_PARTS };

typedef struct {
    double seconds[LS_STEP_PARTS], peak_megabytes;
} ls_rank_times;

typedef struct {
    const char *key, *value;
} ls_setting;

typedef enum { LS_RUN_UNFINISHED, LS_RUN_INTERRUPTED, LS_RUN_FAILED, LS_RUN_FINISHED } ls_run_state;

/* A zeroed one is empty. A text that is not known is NULL. */
typedef struct {
    ls_pool pool;
    const char *folder;
    ls_run_state state;
    size_t note_count;
    const char *notes[LS_MOST_NOTES]; /* what is missing or wrong, and why */

    const char *stop_reason, *strategy, *isa, *version;
    size_t steps, epochs, skipped_steps, batch, nodes, threads;
    bool has_best;
    size_t best_epoch, best_step;
    double seconds, frames_per_second;
    time_t logged_at;
    size_t rank_count;
    ls_rank_times *ranks;

    const char *model, *weights; /* in words: what it is, and which of its weights were measured */
    size_t parameters;
    const char *energy_unit;
    bool has_shifts;
    bool has_parent;
    /* If `has_parent` is set, the MAE and RMSE of the model that it was fine-tuned from, on each whole
     * set. */
    ls_errors parent_errors[LS_STAGE_COUNT][LS_MOST_SETS_OF_A_STAGE][LS_LABEL_COUNT];
    bool logs_other_units; /* some metric is multiplied by a factor of the user's */

    size_t set_count;
    ls_set_findings *sets; /* test, validation, training: the first is the best judge of the model */
    size_t curve_count;
    ls_curve *curves;
    size_t dimer_count, pair_count;
    ls_dimer *dimers;
    size_t surveyed_frames, training_frames; /* for the dimers' distances */

    ls_physics *physics; /* of the run's quick check, or NULL */

    const char *config_text;
    size_t setting_count;
    ls_setting *settings;
} ls_findings;

/* Adds a sentence, unless there are too many already. */
void ls_findings_note(ls_findings *findings, const char *format, ...) LS_PRINTF(2);

/* These two give NULL if there is none. */
const ls_curve *ls_findings_curve(const ls_findings *findings, const char *name);
const char *ls_findings_setting(const ls_findings *findings, const char *key);

/* A copy of the path in `pool`, absolute if the file is there. NULL if there is no memory. */
const char *ls_absolute_path(ls_pool *pool, const char *path);

/* "per_atom_energy", "forces" or "stress", as in the names of metrics. */
const char *ls_metric_stem(ls_label label);

typedef struct {
    char text[96];
} ls_metric_name;

/* Such as "test0_epoch/forces_mae", where the measure is "mae". */
ls_metric_name ls_error_name(ls_stage stage, size_t set, ls_label label, const char *measure);

#endif
