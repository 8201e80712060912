/* From a config to a finished run. Both calls are collective, and give every rank the same outcome. */
#ifndef LS_RUN_RUN_H
#define LS_RUN_RUN_H

#include "base/isa.h"
#include "config/config.h"
#include "fit/fit.h"
#include "run/folder.h"
#include "run/sets.h"

typedef struct {
    ls_config_request config;
    const char *folder, *init_path, *strategy, *keys; /* each may be NULL */
    bool fresh;
    bool is_dry;     /* the folder is not touched, and the run cannot be executed */
    bool joined_job; /* the ranks are a cluster launcher's, whose number would have set nequip's batch */
    void *observer_context;
    ls_status (*observe)(void *context, ls_event event, const ls_progress *progress);
} ls_run_request;

typedef struct {
    ls_world *world;
    ls_run_request request;
    ls_isa isa;
    time_t start;
    ls_tree tree;
    ls_node *config; /* with its overrides, before interpolation */
    ls_plan *plan;
    ls_folder folder;
    ls_sets sets;
    ls_model *model;
    ls_engine *engine;
    ls_fit *fit;
    ls_trainer *trainer;
} ls_run;

/* Does all that bad input can stop, and only then touches the folder. Release the run even if this fails. */
ls_status ls_run_prepare(ls_world *world, const ls_run_request *request, ls_run *run);

/* Runs the stages. Saves the model as soon as it is trained, and the summary at the end. */
ls_status ls_run_execute(ls_run *run);

void ls_run_release(ls_run *run);

size_t ls_run_parameter_count(const ls_run *run);

#endif
