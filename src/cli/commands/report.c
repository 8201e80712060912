/* lockstep report */
#include "report/report.h"

#include <stdio.h>
#include <sys/stat.h>

#include "cli/commands/commands.h"
#include "cli/terminal.h"

static const char COMPARISON[] = "comparison.html";

static ls_status write_report(const ls_arguments *arguments, size_t threads, ls_pool *pool) {
    ls_report_request request = {arguments->operands, arguments->operand_count, arguments->out,
                                 arguments->keys, threads};
    for (size_t i = 0; i < request.folder_count; i++)
        if (!*request.folders[i]) return ls_fail(LS_ERR_INPUT, "the name of a run's folder is empty");

    ls_folder folder = {0};
    LS_CHECK(ls_folder_name(pool, request.folders[0], &folder));
    if (!request.path) request.path = request.folder_count > 1 ? COMPARISON : folder.files[LS_FILE_REPORT];
    LS_CHECK(ls_write_report(&request));

    /* The page may itself have gone to standard output. */
    struct stat page, output;
    const bool is_output = stat(request.path, &page) == 0 && fstat(fileno(stdout), &output) == 0 &&
                           page.st_dev == output.st_dev && page.st_ino == output.st_ino;
    if (!is_output && !ls_is_quiet()) ls_print_line(LS_PLAIN, "Wrote %s", request.path);
    return LS_OK;
}

ls_status ls_command_report(ls_world *world, const ls_arguments *arguments) {
    ls_pool pool = {0};
    const ls_status status =
        ls_world_rank(world) == 0 ? write_report(arguments, ls_world_threads(world), &pool) : LS_OK;
    ls_pool_release(&pool);
    return ls_world_agree(world, status);
}
