/* lockstep train */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "automatic/automatic.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/launch/launch.h"
#include "cli/launch/rank.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "cli/training/advice.h"
#include "cli/training/announce.h"
#include "cli/training/dry_run.h"
#include "cli/training/epochs.h"
#include "data/collection/list.h"
#include "data/collection/operands.h"
#include "report/report.h"

static bool is_override(const char *word) {
    return (*word == '~' || strchr(word, '=')) && access(word, F_OK) != 0 &&
           !(ls_is_glob(word) && ls_glob_matches(word));
}

/* The config is the first operand. Without one it is found as in Hydra: NAME.yaml in the folder of -cp, or
 * else of -cd. */
static ls_status find_config(const ls_arguments *arguments, ls_pool *pool, ls_config_request *config) {
    *config = (ls_config_request){.extra_folder = arguments->config_dir,
                                  .overrides = arguments->operands,
                                  .override_count = arguments->operand_count};
    if (arguments->operand_count && !is_override(arguments->operands[0])) {
        if (arguments->config_name || arguments->config_folder)
            return ls_fail(LS_ERR_INPUT, "name the config either as '%s' or with -cp and -cn",
                           arguments->operands[0]);
        config->path = *config->overrides++;
        config->override_count--;
        return LS_OK;
    }

    const char *name = arguments->config_name ? arguments->config_name : "config", *dot = strrchr(name, '.');
    const char *ending = dot && ls_is_among(dot, " .yaml .yml ") ? "" : ".yaml", *first = NULL;

    const char *const folders[] = {arguments->config_folder, arguments->config_dir};
    for (size_t i = 0; i < LS_COUNT(folders); i++) {
        const bool is_inside = folders[i] && *name != '/';
        if (i > 0 && !is_inside) break;
        config->path =
            ls_pool_format(pool, "%s%s%s%s", is_inside ? folders[i] : "", is_inside ? "/" : "", name, ending);
        if (!config->path) return LS_ERR_MEMORY;
        if (access(config->path, F_OK) == 0) return LS_OK;
        if (!first) first = config->path;
    }

    return ls_fail(LS_ERR_INPUT,
                   "there is no config %s; usage: lockstep train CONFIG, or DATA..., or -cp FOLDER -cn NAME",
                   first);
}

/* The operands are files, and then overrides. */
static size_t count_files(const ls_arguments *arguments) {
    size_t files = 0;
    while (files < arguments->operand_count && !is_override(arguments->operands[files]))
        files++;
    return files;
}

/* Whether the operands are data and not a config. Any of them may show that, because a glob can begin with
 * another file, such as INCAR. */
static bool has_only_data(const ls_arguments *arguments) {
    const size_t files = count_files(arguments);
    if (files == 0) return arguments->train.count > 0;
    for (size_t k = 0; k < files && !ls_is_config_file(arguments->operands[0]); k++)
        if (ls_is_data_file(arguments->operands[k])) return true;
    return false;
}

static const char *first_of(ls_path_list paths) {
    return paths.count ? paths.at[0] : NULL;
}

static ls_status refuse_flags_for_data(const ls_arguments *arguments) {
    const struct {
        const char *value, *flag, *instead;
    } flags[] = {{arguments->network, "--model", "training_module.model._target_"},
                 {arguments->size, "--size", "the keys of training_module.model"},
                 {arguments->time, "--time", "+trainer.max_time=DD:HH:MM:SS"},
                 {arguments->cutoff, "--cutoff", "its r_max"},
                 {first_of(arguments->train), "--train-only", "data.train_file_path"},
                 {first_of(arguments->val), "--val", "data.val_file_path"},
                 {first_of(arguments->test), "--test", "data.test_file_path"},
                 {arguments->energy_unit, "--energy-unit", "lockstep.energy_unit=UNIT"},
                 {arguments->e0, "--e0", "lockstep.e0.ELEMENT=ENERGY"}};
    for (size_t i = 0; i < LS_COUNT(flags); i++)
        if (flags[i].value)
            return ls_fail(LS_ERR_INPUT, "%s is for training from data alone: with a config, use %s",
                           flags[i].flag, flags[i].instead);
    return LS_OK;
}

