#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/launch.h"
#include "cli/terminal.h"

enum { EXIT_BAD_INPUT = 2, EXIT_STOPPED = 75 };

/* Gives the exit status. The first rank also says what went wrong. */
static int conclude(ls_status status, bool is_first_rank) {
    if (status == LS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = ls_fail(LS_ERR_IO, "cannot write to standard output");
    const int exit_status = status == LS_OK          ? EXIT_SUCCESS
                            : status == LS_ERR_INPUT ? EXIT_BAD_INPUT
                                                     : EXIT_FAILURE;
    if (is_first_rank && status != LS_OK) ls_print_error(ls_last_error());
    if (is_first_rank) ls_report_exit_status(exit_status);
    return exit_status;
}

static ls_status run_command(ls_world *world, const ls_arguments *arguments, bool *stopped) {
    if (arguments->help || arguments->version) {
        if (ls_world_rank(world) != 0) return LS_OK;
        if (arguments->help)
            ls_print_help(arguments->command);
        else
            printf("lockstep %s\n", LOCKSTEP_VERSION);
        return LS_OK;
    }
    if (arguments->ranks && arguments->ranks != ls_world_size(world))
        return ls_fail(
            LS_ERR_INPUT,
            "--ranks is %zu, but this process belongs to a job of %zu: under mpirun or srun, leave it out",
            arguments->ranks, ls_world_size(world));
    if (arguments->command == LS_COMMAND_TRAIN) return ls_command_train(world, arguments, stopped);
    if (arguments->command == LS_COMMAND_CONVERT) return ls_command_convert(world, arguments);
    if (arguments->command == LS_COMMAND_INSPECT) return ls_command_inspect(world, arguments);
    if (arguments->command == LS_COMMAND_STRATEGIES) return ls_command_strategies(world);
    return arguments->command == LS_COMMAND_TEST ? ls_command_test(world, arguments)
                                                 : ls_command_predict(world, arguments);
}

/* Bad arguments also join the job, so that no rank leaves, and has the launcher end the others, before the
 * first has spoken. */
static int run(ls_status parsed, const ls_arguments *arguments, char *const *argv) {
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.threads = arguments->threads;
    ls_world *world = NULL;
    ls_status status = ls_world_create(&options, &world);
    if (status != LS_OK) return conclude(status, ls_launcher_rank() == 0);

    int launched = EXIT_SUCCESS;
    bool stopped = false;
    status = ls_world_agree(world, parsed);
    const bool launches =
        arguments->ranks > 1 && !arguments->help && ls_world_size(world) == 1 && !ls_is_in_job();
    if (status == LS_OK)
        status =
            launches ? ls_launch_ranks(arguments->ranks, argv, &launched) : run_command(world, arguments, &stopped);
    const int exit_status = conclude(status, ls_world_rank(world) == 0);
    ls_world_destroy(world);
    /* Ranks agree on bad input, and our launcher has been told. Were they to end with it too, MPI's launcher
     * would tear the job down as after a crash, which takes seconds and can print complaints of its own. */
    if (exit_status == EXIT_BAD_INPUT && ls_is_launched_rank()) return EXIT_SUCCESS;
    return exit_status ? exit_status : stopped ? EXIT_STOPPED : launched;
}

int main(int argc, char **argv) {
    ls_follow_launcher();
    ls_terminal_start();
    ls_arguments arguments;
    const ls_status parsed = ls_arguments_parse(argc, argv, &arguments);
    const int exit_status = run(parsed, &arguments, argv);
    free(arguments.operands);
    return exit_status;
}
