#include "cli/bar.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/quoting.h"
#include "cli/terminal.h"

enum {
    MOST_CELLS = 30,
    CELL_STEP = 10, /* the bar's width is a multiple of this, so that changing digits seldom change it */
    LONGEST_LABEL = 32
};
static const double REDRAW_SECONDS = 0.1;

static double asked_at;

bool ls_bar_is_due(double patience) {
    const double now = ls_now(), printed_at = ls_last_printed_at(); /* a line wipes the bar */
    if (ls_is_quiet() || (now - asked_at < REDRAW_SECONDS && printed_at < asked_at)) return false;
    asked_at = now;
    return ls_status_columns() || now - printed_at >= patience;
}

static void add_notes(ls_text *text, const ls_bar *bar, size_t room) {
    if (!isnan(bar->fraction)) ls_text_printf(text, " %2.0f%%", floor(100 * fmin(bar->fraction, 1)));
    for (const ls_phrase *note = bar->notes; note < bar->notes + LS_COUNT(bar->notes); note++) {
        if (text->length + strlen(", ") + strlen(note->text) > room) break;
        if (*note->text) ls_text_printf(text, "%s %s", text->length ? "," : "", note->text);
    }
}

/* Cuts the text to at most `length` bytes, between two characters of UTF-8. Bytes stand for columns, since
 * no character is wider than it is long. */
static void shorten(ls_text *text, size_t length) {
    if (text->length <= length) return;
    while (length > 0 && ((unsigned char)text->bytes[length] & 0xc0) == 0x80)
        length--;
    text->bytes[text->length = length] = '\0';
}

/* Draws the bar in at most `room` columns, because a line that wrapped could not be drawn over. */
static void draw(const ls_bar *bar, size_t room) {
    ls_text line = {0}, notes = {0};
    ls_add_printable(&line, bar->label, strlen(bar->label));
    shorten(&line, ls_min_size(LONGEST_LABEL, room / 2));
    add_notes(&notes, bar, room - line.length);

    const size_t taken = line.length + strlen(" []") + notes.length;
    if (!isnan(bar->fraction) && taken + CELL_STEP <= room) {
        const size_t cells = ls_min_size((room - taken) / CELL_STEP * CELL_STEP, MOST_CELLS);
        ls_text_printf(&line, " [");
        for (size_t cell = 0; cell < cells; cell++)
            ls_text_append(&line, (double)cell + 1 <= bar->fraction * (double)cells ? "#" : ".", 1);
        ls_text_printf(&line, "]");
    }

    ls_text_printf(&line, "%s", ls_text_string(&notes));
    shorten(&line, room);
    ls_status_draw(ls_text_string(&line));
    ls_text_release(&line);
    ls_text_release(&notes);
}

void ls_bar_show(const ls_bar *bar) {
    const size_t columns = ls_status_columns();
    if (columns) {
        draw(bar, columns - 1);
        return;
    }

    ls_text line = {0}, notes = {0};
    add_notes(&notes, bar, SIZE_MAX);
    ls_text_printf(&line, "%s:%s", bar->label, ls_text_string(&notes));
    ls_print_status(ls_text_string(&line));
    ls_text_release(&line);
    ls_text_release(&notes);
}
