/* What a config asks for, typed and checked. docs/config.md lists the keys. */
#ifndef LS_PLAN_PLAN_H
#define LS_PLAN_PLAN_H

#include "data/vetting.h"
#include "fit/terms.h"
#include "lockstep/checkpoint.h"
#include "plan/reader.h"
#include "potential/file/history.h"
#include "potential/networks/table.h"

enum {
    LS_STAGE_COUNT = LS_STAGE_TEST + 1,
    LS_MAX_OPTIMIZERS = 2,            /* Muon and its Adam */
    LS_MAX_PARTS = LS_STAGE_COUNT + 1 /* a split may also set frames aside, for nequip's `predict` */
};

/* A data file, and the sets that are made of it. */
typedef struct {
    ls_node *file;      /* or its folder, if there is a name */
    const char *name;   /* within that folder, or NULL */
    const char *origin; /* with a name: "fetch ORIGIN in FOLDER" says how to get it */
    ls_read_options options;
    size_t slice_start, slice_length; /* a random slice stands for the file, unless the length is 0 */
    uint64_t slice_seed;
    bool is_continued;    /* it is joined to the next source, which has the parts for both */
    const ls_node *split; /* NULL if the whole file is the one part */
    size_t part_count;
    size_t stages[LS_MAX_PARTS]; /* an ls_stage, or LS_STAGE_COUNT for none */
    double shares[LS_MAX_PARTS];
} ls_source;

/* How many sources, from this one on, are joined before they are split. */
static inline size_t ls_source_chain_length(const ls_source *first) {
    size_t length = 1;
    while (first[length - 1].is_continued)
        length++;
    return length;
}

/* What to do about labels that do not fit each other. */
typedef struct {
    bool are_trusted, drops_wild, shifts_files;
} ls_label_plan;

typedef struct {
    const ls_node *monitor;
    ls_early_stopping_options options;
} ls_stopping_plan;

typedef struct {
    const ls_node *scheduler; /* NULL if there is no schedule */
    const ls_node *monitor;   /* NULL unless it is a ReduceLROnPlateau */
    ls_schedule_options options[LS_MAX_OPTIMIZERS];
    ls_interval interval;
    size_t frequency;
} ls_schedule_plan;

typedef struct {
    const ls_node *node;
    ls_logger_kind kind;
    const char *root, *name, *prefix;
    const char *version, *subfolder; /* or NULL */
    bool is_numbered;                /* the version is a number, and not a folder's name */
} ls_logger_plan;

typedef struct {
    const ls_node *node;
    ls_model_checkpoint_options options;
} ls_keeper_plan;

typedef struct {
    bool is_on;
    const ls_node *path; /* ckpt_path, or NULL */
    ls_cadence_options cadence;
    size_t keeper_count;
    ls_keeper_plan *keepers; /* the ModelCheckpoints */
} ls_checkpoint_plan;

typedef enum {
    LS_SHIFTS_AS_CONFIGURED,
    LS_SHIFTS_BY_LEAST_SQUARES,
    LS_SHIFTS_OF_ISOLATED_ATOMS,
    LS_SHIFTS_OF_FREE_ATOMS
} ls_shift_source;

typedef struct {
    ls_node *file;     /* or NULL */
    ls_node *contacts; /* NULL unless close contacts are wanted */
    size_t most_frames;
    size_t batch; /* in a step */
    double weight;
} ls_replay_plan;

