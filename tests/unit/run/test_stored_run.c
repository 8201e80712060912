/* The checkpoint of format version 1 is loaded bit for bit. tests/cli/test_resume.py trains on from it. */
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "run/run.h"
#include "support/check.h"

#define FOLDER FIXTURES "/formats/run-v1/"

static double scalar(const ls_safetensors *file, const char *name) {
    return *(const double *)stored(file, "trainer/%s", name)->values;
}

static void check_progress(const ls_progress *progress, const ls_safetensors *file) {
    assert_true(progress->steps == 6 && progress->epochs == 1 && progress->train_samples == 12);
    assert_true(progress->has_best && progress->best_epoch == 0);
    assert_near(progress->best_value, scalar(file, "best_value"), 0);
    assert_near(progress->train_seconds, scalar(file, "train_seconds"), 0);
}

/* The engine's own save has all but the trainer's part. */
static void check_saved_again(ls_engine *engine, const ls_safetensors *file) {
    ls_safetensors *again = NULL;
    assert_ok(ls_engine_save(engine, scratch_path("again.ckpt")));
    assert_ok(ls_safetensors_read(scratch_path("again.ckpt"), &again));
    size_t count = 0, moments = 0;
    const ls_named_array *arrays = ls_safetensors_arrays(file, &count);
    for (const ls_named_array *old = arrays; old < arrays + count; old++) {
        char group[32];
        snprintf(group, sizeof group, "%.*s", (int)strcspn(old->name, "/"), old->name);
        if (ls_is_among(group, " trainer note checksum ") || strcmp(old->name, "state/table.lowest") == 0)
            continue;
        const ls_named_array *now = stored(again, "%s", old->name);
        assert_true(now->dtype == old->dtype && now->count == old->count);
        assert_memory_equal(now->values, old->values, old->count * ls_dtype_size(old->dtype));
        moments += strcmp(group, "exp_avg_sq") == 0;
    }
    assert_true(moments > 0);
    ls_safetensors_destroy(again);
}

TEST(a_run_of_format_version_1_is_loaded_exactly) {
    ls_world *world = NULL;
    ls_safetensors *file = NULL;
    ls_run run;
    const char *const overrides[] = {"+ckpt_path='" FOLDER "step-6.ckpt'"};
    const ls_run_request request = {
        .config = {.path = FOLDER "config.yaml", .overrides = overrides, .override_count = 1},
        .folder = scratch_path("run")};
    assert_ok(ls_safetensors_read(FOLDER "step-6.ckpt", &file));
    assert_ok(ls_world_create(NULL, &world));
    assert_ok(ls_run_prepare(world, &request, &run));
    check_progress(ls_trainer_progress(run.trainer), file);
    check_saved_again(run.engine, file);
    ls_run_release(&run);
    ls_world_destroy(world);
    ls_safetensors_destroy(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_run_of_format_version_1_is_loaded_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
