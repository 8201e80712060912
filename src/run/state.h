/* All that a run holds. run.h fills it in, with the help of the modules beside it. */
#ifndef LS_RUN_STATE_H
#define LS_RUN_STATE_H

#include "base/isa.h"
#include "config/config.h"
#include "fit/errors.h"
#include "fit/fit.h"
#include "physics/result.h"
#include "run/devices.h"
#include "run/divergence.h"
#include "run/folder/outputs.h"
#include "run/folder/record.h"
#include "run/open_model.h"
#include "run/sets.h"

typedef struct {
    ls_config_request config;
    const char *folder, *init_path, *head, *strategy, *device, *keys; /* each may be NULL */
    /* A config that was chosen from the data, or NULL. It stands for the file, and config.yaml keeps its
     * comments. */
    const char *commented_config;
    double time_limit; /* seconds of training, or 0; it acts as max_time, but is not in config.yaml */
    time_t start;      /* for ${now:...} */
    bool fresh;
    bool trusts_labels; /* whatever the config says */
    bool is_dry;        /* the folder is not touched, and the run cannot be executed */
    bool joined_job;    /* the ranks are a cluster launcher's, whose number would have set nequip's batch */
    void (*note_claim)(void); /* or NULL; the first rank calls it once the folder is this run's */
    void *observer_context;
    ls_status (*observe)(void *context, ls_event event, const ls_progress *progress);
} ls_run_request;

/* What earlier launches left. A zeroed one is a new run. */
typedef struct {
    bool is_over;              /* nothing is left to do, and the run must not be executed */
    ls_checkpoint *checkpoint; /* to go on from, or NULL */
    bool is_own;               /* it is from the run's folder, and not from ckpt_path */
    /* On the first rank, if the run was refused for differing from the earlier one: */
    const char *weights; /* the file with that one's weights */
    const char *misfit;  /* why --init would refuse it, or NULL */
} ls_resumption;

typedef enum {
    LS_SHIFT_OF_MODEL, /* the config's, or that of the model to start from */
    LS_SHIFT_GIVEN,
    LS_SHIFT_OF_DATA,
    LS_SHIFT_ESTIMATED,
    LS_SHIFT_FITTED,
    LS_SHIFT_REFITTED,
    LS_SHIFT_ORIGIN_COUNT
} ls_shift_origin;

/* How many frames of a validation or test set are not new to the model. */
typedef struct {
    size_t trained;   /* it has trained on them, in this run or in an earlier one */
    size_t inherited; /* those of an earlier one */
    size_t validated; /* of a test set: they have helped to choose the best weights */
} ls_overlap;

/* The frames of lockstep.replay and lockstep.close_contacts. A zeroed one has none. */
typedef struct {
    ls_dataset *file, *clusters;
    ls_fit_set set, contacts;          /* those that were chosen of the file, and all of the clusters */
    ls_dataset *joined;                /* NULL if both are empty */
    ls_fit_set training;               /* the run's training frames, and then those two sets */
    bool has_type_alone[LS_MAX_TYPES]; /* only these frames have the type, and none of the run's sets */
} ls_replay;

typedef struct {
    ls_world *world;
    ls_run_request request;
    ls_isa isa;
    ls_job_devices devices;

    ls_tree tree;
    ls_node *config; /* with its overrides, before interpolation */
    ls_plan *plan;
    ls_text config_text; /* of config.yaml */

    ls_folder folder;
    ls_outputs outputs;
    bool spares_earlier_run; /* on the first rank: the folder still has the run that --fresh will replace */

    ls_sets sets;

    /* The config names the file to start from, which then stands as request.init_path. */
    bool takes_parent;
    /* The saved models that the config names, and that of --init if only some of its types are tuned. They
     * stay until the run's model is built, or until it is saved if they have types that it lacks. */
    ls_parents parents;
    ls_model *whole_start;
    bool has_described_parent; /* the run starts from a model, and not from bare weights or from none */
    char parent_unit[LS_NAME_CAPACITY];
    ls_named_value *parent_errors; /* its metrics before training, but with the shifts that were settled */
    size_t parent_error_count;

    ls_replay replay;
    ls_model *model;
    ls_shift_origin shift_origins[LS_MAX_TYPES];
    ls_overlap *overlaps[LS_STAGE_COUNT]; /* for each held-out set */
    ls_yardstick yardstick;
    const ls_physics *physics; /* on the first rank, if the quick check was made */

    ls_run_record *record;
    ls_resumption resumption;
    ls_checkpoint_folder *checkpoints; /* or NULL */

    ls_engine *engine;
    ls_fit *fit;
    ls_trainer *trainer;
} ls_run;

/* Whether the config was chosen from the data. */
static inline bool ls_run_is_automatic(const ls_run *run) {
    return run->request.commented_config != NULL;
}

static inline bool ls_run_trusts_labels(const ls_run *run) {
    return run->plan->labels.are_trusted || run->request.trusts_labels;
}

#endif
