/* lockstep test */
#include <stdio.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/errors.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "data/collection/operands.h"
#include "data/vetting.h"
#include "fit/seen.h"
#include "labels/check.h"
#include "run/devices.h"
#include "run/folder/folder.h"
#include "run/folder/summary.h"
#include "run/open_model.h"

typedef struct {
    ls_pool pool;
    ls_model *model;
    size_t count;
    ls_dataset **files;
    ls_subset *sets;
} inputs;

static ls_status read_inputs(const ls_arguments *arguments, size_t ranks, inputs *in) {
    const char *const *paths = arguments->operands + 1;
    size_t count = arguments->operand_count - 1;
    LS_CHECK(ls_collect_operands(&in->pool, &paths, &count));
    ls_read_options options = {.uses_weights = true};
    LS_CHECK(ls_take_reading_flags(arguments, &in->pool, &options));

    const char *model = arguments->operands[0];
    LS_CHECK(ls_find_model(&in->pool, &model));
    LS_CHECK(ls_open_model_as(model, (ls_opening){.head = arguments->head}, &in->model));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(&in->pool, in->files, count));
    LS_CHECK(LS_POOL_ALLOC(&in->pool, in->sets, count));

    options.prefers_free_energy = ls_model_history(in->model)->is_of_free_energy;
    options.energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, ls_model_get_spec(in->model)->energy_unit);
    for (; in->count < count; in->count++) {
        const char *path = paths[in->count];
        LS_CHECK(ls_dataset_check_readers(path, ranks));
        LS_CHECK(ls_dataset_read(path, &options, &in->files[in->count]));
        in->sets[in->count] = ls_dataset_whole(in->files[in->count]);
    }

    /* A missing energy or force gets a notice anyway. The stress must be demanded, or one under an unknown
     * key would pass without a word. */
    const ls_demands demands = {
        .uses[LS_STRESS] = true, .guesses_keys = true, .takes_predictions = arguments->trust_labels};
    for (size_t i = 0; i < count; i++)
        LS_CHECK(ls_dataset_vet(in->files[i], &demands));
    return LS_OK;
}

/* Errors against labels of the wrong sign or unit would be blamed on the model. */
static ls_status check_labels(const ls_arguments *arguments, const inputs *in) {
    const ls_label_check check = {.claims = {.mending = arguments->mending,
                                             .energy_unit = ls_model_get_spec(in->model)->energy_unit,
                                             .unit_source = LS_UNIT_WANTED,
                                             .is_unit_fixed = true},
                                  .uses = {true, true, true}};
    return arguments->trust_labels ? LS_OK
                                   : ls_check_labels(in->sets, in->count, &check, &(ls_label_findings){0});
}

static size_t count_trained(const inputs *in, size_t set) {
    return ls_count_marked(&in->sets[set], &ls_model_history(in->model)->frames);
}

static ls_status print_json(inputs *in, const ls_named_value *errors, size_t count) {
    ls_named_value *values;
    LS_CHECK(LS_POOL_ALLOC(&in->pool, values, count + in->count));
    memcpy(values, errors, count * sizeof *values);
    for (size_t i = 0; i < in->count; i++) {
        values[count] = (ls_named_value){ls_pool_format(&in->pool, "test%zu_epoch/trained_on", i),
                                         (double)count_trained(in, i)};
        if (!values[count].name) return LS_ERR_MEMORY;
        count += values[count].value > 0;
    }

    ls_status_wipe();
    ls_text text = {0};
    const ls_status status = ls_values_json(values, count, &text);
    if (status == LS_OK) fputs(ls_text_string(&text), stdout);
    ls_text_release(&text);
    return status;
}

static ls_status print_errors(inputs *in, const ls_named_value *values, size_t count, bool as_json) {
    if (as_json) return print_json(in, values, count);
    for (size_t i = 0; i < in->count; i++) {
        ls_print_errors("test", i, &in->sets[i], values, count, ls_model_get_spec(in->model)->energy_unit);
        ls_print_overlap(count_trained(in, i), 0);
    }
    return LS_OK;
}

ls_status ls_command_test(ls_world *world, const ls_arguments *arguments) {
    inputs in = {0};
    ls_job_devices devices = {0};
    ls_named_value *values = NULL;
    size_t count = 0;
    ls_status status = LS_OK;
    LS_TRY(ls_take_devices(world, arguments->device, NULL, &devices));
    LS_TRY(ls_world_agree(world, read_inputs(arguments, ls_world_size(world), &in)));
    LS_TRY(ls_world_agree(world, check_labels(arguments, &in)));
    LS_TRY(ls_model_errors(world, in.model, devices.mine.list, devices.mine.count, in.sets, in.count,
                           &in.pool, &values, &count));

    status = ls_world_agree(
        world, ls_world_rank(world) == 0 ? print_errors(&in, values, count, arguments->json) : LS_OK);
done:
    for (size_t i = 0; i < in.count; i++)
        ls_dataset_destroy(in.files[i]);
    ls_model_destroy(in.model);
    ls_release_devices(&devices);
    ls_pool_release(&in.pool);
    return status;
}
