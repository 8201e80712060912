/* A run from data alone: the config is chosen, and then runs like any other. */
#ifndef LS_AUTOMATIC_AUTOMATIC_H
#define LS_AUTOMATIC_AUTOMATIC_H

#include "automatic/files.h"
#include "automatic/words.h"
#include "run/run.h"

typedef struct {
    ls_named_data data;
    ls_architecture network;
    ls_model_size size;
    double seconds, cutoff;                 /* or 0 */
    const char *energy_unit, *replay;       /* or NULL */
    double atom_energies[LS_ELEMENT_COUNT]; /* of --e0, or NaN */
} ls_wishes;

/* Collective. Gives a config, a folder and a time limit to a request that has no config. They live in
 * `pool`. The request's overrides stay, and its keys and first weights become part of the config. No file
 * is written.
 * The number of steps that fit into --time is measured, unless the folder has a run that was planned for
 * the same time. If a signal ends that measurement, *stopped is set. */
ls_status ls_choose_config(ls_world *world, const ls_wishes *wishes, ls_pool *pool, ls_run_request *request,
                           bool *stopped);

#endif
