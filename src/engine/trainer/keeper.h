/* One ModelCheckpoint: which checkpoints it wants, under what names, and which it drops. Every rank has
 * its options, and only the first rank has the rest. */
#ifndef LS_ENGINE_TRAINER_KEEPER_H
#define LS_ENGINE_TRAINER_KEEPER_H

#include "base/file.h"
#include "engine/checkpoint/manifest.h"

typedef struct {
    char *name; /* within dirpath */
    double score;
} ls_kept_file;

typedef struct ls_keeper {
    ls_model_checkpoint_options options;
    size_t number;
    const char *run; /* the engine's */
    ls_kept_file *kept;
    size_t kept_count, kept_capacity;
    double timed_from;

    /* For the checkpoint that is being written. */
    const char *wanted;
    char *dropped;
    struct ls_keeper *next;
} ls_keeper;

/* Checks and copies the options. */
ls_status ls_keeper_create(ls_pool *pool, const ls_model_checkpoint_options *options,
                           const ls_progress *progress, ls_keeper **out);
void ls_keeper_release(ls_keeper *keeper);

/* As fitting begins. Makes its folder, and forgets the files that are gone. */
ls_status ls_keeper_begin(ls_keeper *keeper, const char *default_folder, const char *run);

bool ls_keeper_is_overdue(const ls_keeper *keeper, double now);

/* At a moment when it is due. Sets `wanted`, and updates the list, if these weights are among the best. */
ls_status ls_keeper_choose(ls_keeper *keeper, const ls_progress *progress);

/* For every checkpoint that is written: gives the draft its names, and removes the file that it displaces. */
ls_status ls_keeper_publish(ls_keeper *keeper, const ls_draft *draft);

void ls_keeper_list(const ls_keeper *keeper, ls_manifest *manifest);
ls_status ls_keeper_restore(ls_keeper *keeper, const ls_checkpoint *checkpoint);

#endif
