#include "cli/terminal.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/quoting.h"
#include "lockstep/stop.h"

#define WIPE "\r\033[K"

/* Guarded by the lock of stderr, since any thread may log. */
static struct {
    bool is_quiet, output_is_log, has_status, holds_messages;
    bool is_stalled[2]; /* standard output, and standard error */
    double printed_at;
    ls_text held;
} terminal;

bool ls_is_quiet(void) {
    return terminal.is_quiet;
}

/* The width of a terminal, or 0. Standard error must be one too, because Open MPI makes every rank's
 * standard output a terminal, wherever it leads. */
static size_t columns_of(int stream) {
    const char *kind = getenv("TERM");
    if (!isatty(stream) || !isatty(STDERR_FILENO) || (kind && strcmp(kind, "dumb") == 0)) return 0;
    struct winsize size;
    return ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

size_t ls_terminal_columns(void) {
    return columns_of(STDOUT_FILENO);
}

/* There is no status line beside a log that reaches the terminal through `tee`, as the two would run
 * together. */
size_t ls_status_columns(void) {
    return terminal.output_is_log && !ls_terminal_columns() ? 0 : columns_of(STDERR_FILENO);
}

/* Whether a write would block, as after Ctrl-S or into a pipe that nobody reads. A slow reader is waited
 * for once, and not again until it has read something. */
static bool is_stalled(FILE *stream) {
    enum { PATIENCE_IN_MS = 2000 };
    bool *stalled = &terminal.is_stalled[stream == stderr];
    struct pollfd room = {.fd = fileno(stream), .events = POLLOUT};
    int ready;
    do
        ready = poll(&room, 1, *stalled ? 0 : PATIENCE_IN_MS);
    while (ready < 0 && errno == EINTR);
    return *stalled = ready == 0;
}

bool ls_output_is_stalled(void) {
    flockfile(stderr);
    const bool stalled = is_stalled(terminal.output_is_log ? stdout : stderr);
    funlockfile(stderr);
    return stalled;
}

void ls_status_draw(const char *line) {
    flockfile(stderr);
    if (!is_stalled(stderr)) {
        fprintf(stderr, "\r%s\033[K", line);
        terminal.has_status = true;
    }
    funlockfile(stderr);
}

void ls_status_wipe(void) {
    flockfile(stderr);
    if (terminal.has_status && !is_stalled(stderr)) fputs(WIPE, stderr);
    terminal.has_status = false;
    funlockfile(stderr);
}

void ls_status_wipe_any(void) {
    if (ls_status_columns() && !terminal.is_quiet) fputs(WIPE, stderr);
}

double ls_last_printed_at(void) {
    flockfile(stderr);
    const double time = terminal.printed_at;
    funlockfile(stderr);
    return time;
}

/* Results and messages wait for their reader, unless the process is asked to stop. */
static bool wait_for_reader(FILE *stream) {
    enum { PAUSE_IN_MS = 50 };
    while (is_stalled(stream)) {
        if (ls_stop_signal()) return false;
        poll(&(struct pollfd){.fd = fileno(stream), .events = POLLOUT}, 1, PAUSE_IN_MS);
    }
    return true;
}

/* Writes the text in place of any status line, and releases it. */
static void emit(FILE *stream, ls_text *text) {
    flockfile(stderr);
    ls_status_wipe();
    if (text->length && wait_for_reader(stream)) fputs(ls_text_string(text), stream);
    terminal.printed_at = ls_now();
    funlockfile(stderr);
    ls_text_release(text);
}

static void add_styled(ls_text *text, int stream, ls_style style, const char *words) {
    static const char *const codes[] = {
        [LS_STRONG] = "1", [LS_FAINT] = "2", [LS_GOOD] = "32", [LS_WARNING] = "33", [LS_BAD] = "1;31"};
    const char *unwanted = getenv("NO_COLOR");
    const bool is_styled = style != LS_PLAIN && *words && !(unwanted && *unwanted) && columns_of(stream);
    if (is_styled) ls_text_printf(text, "\033[%sm", codes[style]);
    ls_add_printable(text, words, strlen(words));
    if (is_styled) ls_text_printf(text, "\033[0m");
}

static void print_line(FILE *stream, ls_style style, const char *words) {
    ls_text line = {0};
    add_styled(&line, fileno(stream), style, words);
    ls_text_printf(&line, "\n");
    emit(stream, &line);
}

void ls_print_line(ls_style style, const char *format, ...) {
    char *words;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&words, format, arguments);
    va_end(arguments);
    if (length < 0) return;

    print_line(stdout, style, words);
    free(words);
}