/* Values that only a later step can check are kept as their nodes, so that it can name their line. */
typedef struct {
    ls_node *root;
    ls_remark *remarks;

    size_t stage_count;
    ls_stage *stages;
    bool runs[LS_STAGE_COUNT];
    const char *folder;         /* or NULL */
    const ls_node *predictions; /* the stem of the files for the test sets' predictions, or NULL */

    size_t source_count;
    ls_source *sources;
    size_t set_counts[LS_STAGE_COUNT];       /* the training sets are joined into one */
    size_t whole_batches_of[LS_STAGE_COUNT]; /* frames, if a last, short batch is not measured; or 0 */
    ls_label_keys keys;                      /* from --keys: they override those of every source */
    ls_mending mending;                      /* of every source */
    ls_label_plan labels;
    ls_liberties liberties;       /* of every source */
    bool weights_are_undecided;   /* the config does not say whether to use those of the data */
    const char *data_energy_unit; /* or NULL if the data do not tell */
    bool splits_by_hash;          /* and not at random */
    bool data_has_pair_cutoffs;   /* and so they count for the neighbour statistics */
    bool holds_out_fairly;        /* see run/hold_out.h */

    ls_model_spec model;
    uint64_t model_seed;
    const char *parent;         /* the file of the model that it is fine-tuned from, or NULL */
    ls_mark_set parent_frames;  /* those that it has trained on; they live in the pool */
    ls_node *tuned_types;       /* the model is the part of the parent with these types; or NULL */
    const ls_node *tuned_dtype; /* the model has this precision in place of the parent's; or NULL */
    ls_replay_plan replay;
    ls_shift_source shift_source;
    ls_per_type given_atoms;          /* lockstep.e0: none, or for each type its energy or NaN */
    const ls_node *pending_statistic; /* a value of the model that waits for the training data, or NULL */

    ls_terms loss, metrics[LS_STAGE_COUNT]; /* only training may have no metrics */
    size_t optimizer_count;
    ls_optimizer_options optimizers[LS_MAX_OPTIMIZERS];
    const ls_node *muon_groups;      /* with Muon: the section whose class gives it its tensors, */
    const ls_network_row *muon_rule; /* and the network that this class was written for */
    ls_node *frozen;                 /* patterns, or NULL */
    ls_engine_options engine;
    ls_schedule_plan schedule;

    ls_trainer_options training;
    struct {
        bool keeps_to_cpu, expects_gpu;
        size_t devices;          /* on a node */
        uint64_t listed_devices; /* a bit for each number, if they are given as a list */
    } hardware;
    size_t batch_size, configured_ranks; /* nequip's batch is their product */
    bool has_global_batch, progress_bar;
    const ls_node *batch_limits[LS_STAGE_COUNT], *validation_interval; /* counts or shares, or NULL */
    size_t evaluation_batches[LS_STAGE_COUNT]; /* the frames in a validation or test batch */

    size_t logger_count;
    ls_logger_plan *loggers;
    bool logs_rates;
    ls_interval rate_interval;

    size_t stopping_count;
    ls_stopping_plan *stoppings;
    const ls_node *best_monitor; /* or NULL */
    ls_goal best_goal;
    bool pools_validation; /* that monitor is of all validation sets together */
    ls_checkpoint_plan checkpoints;
} ls_plan;

/* Whether some stage of the run reads the sets of this kind. */
bool ls_plan_uses(const ls_plan *plan, ls_stage sets);

/* Marks the labels that the loss or some metric uses. */
void ls_plan_mark_labels(const ls_plan *plan, bool uses[LS_LABEL_COUNT]);

static inline bool ls_plan_saves(const ls_plan *plan) {
    return plan->checkpoints.is_on && plan->runs[LS_STAGE_TRAIN];
}

/* nequip's name for the field of each key, as in key_mapping. */
extern const char *const ls_field_names[LS_KEY_COUNT];

/* "train", "val" and "test". */
extern const char *const ls_stage_names[LS_STAGE_COUNT];
const char *ls_stage_name(ls_stage stage);

/* LS_ERR_INPUT unless a potential can train under the strategy of that name. */
ls_status ls_check_strategy(const char *name);

/* Whether training that ends after so many steps leaves a OneCycleLR well above its last rate. */
bool ls_cuts_cycle_short(const ls_plan *plan, size_t steps);

#endif
