/* lockstep convert */
#include "run/old_config/convert.h"

#include <string.h>

#include "automatic/words.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/convert_data.h"
#include "cli/commands/converted.h"
#include "cli/terminal.h"

/* The ways in which the new config differs are logged, and also become its opening comment. */
static ls_status convert_config(const ls_arguments *arguments) {
    if (arguments->out) LS_CHECK(ls_check_new_file(arguments->out, arguments->operands[0]));

    ls_text body = {0}, differences = {0}, whole = {0};
    ls_status status = LS_OK;
    LS_TRY(ls_convert_config(arguments->operands[0], &body, &differences));

    ls_text_printf(&whole, "# Converted from an old flat config. It differs from that in these ways:\n");
    for (const char *line = ls_text_string(&differences); *line;) {
        const int length = (int)strcspn(line, "\n");
        ls_log(LS_LOG_NOTICE, "%.*s", length, line);
        ls_text_printf(&whole, "# - %.*s\n", length, line);
        line += length + 1;
    }
    ls_text_printf(&whole, "\n%s", ls_text_string(&body));
    LS_TRY(ls_text_status(&whole));

    if (!arguments->out && ls_terminal_columns())
        ls_print_lines(whole.bytes);
    else if (!arguments->out)
        fputs(whole.bytes, stdout);
    else if (ls_file_write(arguments->out, whole.bytes, whole.length) != LS_OK)
        status = LS_ERR_INPUT;
done:
    ls_text_release(&body);
    ls_text_release(&differences);
    ls_text_release(&whole);
    return status;
}

ls_status ls_command_convert(const ls_arguments *arguments) {
    const char *first = arguments->operands[0], *out = arguments->out;
    if (ls_is_config_file(first) && arguments->operand_count > 1)
        return ls_fail(LS_ERR_INPUT, "unexpected '%s'; usage: lockstep convert OLD.yaml",
                       arguments->operands[1]);

    /* A pipe cannot be read twice, so the name of the output tells whether it holds data. */
    const bool has_data =
        !ls_is_config_file(first) &&
        (arguments->operand_count > 1 || ls_is_data_file(first) || (out && ls_is_data_file(out)));
    return has_data ? ls_write_converted_data(arguments) : convert_config(arguments);
}
