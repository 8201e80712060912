#include "cli/json.h"

#include <stdio.h>

#include "cli/terminal.h"

/* A terminal gets only ASCII, so that no text from a file can control it. */
ls_status ls_print_json(json_t *value) {
    if (!value) return ls_fail(LS_ERR_MEMORY, "out of memory while building JSON");

    ls_status_wipe();
    json_dumpf(value, stdout, JSON_INDENT(2) | (ls_terminal_columns() ? JSON_ENSURE_ASCII : 0));
    putchar('\n');
    json_decref(value);
    return LS_OK;
}
