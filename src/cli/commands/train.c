/* lockstep train */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/launch/launch.h"
#include "cli/terminal.h"
#include "cli/training/advice.h"
#include "cli/training/announce.h"
#include "cli/training/dry_run.h"
#include "cli/training/epochs.h"

static bool is_override(const char *word) {
    return (*word == '~' || strchr(word, '=')) && access(word, F_OK) != 0;
}

/* The config is the first operand, or else as in Hydra NAME.yaml in the folder of -cp. */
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
                   "there is no config %s; usage: lockstep train CONFIG, or -cp FOLDER -cn NAME", first);
}

static ls_status train(ls_world *world, const ls_arguments *arguments, ls_config_request config) {
    ls_run run;
    ls_epoch_table table = ls_epoch_table_of(&run);
    const ls_run_request request = {.config = config,
                                    .is_dry = arguments->dry_run,
                                    .folder = arguments->out,
                                    .init_path = arguments->init,
                                    .strategy = arguments->strategy,
                                    .keys = arguments->keys,
                                    .start = ls_launch_time(),
                                    .fresh = arguments->fresh,
                                    .joined_job = ls_world_size(world) > 1 && !ls_is_launched_rank(),
                                    .observer_context = &table,
                                    .observe = ls_observe_epochs};
    const bool speaks = ls_world_rank(world) == 0;
    ls_hold_messages();
    ls_status status = ls_run_prepare(world, &request, &run);
    ls_release_messages(status == LS_OK);
    const bool is_over = status == LS_OK && run.resumption.is_over && !request.is_dry;
    if (status != LS_OK) ls_explain_refusal(&run, arguments->argv);
    if (is_over && speaks) ls_announce_over(&run, arguments);
    if (status != LS_OK || is_over) goto done;
    if (speaks) ls_announce_start(&run);
    if (request.is_dry) {
        status = ls_print_dry_run(&run);
        goto done;
    }
    if (speaks) ls_report_folder_claimed();
    LS_TRY(ls_run_execute(&run));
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
    ls_pool pool = {0};
    ls_config_request config;
    ls_status status = ls_world_agree(world, find_config(arguments, &pool, &config));
    if (status == LS_OK) status = train(world, arguments, config);
    ls_pool_release(&pool);
    return status;
}
