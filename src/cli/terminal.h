/* Lines for the user: results on standard output, messages on standard error. Whatever quotes a path or a
 * file goes through here, which spells its control characters as \x1b. */
#ifndef LS_CLI_TERMINAL_H
#define LS_CLI_TERMINAL_H

#include "base/text.h"

typedef enum { LS_PLAIN, LS_STRONG, LS_FAINT, LS_GOOD, LS_WARNING, LS_BAD } ls_style;

/* Makes standard output line-buffered, and has the library's messages printed. Progress goes to standard
 * output only if that is a log. Otherwise it is kept for the command's result. */
void ls_terminal_start(bool quiet, bool output_is_log);

/* Whether only results, warnings and errors are wanted. */
bool ls_is_quiet(void);

/* The width of the terminal that standard output is, or 0 if it is not known to be one. */
size_t ls_terminal_columns(void);

/* Whether nobody reads the progress now. It is then left out, so that the work goes on. */
bool ls_output_is_stalled(void);

/* One line, which is never broken. */
void ls_print_line(ls_style style, const char *format, ...) LS_PRINTF(2);

/* `lead`, and then words that a narrow terminal gets on several lines, each `indent` columns in. */
void ls_print_wrapped(const char *lead, size_t indent, const char *format, ...) LS_PRINTF(3);
#define ls_print_sentence(...) ls_print_wrapped("", 0, __VA_ARGS__)

/* "  model   NequIP ...": the same, as a line of a summary. */
void ls_print_field(const char *label, const char *format, ...) LS_PRINTF(2);

/* Prints text that has its own line ends. */
void ls_print_lines(const char *text);

void ls_print_notice(const char *message); /* even if quiet */
void ls_print_error(const char *message);

/* Notices and warnings wait from the first call until the second, which prints them only if the input was
 * accepted. A refusal is then the one message. */
void ls_hold_messages(void);
void ls_release_messages(bool accepted);

/* The width that the status line may have, or 0 if there is no terminal for one. */
size_t ls_status_columns(void);

/* The status line is drawn over by the next, and wiped by whatever else is printed here. */
void ls_status_draw(const char *line);
void ls_status_wipe(void);

/* Also wipes one that another process drew. */
void ls_status_wipe_any(void);

/* A line that stands in for the status line in a log. */
void ls_print_status(const char *line);

/* When the last line was printed, by ls_now(). Before the first line it is the time of the start. */
double ls_last_printed_at(void);

#endif