void ls_print_status(const char *line) {
    if (!ls_output_is_stalled()) print_line(terminal.output_is_log ? stdout : stderr, LS_PLAIN, line);
}

/* Appends the words, starting at `column`, with line breaks where the terminal ends. Bytes stand for
 * columns, since no character is wider than it is long. */
static void add_wrapped(ls_text *text, size_t column, size_t indent, const char *words) {
    const size_t columns = ls_terminal_columns();
    for (bool is_first = true; *words; is_first = false) {
        const size_t gap = strspn(words, " "), length = strcspn(words + gap, " ");
        const bool breaks = columns && !is_first && column + gap + length > columns;
        if (breaks) ls_text_printf(text, "\n%*s", (int)indent, "");
        column = (breaks ? indent : column + gap) + length;
        ls_add_printable(text, words + (breaks ? gap : 0), length + (breaks ? 0 : gap));
        words += gap + length;
    }
}

static void print_wrapped(ls_style style, const char *lead, size_t indent, const char *format,
                          va_list arguments) {
    char *words;
    if (vasprintf(&words, format, arguments) < 0) return;

    ls_text text = {0};
    add_styled(&text, STDOUT_FILENO, style, lead);
    add_wrapped(&text, strlen(lead), indent, words);
    ls_text_printf(&text, "\n");
    emit(stdout, &text);
    free(words);
}

void ls_print_wrapped(const char *lead, size_t indent, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_wrapped(LS_PLAIN, lead, indent, format, arguments);
    va_end(arguments);
}

void ls_print_field(const char *label, const char *format, ...) {
    char lead[32];
    snprintf(lead, sizeof lead, "  %-7s ", label);
    va_list arguments;
    va_start(arguments, format);
    print_wrapped(LS_FAINT, lead, strlen(lead), format, arguments);
    va_end(arguments);
}

/* Appends the lines. A line end stays one if `follower` comes after it, and is otherwise escaped. */
static void add_lines(ls_text *text, const char *lines, const char *follower) {
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        const bool is_kept = ls_starts_with(end + 1, follower);
        ls_add_printable(text, lines, (size_t)(end - lines) + !is_kept);
        if (is_kept) ls_text_printf(text, "\n");
    }
    ls_add_printable(text, lines, strlen(lines));
}

void ls_print_lines(const char *text) {
    ls_text lines = {0};
    add_lines(&lines, text, "");
    emit(stdout, &lines);
}

/* A message may break only before an indented line, which is an item of a list. Any other line end came
 * from a user's text. */
static void print_message(ls_style style, const char *kind, const char *message) {
    flockfile(stderr);
    add_styled(&terminal.held, STDERR_FILENO, style, kind);
    add_lines(&terminal.held, message, "  ");
    ls_text_printf(&terminal.held, "\n");
    if (terminal.held.out_of_memory) fprintf(stderr, "%sout of memory\n", kind);
    if (!terminal.holds_messages) emit(stderr, &terminal.held);
    funlockfile(stderr);
}

void ls_print_notice(const char *message) {
    print_message(LS_FAINT, "notice: ", message);
}

void ls_print_error(const char *message) {
    print_message(LS_BAD, "lockstep: error: ", message);
}

static void print_log(void *context, ls_log_level level, const char *message) {
    (void)context;
    if (level == LS_LOG_WARNING)
        print_message(LS_WARNING, "warning: ", message);
    else if (!terminal.is_quiet)
        ls_print_notice(message);
}

void ls_hold_messages(void) {
    terminal.holds_messages = true;
}

void ls_release_messages(bool accepted) {
    if (!accepted) ls_text_release(&terminal.held);
    emit(stderr, &terminal.held);
    terminal.holds_messages = false;
}

void ls_terminal_start(bool quiet, bool output_is_log) {
    terminal.output_is_log = output_is_log;
    terminal.is_quiet = quiet;
    terminal.printed_at = ls_now();
    setvbuf(stdout, NULL, _IOLBF, 0);
    ls_set_log_handler(print_log, NULL);
}
