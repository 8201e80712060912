/* Checkpoints. The input is a file whose checksum is put right, so that what lies behind it is reached. One
 * that the trainer accepts must also take a step. */
#include <string.h>
#include <xxhash.h>

#include "fuzz.h"
#include "specimen.h"

static void resume(ls_world *world, const ls_checkpoint *checkpoint) {
    specimen run;
    specimen_init(&run);
    run.options.max_seconds = 0;
    require(specimen_start(&run, world, NULL) == LS_OK);
    if (accepted(ls_trainer_resume(run.trainer, checkpoint))) {
        const bool is_finished = ls_trainer_is_finished(run.trainer);
        const size_t steps = ls_trainer_progress(run.trainer)->steps;
        const ls_status status = ls_trainer_fit(run.trainer);
        require(status == LS_OK || status == LS_ERR_NUMERIC);
        require(!is_finished || ls_trainer_progress(run.trainer)->steps == steps);
    }
    specimen_close(&run);
}

/* Its list of files is read in ls_trainer_resume(), and without a folder there can be no fitting. */
static void resume_model_checkpoint(ls_world *world, const ls_checkpoint *checkpoint) {
    specimen run;
    specimen_init(&run);
    require(specimen_start(&run, world, NULL) == LS_OK);
    require(ls_trainer_add_model_checkpoint(run.trainer, NULL) == LS_OK);
    accepted(ls_trainer_resume(run.trainer, checkpoint));
    specimen_close(&run);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static ls_world *world;
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.threads = 1;
    if (!world) require(ls_world_create(&options, &world) == LS_OK);

    uint8_t *mended = malloc(size + 1);
    require(mended);
    memcpy(mended, bytes, size);
    if (size >= sizeof(uint64_t)) {
        const uint64_t checksum = XXH3_64bits(bytes, size - sizeof checksum);
        memcpy(mended + size - sizeof checksum, &checksum, sizeof checksum);
    }
    ls_checkpoint *checkpoint;
    if (accepted(ls_checkpoint_open(world, file_of(mended, size), &checkpoint))) {
        const char *note = ls_checkpoint_note(checkpoint, "about");
        require(!note || strlen(note) < size);
        resume(world, checkpoint);
        resume_model_checkpoint(world, checkpoint);
        ls_checkpoint_close(checkpoint);
    }
    free(mended);
    return 0;
}
