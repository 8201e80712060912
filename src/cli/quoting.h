/* Users' text, made safe for a terminal and for a shell. */
#ifndef LS_CLI_QUOTING_H
#define LS_CLI_QUOTING_H

#include "base/text.h"

/* Appends the bytes, with \x1b and the like for control characters and for what is not UTF-8. */
void ls_add_printable(ls_text *text, const char *bytes, size_t length);

/* Appends a space, and printable text that a shell reads as that one word. */
void ls_add_shell_word(ls_text *text, const char *word);

/* Starts an indented command with this program, by the shortest name that runs it. `invoked` is argv[0]. */
void ls_start_command(ls_text *text, const char *invoked);

#endif
