/* What the user sees: results on standard output, messages on standard error. */
#ifndef LS_CLI_TERMINAL_H
#define LS_CLI_TERMINAL_H

#include "config/tree.h"
#include "fit/errors.h"

/* Makes standard output line-buffered, and has the library's messages printed. */
void ls_terminal_start(void);

void ls_print_error(const char *message);

/* Notices and warnings wait from the first call until the second, which prints them only if the input was
 * accepted. A refusal is then the one message. */
void ls_hold_messages(void);
void ls_release_messages(bool accepted);

/* Redraws the progress bar, at most ten times a second, if standard output is a terminal. */
void ls_bar_draw(const char *label, size_t done, size_t total, const char *note);

/* Call it before printing anything else. */
void ls_bar_clear(void);

/* Prints a heading, then each of values[count] that belongs to that set of that stage, with its unit
 * unless `energy_unit` is NULL. */
void ls_print_errors(const char *stage, size_t set, const ls_subset *frames, const ls_named_value *values,
                     size_t count, const char *energy_unit);

/* "1 rank", "2 ranks". */
ls_phrase ls_counted(size_t count, const char *noun);

/* 4.2s, 3m07s or 2h05m. */
ls_phrase ls_duration(double seconds);

#endif
