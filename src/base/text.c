#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/memory.h"

static bool make_room(ls_text *text, size_t extra) {
    if (!text->out_of_memory && LS_RESERVE(text->bytes, text->capacity, text->length + extra + 1) != LS_OK)
        text->out_of_memory = true;
    return !text->out_of_memory;
}

void ls_text_append(ls_text *text, const char *bytes, size_t length) {
    if (!make_room(text, length)) return;
    if (length) memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void ls_text_printf(ls_text *text, const char *format, ...) {
    locale_t hosts = ls_use_c_locale();
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    if (length >= 0 && make_room(text, (size_t)length)) {
        va_start(arguments, format);
        vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
        va_end(arguments);
        text->length += (size_t)length;
    }

    uselocale(hosts);
}

void ls_text_number(ls_text *text, double value) {
    locale_t hosts = ls_use_c_locale();
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value) break;
    }
    uselocale(hosts);

    /* The sign of a NaN differs between processors. */
    ls_text_printf(text, "%s", value != value ? "nan" : digits);
}

const char *ls_text_string(const ls_text *text) {
    return text->bytes ? text->bytes : "";
}

ls_status ls_text_status(const ls_text *text) {
    return text->out_of_memory ? ls_fail(LS_ERR_MEMORY, "out of memory while building text") : LS_OK;
}

void ls_text_clear(ls_text *text) {
    text->length = 0;
    if (text->bytes) text->bytes[0] = '\0';
}

void ls_text_release(ls_text *text) {
    free(text->bytes);
    *text = (ls_text){0};
}

enum { LONGEST_NAME = 127 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The number of insertions, deletions, changes and swaps of neighbours that turn a into b, whatever their
 * case. Only the last three rows of the table are kept. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t n = strnlen(a, LONGEST_NAME), m = strnlen(b, LONGEST_NAME);
    size_t rows[3][LONGEST_NAME + 1];
    for (size_t j = 0; j <= m; j++)
        rows[0][j] = j;

    for (size_t i = 1; i <= n; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= m; j++) {
            const size_t changed = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = ls_min_size(changed, ls_min_size(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = ls_min_size(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[n % 3][m];
}

const char *ls_nearest_name(const char *word, const char *const *names, size_t count) {
    const char *nearest = NULL;
    size_t to_beat = 2 + strnlen(word, LONGEST_NAME) / 4;
    for (size_t i = 0; i < count; i++) {
        const size_t distance = edit_distance(word, names[i]);
        if (distance < to_beat) {
            to_beat = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

bool ls_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ls_is_among(const char *text, const char *words) {
    const size_t length = strlen(text);
    if (!length || strchr(text, ' ')) return false;

    for (const char *at = strstr(words, text); at; at = strstr(at + 1, text))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

bool ls_differ_only_in_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a) return *a == *b;
    }
}
