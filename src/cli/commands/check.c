/* lockstep check */
#include <math.h>

#include "cli/commands/commands.h"
#include "cli/json.h"
#include "cli/launch/rank.h"
#include "cli/physics.h"
#include "cli/reading.h"
#include "data/span.h"
#include "physics/json.h"
#include "physics/physics.h"
#include "run/training_data.h"

static const double HIGHEST_TEMPERATURE = 1e4; /* kelvins; beyond it, even real atoms pass their repulsion */

typedef struct {
    ls_pool pool;
    ls_model *model;
    ls_dataset *structures; /* if a file of them was named */
    ls_run run;             /* otherwise the model's own run, for its plan and sets */
    ls_subset frames;
} inputs;

static ls_status read_temperature(const char *text, double *temperature) {
    *temperature = 0;
    if (!text || (ls_span_to_number(ls_span_of(text), temperature) && *temperature >= 1 &&
                  *temperature <= HIGHEST_TEMPERATURE))
        return LS_OK;
    return ls_fail(LS_ERR_INPUT, "--temperature takes kelvins from 1 to %g, not '%s'", HIGHEST_TEMPERATURE,
                   text);
}

static ls_status read_structures(const ls_arguments *arguments, inputs *in) {
    ls_read_options options = {.keys_may_be_absent = true, .for_prediction = true};
    LS_CHECK(ls_take_reading_flags(arguments, &in->pool, &options));
    options.energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, ls_model_get_spec(in->model)->energy_unit);
    LS_CHECK(ls_dataset_read(arguments->operands[1], &options, &in->structures));
    in->frames = ls_dataset_whole(in->structures);
    return LS_OK;
}

static ls_status read_inputs(const ls_arguments *arguments, inputs *in) {
    const char *model = arguments->operands[0];
    LS_CHECK(ls_find_model(&in->pool, &model));
    LS_CHECK(ls_open_model_as(model, (ls_opening){.head = arguments->head}, &in->model));
    if (arguments->operand_count > 1) return read_structures(arguments, in);

    const ls_status status = ls_read_training_data(model, in->model, arguments->keys, &in->run, &in->frames);
    if (status != LS_ERR_INPUT) return status;
    return ls_fail(status, "name a structure after the model, since its training data cannot be had: %s",
                   ls_last_error());
}

static ls_status check(const ls_arguments *arguments, size_t threads, inputs *in) {
    ls_physics_request request = {.frames = &in->frames,
                                  .are_training_frames = arguments->operand_count == 1,
                                  .work = INFINITY,
                                  .threads = threads};
    LS_CHECK(read_temperature(arguments->temperature, &request.temperature));
    LS_CHECK(read_inputs(arguments, in));
    request.model = in->model;

    ls_physics *result;
    LS_CHECK(LS_POOL_ALLOC(&in->pool, result, 1));
    LS_CHECK(ls_check_physics(&request, result));
    if (ls_count_flaws(result, LS_FAILURE)) ls_rank_note_failed_check();
    if (arguments->json) return ls_print_json(ls_physics_to_json(result));
    ls_print_physics(result);
    return LS_OK;
}

ls_status ls_command_check(ls_world *world, const ls_arguments *arguments) {
    inputs in = {0};
    const ls_status status =
        ls_world_rank(world) == 0 ? check(arguments, ls_world_threads(world), &in) : LS_OK;

    ls_run_release(&in.run);
    ls_dataset_destroy(in.structures);
    ls_model_destroy(in.model);
    ls_pool_release(&in.pool);
    return ls_world_agree(world, status);
}