static ls_status read_wishes(const ls_arguments *arguments, ls_wishes *wishes, ls_config_request *config) {
    const size_t files = count_files(arguments);
    for (size_t k = 0; k < files && files <= LS_MOST_SEPARATE_SETS; k++)
        if (ls_is_config_file(arguments->operands[k]))
            return ls_fail(LS_ERR_INPUT,
                           "%s is a config, which names its own data: give either it or the data",
                           arguments->operands[k]);

    const ls_named_data data = {{arguments->operands, files},
                                {{arguments->train.at, arguments->train.count},
                                 {arguments->val.at, arguments->val.count},
                                 {arguments->test.at, arguments->test.count}}};
    *wishes = (ls_wishes){
        .data = data, .energy_unit = arguments->energy_unit, .replay = first_of(arguments->replay)};
    *config = (ls_config_request){.overrides = arguments->operands + files,
                                  .override_count = arguments->operand_count - files};

    if (arguments->config_name || arguments->config_folder || arguments->config_dir)
        return ls_fail(LS_ERR_INPUT, "-cp, -cn and -cd name a config, but %s holds data",
                       files ? arguments->operands[0] : arguments->train.at[0]);
    if (arguments->init && (arguments->size || arguments->cutoff))
        ls_log(LS_LOG_WARNING, "the model of --init keeps its own size and cutoff");
    if (arguments->init && arguments->network)
        return ls_fail(LS_ERR_INPUT,
                       "--model names the network of a new model, and that of --init has its own");

    LS_CHECK(ls_parse_network(arguments->network, &wishes->network));
    LS_CHECK(ls_parse_size(arguments->size, &wishes->size));
    LS_CHECK(ls_parse_atom_energies(arguments->e0, wishes->atom_energies));
    LS_CHECK(ls_parse_time(arguments->time, &wishes->seconds));
    return ls_arguments_cutoff(arguments, &wishes->cutoff);
}

static ls_status get_config(ls_world *world, const ls_arguments *arguments, ls_pool *pool,
                            ls_run_request *request, bool *stopped) {
    if (!has_only_data(arguments)) {
        LS_CHECK(ls_world_agree(world, find_config(arguments, pool, &request->config)));
        LS_CHECK(ls_world_agree(world, ls_add_label_overrides(arguments, pool, &request->config)));
        LS_CHECK(ls_world_agree(world, ls_add_path_override("lockstep.replay", first_of(arguments->replay),
                                                            pool, &request->config)));
        return ls_world_agree(world, refuse_flags_for_data(arguments));
    }

    ls_wishes wishes;
    LS_CHECK(ls_world_agree(world, read_wishes(arguments, &wishes, &request->config)));
    LS_CHECK(ls_world_agree(world, ls_add_label_overrides(arguments, pool, &request->config)));
    return ls_choose_config(world, &wishes, pool, request, stopped);
}

static ls_status train(ls_world *world, const ls_arguments *arguments, ls_run_request request) {
    ls_run run = {0};
    ls_epoch_table table = ls_epoch_table_of(&run);
    request.observer_context = &table;
    request.observe = ls_observe_epochs;
    request.note_claim = ls_rank_note_claim;

    /* Notices wait until the run is accepted, so that a refusal is the only message. */
    const bool speaks = ls_world_rank(world) == 0;
    ls_hold_messages();
    ls_status status = ls_run_prepare(world, &request, &run);
    ls_release_messages(status == LS_OK);
    const bool is_over = status == LS_OK && run.resumption.is_over && !request.is_dry;
    if (status != LS_OK) ls_explain_refusal(&run, arguments->argv);

    if (is_over && speaks) {
        ls_folder_remove_drafts(&run.folder);
        ls_announce_over(&run, arguments, ls_write_lost_report(&run));
    }
    if (status != LS_OK || is_over) goto done;

    if (speaks) ls_announce_start(&run);
    if (request.is_dry) {
        status = ls_print_dry_run(&run);
        goto done;
    }

    LS_TRY(ls_write_run_report(&run, ls_run_execute(&run)));
    status = ls_announce_end(&run, arguments);
done:
    ls_run_release(&run);
    return status;
}

ls_status ls_command_train(ls_world *world, const ls_arguments *arguments) {
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    if (arguments->multirun)
        return ls_fail(LS_ERR_INPUT,
                       "--multirun is not supported: start one run for each value, as from a shell's loop");
    if (arguments->head && !arguments->init)
        return ls_fail(LS_ERR_INPUT,
                       "--head is for the model of --init: a config names its parent's with `head`");

    ls_pool pool = {0};
    ls_run_request request = {.is_dry = arguments->dry_run,
                              .folder = arguments->out,
                              .init_path = arguments->init,
                              .head = arguments->head,
                              .strategy = arguments->strategy,
                              .device = arguments->device,
                              .keys = arguments->keys,
                              .start = ls_launch_time(),
                              .fresh = arguments->fresh,
                              .joined_job = ls_world_size(world) > 1 && !ls_is_launched_rank()};

    bool stopped = false;
    ls_status status =
        arguments->init ? ls_world_agree(world, ls_find_model(&pool, &request.init_path)) : LS_OK;
    if (status == LS_OK) status = get_config(world, arguments, &pool, &request, &stopped);
    if (status == LS_OK && !stopped) status = train(world, arguments, request);
    if (status == LS_OK && stopped) {
        ls_log(LS_LOG_NOTICE, "stopped by a signal before training began, with nothing to save");
        ls_rank_note_stop();
    }
    ls_pool_release(&pool);
    return status;
}
