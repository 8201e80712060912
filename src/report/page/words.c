#include "report/page/words.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/printable.h"

enum { NAME_BYTES = 100, SPELLING_CAPACITY = 8 };

/* Spells the character at `text`, and returns how many bytes it had. */
static size_t spell(const char *text, char spelling[SPELLING_CAPACITY]) {
    const size_t length = *text == '\n' ? 1 : ls_printable_length(text, strnlen(text, SPELLING_CAPACITY));
    if (!length) {
        snprintf(spelling, SPELLING_CAPACITY, "\\x%02x", (unsigned char)*text);
        return 1;
    }

    if (strchr("<>&\"'", *text))
        snprintf(spelling, SPELLING_CAPACITY, "&#%d;", *text);
    else
        snprintf(spelling, SPELLING_CAPACITY, "%.*s", (int)length, text);
    return length;
}

bool ls_put_text(ls_text *html, const char *text, size_t most) {
    for (size_t used = 0; *text && used < most;) {
        char spelling[SPELLING_CAPACITY];
        text += spell(text, spelling);
        ls_text_append(html, spelling, strlen(spelling));
        used += strlen(spelling);
    }
    if (*text) ls_text_printf(html, "…");
    return !*text;
}

static LS_PRINTF(1) ls_phrase phrase_of(const char *format, ...) {
    ls_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static ls_phrase escaped(const char *start, const char *text, size_t most) {
    ls_text html = {0};
    ls_put_text(&html, text, most);
    const ls_phrase phrase = phrase_of("%s%s", start, ls_text_string(&html));
    ls_text_release(&html);
    return phrase;
}

ls_phrase ls_name_html(const char *name) {
    return escaped("", name, NAME_BYTES);
}

ls_phrase ls_path_html(const char *path) {
    const size_t length = strlen(path);
    const char *tail = path + (length > NAME_BYTES ? length - NAME_BYTES : 0);
    while (tail > path && (*tail & 0xc0) == 0x80)
        tail++;
    return escaped(tail > path ? "…" : "", tail, 2 * (size_t)NAME_BYTES);
}

ls_phrase ls_file_name_html(const char *path) {
    const char *slash = strrchr(path, '/');
    return ls_path_html(slash ? slash + 1 : path);
}

ls_phrase ls_integer_html(size_t value) {
    if (value < 1000) return phrase_of("%zu", value);
    return phrase_of("%s,%03zu", ls_integer_html(value / 1000).text, value % 1000);
}

ls_phrase ls_count_html(size_t count, const char *noun) {
    return phrase_of("%s %s%s", ls_integer_html(count).text, noun, count == 1 ? "" : "s");
}

ls_phrase ls_number_html(double value) {
    const double size = fabs(value);
    const char *sign = value < 0 ? "−" : "";
    if (!isfinite(value)) return phrase_of("%s", isnan(value) ? "–" : "not finite");
    if (size == 0) return phrase_of("0");
    if (size < 1e-3 || size >= 1e7) return phrase_of("%s%.2e", sign, size);
    if (size >= 99.95) return phrase_of("%s%s", sign, ls_integer_html((size_t)(size + 0.5)).text);
    return phrase_of("%s%#.3g", sign, size);
}

ls_phrase ls_seconds_html(double seconds) {
    if (seconds < 1) return phrase_of("%s ms", ls_number_html(1000 * seconds).text);
    if (seconds < 120) return phrase_of("%s s", ls_number_html(seconds).text);
    return seconds < 7200 ? phrase_of("%s min", ls_number_html(seconds / 60).text)
                          : phrase_of("%s h", ls_number_html(seconds / 3600).text);
}

ls_unit_html ls_unit_of(const ls_findings *run, ls_label label) {
    static const char *const per[LS_LABEL_COUNT] = {"atom", "Å", "Å³"};
    const char *given = run->energy_unit ? run->energy_unit : "unit";
    const char *energy = strcasecmp(given, "eV") == 0 ? "eV" : given;
    const ls_phrase plain = phrase_of("%s/%s", ls_name_html(energy).text, per[label]);
    return strcmp(energy, "eV") == 0 ? (ls_unit_html){1000, phrase_of("m%s", plain.text), plain}
                                     : (ls_unit_html){1, plain, plain};
}

bool ls_have_one_unit(const ls_findings *a, const ls_findings *b) {
    return strcmp(ls_unit_of(a, LS_ENERGY).name.text, ls_unit_of(b, LS_ENERGY).name.text) == 0;
}

ls_phrase ls_error_html(const ls_findings *run, ls_label label, double value) {
    if (isnan(value)) return ls_number_html(value);
    return phrase_of("<data value=\"%.8g\">%s</data>", value,
                     ls_number_html(ls_unit_of(run, label).factor * value).text);
}

const char *ls_label_title(ls_label label) {
    static const char *const titles[LS_LABEL_COUNT] = {"Energy", "Force", "Stress"};
    return titles[label];
}

ls_phrase ls_set_title(const ls_findings *run, const ls_set_findings *set) {
    static const char *const titles[LS_STAGE_COUNT] = {"Training", "Validation", "Test"};
    bool is_numbered = false;
    for (size_t i = 0; i < run->set_count; i++)
        is_numbered |= run->sets[i].stage == set->stage && run->sets[i].index > 0;
    return is_numbered ? phrase_of("%s %zu", titles[set->stage], set->index)
                       : phrase_of("%s", titles[set->stage]);
}

ls_phrase ls_set_extent(const ls_set_findings *set) {
    if (set->measured == set->frames) return ls_count_html(set->frames, "frame");
    return phrase_of("a sample of %s of the %s", ls_integer_html(set->measured).text,
                     ls_count_html(set->frames, "frame").text);
}
