#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands/table.h"
#include "cli/help.h"
#include "cli/launch/launch.h"
#include "cli/launch/protocol.h"
#include "cli/launch/rank.h"
#include "cli/parser.h"
#include "cli/passes.h"
#include "cli/terminal.h"

static bool will_train(const ls_arguments *arguments) {
    return arguments->command && arguments->command->trains && !arguments->dry_run && !arguments->help;
}

static ls_status run_command(ls_world *world, const ls_arguments *arguments) {
    const ls_command *command = arguments->command;
    if (arguments->help || arguments->version || !command) {
        if (ls_world_rank(world) != 0) return LS_OK;
        if (arguments->help)
            ls_print_help(command);
        else
            ls_print_version();
        return LS_OK;
    }

    if (arguments->ranks && arguments->ranks != ls_world_size(world))
        return ls_fail(
            LS_ERR_INPUT,
            "--ranks is %zu, but this process belongs to a job of %zu: under mpirun or srun, leave it out",
            arguments->ranks, ls_world_size(world));

    ls_watch_passes(world);
    if (command->run) return ls_excuse_stopped_pass(world, command->run(world, arguments));
    return ls_world_agree(world, ls_world_rank(world) == 0 ? command->run_alone(arguments) : LS_OK);
}

/* Refuses --restarts and --launcher in a job that Lockstep did not launch. The ranks must agree on that,
 * since only those on the supervisor's host know of it. */
static ls_status check_supervised(ls_world *world, const ls_arguments *arguments) {
    bool is_supervised = true;
    if (arguments->restarts || arguments->launcher)
        LS_CHECK(ls_world_any(world, ls_is_launched_rank(), &is_supervised));

    if (is_supervised || arguments->help) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "%s cannot work under mpirun or srun, so let Lockstep run that: lockstep train ... --ranks %zu "
        "--launcher mpirun",
        arguments->restarts ? "--restarts" : "--launcher", ls_world_size(world));
}

static ls_status work(ls_world *world, const ls_arguments *arguments, int *exit_status) {
    if (ls_world_size(world) == 1 && ls_should_launch(arguments))
        return ls_launch_ranks(arguments, ls_world_threads(world), ls_world_timeout(world), exit_status);

    LS_CHECK(check_supervised(world, arguments));
    LS_CHECK(run_command(world, arguments));
    if (ls_rank_has_failed_check()) *exit_status = LS_EXIT_FAILED_CHECK;
    if (ls_rank_has_stopped()) *exit_status = LS_EXIT_STOPPED;

    /* The results of training are in its folder, whatever has become of its log. */
    if ((fflush(stdout) == 0 && !ferror(stdout)) || will_train(arguments)) return LS_OK;
    return ls_fail(LS_ERR_IO, "cannot write to standard output");
}

/* A process with bad arguments also joins the job. If it left, the launcher would end the other ranks
 * before the first had printed the error. */
static int run(ls_status parsed, const ls_arguments *arguments) {
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.threads = arguments->threads;
    options.timeout = arguments->timeout;
    options.on_failure = ls_rank_break_off;
    ls_world *world = NULL;
    ls_status status = ls_world_create(&options, &world);
    if (status != LS_OK) return ls_rank_fail_to_join(status);

    int exit_status = EXIT_SUCCESS;
    status = ls_world_agree(world, parsed);
    if (status == LS_OK) status = work(world, arguments, &exit_status);
    exit_status = ls_rank_conclude(ls_world_finish(world, status), exit_status, ls_world_rank(world) == 0);
    ls_world_destroy(world);
    return exit_status;
}

int main(int argc, char **argv) {
    /* Large arrays have room for the worst case, and count on pages that cost nothing until they are touched.
     * Left to itself, malloc would stop mapping them once it had freed the first. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);

    ls_arguments arguments;
    const ls_status parsed = ls_arguments_parse(argc, argv, &arguments);
    const bool trains = arguments.command && arguments.command->trains;

    ls_rank_start(will_train(&arguments));
    ls_terminal_start(arguments.quiet, trains);

    const int exit_status = run(parsed, &arguments);
    ls_status_wipe();
    free(arguments.operands);
    return exit_status;
}
