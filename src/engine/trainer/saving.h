/* The trainer's checkpoints: saving.c says when one is written, and trainer_state.c what it holds. */
#ifndef LS_ENGINE_TRAINER_SAVING_H
#define LS_ENGINE_TRAINER_SAVING_H

#include "engine/trainer/trainer.h"

/* What has just happened. */
typedef struct {
    bool stepped, judged, ends_epoch;
    bool is_overdue; /* by the first rank's vote */
    ls_stop_reason stop_reason;
} ls_moment;

/* saving.c */

/* Local, as fitting begins. */
ls_status ls_trainer_begin_saving(ls_trainer *trainer);
void ls_saving_release(ls_saving *saving);

/* Local. Whether the clock asks for a checkpoint; never on ranks but the first. */
bool ls_trainer_save_is_overdue(const ls_trainer *trainer);

/* Collective, between batches. */
ls_status ls_trainer_save_if_due(ls_trainer *trainer, ls_moment moment);

ls_status ls_trainer_note_checkpoint(ls_trainer *trainer, const char *path);

/* trainer_state.c */

/* Collective. Lists all that the trainer adds to the engine's part. */
ls_status ls_trainer_list_for_saving(ls_trainer *trainer, ls_stop_reason reason, ls_manifest *manifest);

#endif
