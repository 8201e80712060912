#include "cli/terminal.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/launch/launch.h"

static struct {
    bool shown;
    double drawn_at;
} bar;

void ls_bar_clear(void) {
    if (!bar.shown) return;
    bar.shown = false;
    fputs("\r\033[K", stdout);
    fflush(stdout);
}

void ls_bar_draw(const char *label, size_t done, size_t total, const char *note) {
    enum { CELLS = 30 };
    static const double PAUSE = 0.1;
    const double now = ls_now();
    if (now - bar.drawn_at < PAUSE) return;
    bar.drawn_at = now;
    const size_t columns = ls_terminal_columns();
    if (!columns || !total) return;

    char cells[CELLS + 1] = "", line[256];
    memset(cells, '.', CELLS);
    memset(cells, '#', ls_min_size(done, total) * CELLS / total);
    snprintf(line, sizeof line, "%s [%s] %zu/%zu  %s", label, cells, done, total, note);
    printf("\r%.*s\033[K", (int)columns - 1, line); /* a line that wrapped could not be drawn over */
    fflush(stdout);
    bar.shown = true;
}

/* Guarded by the lock of stderr, since any thread may log. */
static struct {
    bool held;
    ls_text waiting;
} messages;

/* Messages quote files, whose control characters must not reach the terminal.
 * Only an indented line, an item of a list, is a message's own. */
static void print_message(const char *kind, const char *message) {
    char plain[LS_ERROR_CAPACITY];
    snprintf(plain, sizeof plain, "%s", message);
    for (char *at = plain; *at; at++)
        if (((unsigned char)*at < ' ' || *at == '\177') && strncmp(at, "\n  ", 3) != 0) *at = '?';
    flockfile(stderr);
    ls_bar_clear();
    if (messages.held)
        ls_text_printf(&messages.waiting, "%s%s\n", kind, plain);
    else
        fprintf(stderr, "%s%s\n", kind, plain);
    funlockfile(stderr);
}

static void print_log(void *context, ls_log_level level, const char *message) {
    (void)context;
    print_message(level == LS_LOG_WARNING ? "warning: " : "notice: ", message);
}

void ls_print_error(const char *message) {
    print_message("lockstep: error: ", message);
}

void ls_hold_messages(void) {
    messages.held = true;
}

void ls_release_messages(bool accepted) {
    if (accepted) fputs(ls_text_string(&messages.waiting), stderr);
    ls_text_release(&messages.waiting);
    messages.held = false;
}

void ls_terminal_start(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    ls_set_log_handler(print_log, NULL);
}

static const char *unit_after_energy(const char *name) {
    if (strstr(name, "forces")) return "/Å";
    if (strstr(name, "stress")) return "/Å³";
    if (strstr(name, "per_atom_energy")) return "/atom";
    return strstr(name, "energy") ? "" : NULL;
}

void ls_print_errors(const char *stage, size_t set, const ls_subset *frames, const ls_named_value *values,
                     size_t count, const char *energy_unit) {
    char prefix[48];
    snprintf(prefix, sizeof prefix, "%s%zu_epoch/", stage, set);
    printf("Errors on %s of %s\n", ls_counted(frames->count, "frame").text, ls_dataset_path(frames->dataset));
    for (const ls_named_value *entry = values; entry < values + count; entry++) {
        if (strncmp(entry->name, prefix, strlen(prefix)) != 0) continue;
        const char *per = energy_unit ? unit_after_energy(entry->name) : NULL;
        printf("  %-40s %12.6g", entry->name, entry->value);
        if (per) printf("  %s%s", energy_unit, per);
        putchar('\n');
    }
}

ls_phrase ls_counted(size_t count, const char *noun) {
    ls_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return phrase;
}

ls_phrase ls_duration(double seconds) {
    const long whole = (long)seconds;
    ls_phrase phrase;
    if (whole < 60)
        snprintf(phrase.text, sizeof phrase.text, "%.1fs", seconds);
    else if (whole < 3600)
        snprintf(phrase.text, sizeof phrase.text, "%ldm%02lds", whole / 60, whole % 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%ldh%02ldm", whole / 3600, whole / 60 % 60);
    return phrase;
}
