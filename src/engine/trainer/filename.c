#include "engine/trainer/filename.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_CAPACITY = 512, MOST_DIGITS = 2 };

/* Of Python's format specifications: [0][width][.precision][d|e|f|g]. */
typedef struct {
    bool pads_with_zeros;
    int width, precision;
    char type;
} style;

static bool read_digits(const char **at, int *number) {
    const size_t digits = strspn(*at, "0123456789");
    if (digits > MOST_DIGITS) return false;
    *number = digits ? (int)strtol(*at, NULL, 10) : 0;
    *at += digits;
    return true;
}

static bool read_style(const char *at, style *read) {
    *read = (style){.pads_with_zeros = *at == '0', .precision = -1};
    at += read->pads_with_zeros;
    if (!read_digits(&at, &read->width)) return false;
    if (*at == '.' && (++at, !read_digits(&at, &read->precision))) return false;
    read->type = *at;
    return !*at || (strchr("defg", *at) && !at[1]);
}

static void append_number(ls_text *name, double value, bool is_integer, style how) {
    ls_text digits = {0};
    if (how.type == 'd' || (is_integer && !how.type))
        ls_text_printf(&digits, "%.0f", fabs(value));
    else if (how.type == 'e')
        ls_text_printf(&digits, "%.*e", how.precision, fabs(value));
    else if (how.type == 'f')
        ls_text_printf(&digits, "%.*f", how.precision, fabs(value));
    else if (how.type == 'g' || how.precision >= 0)
        ls_text_printf(&digits, "%.*g", how.precision, fabs(value));
    else
        ls_text_number(&digits, fabs(value));

    const char *sign = value < 0 ? "-" : "";
    if (how.pads_with_zeros) ls_text_printf(name, "%s", sign);
    for (size_t length = digits.length + strlen(sign); length < (size_t)how.width; length++)
        ls_text_append(name, how.pads_with_zeros ? "0" : " ", 1);
    ls_text_printf(name, "%s%s", how.pads_with_zeros ? "" : sign, ls_text_string(&digits));

    name->out_of_memory |= digits.out_of_memory;
    ls_text_release(&digits);
}

static bool append_field(char *field, bool inserts_name, const ls_progress *progress, ls_text *name) {
    char *colon = strchr(field, ':');
    style how;
    if (!read_style(colon ? colon + 1 : "", &how)) return false;
    if (colon) *colon = '\0';

    double value = 0;
    bool is_integer = true;
    if (strcmp(field, "epoch") == 0)
        value = (double)progress->epoch;
    else if (strcmp(field, "step") == 0)
        value = (double)progress->steps;
    else
        is_integer = !ls_values_get(progress->values, field, &value);

    if (inserts_name) ls_text_printf(name, "%s=", field);
    append_number(name, value, is_integer, how);
    return *field != '\0';
}

ls_status ls_format_filename(const char *pattern, bool inserts_names, const ls_progress *progress,
                             ls_text *name) {
    for (const char *at = pattern; *at;) {
        const size_t plain = strcspn(at, "{}");
        ls_text_append(name, at, plain);
        at += plain;
        if (!*at) break;

        char field[FIELD_CAPACITY];
        const size_t length = strcspn(at + 1, "{}");
        if (*at != '{' || at[1 + length] != '}' || length >= sizeof field)
            return ls_fail(LS_ERR_INPUT, "the braces in the file name '%s' do not pair up", pattern);

        snprintf(field, sizeof field, "%.*s", (int)length, at + 1);
        if (!append_field(field, inserts_names, progress, name))
            return ls_fail(LS_ERR_INPUT,
                           "the file name '%s' has %.*s, but a field is {NAME}, {NAME:03d}, {NAME:.2f}, or "
                           "the like with e or g",
                           pattern, (int)length + 2, at);
        at += length + 2;
    }
    return ls_text_status(name);
}
