/* Pieces of a line of text, and the numbers in them. Nothing here depends on the locale. */
#ifndef LS_DATA_SPAN_H
#define LS_DATA_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *at, *end;
} ls_span;

static inline size_t ls_span_length(ls_span span) {
    return (size_t)(span.end - span.at);
}

static inline ls_span ls_span_of(const char *string) {
    return (ls_span){string, string + strlen(string)};
}

/* Spaces, tabs and other control characters, but not NUL, which no text holds. */
static inline bool ls_is_blank(char c) {
    return (unsigned char)(c - 1) < ' ';
}

static inline void ls_span_skip_blanks(ls_span *span) {
    while (span->at < span->end && ls_is_blank(*span->at))
        span->at++;
}

ls_span ls_span_trim(ls_span span);

/* Takes the next word off the front: what lies between blanks, or a string in double quotes, with them.
 * It is empty if there is none. */
ls_span ls_span_take_word(ls_span *rest);
size_t ls_span_count_words(ls_span line);

/* Takes everything before the next `separator` off the front, and the separator. */
ls_span ls_span_take_until(ls_span *rest, char separator);

/* Takes `prefix`, in any case, off the front, if it is there. */
bool ls_span_take_prefix(ls_span *rest, const char *prefix);

/* Takes everything up to the end of `phrase` off the front, if it is there. */
bool ls_span_take_through(ls_span *rest, const char *phrase);

static inline bool ls_span_has(ls_span span, const char *phrase) {
    return ls_span_take_through(&span, phrase);
}

/* Takes UTF-8's byte order mark off the front. Files that were joined have one at the start of any line. */
static inline void ls_span_skip_byte_order_mark(ls_span *span) {
    ls_span_take_prefix(span, "\xef\xbb\xbf");
}

bool ls_span_equal(ls_span a, ls_span b);
bool ls_span_is(ls_span span, const char *string);
bool ls_span_is_any_case(ls_span span, const char *string);

/* Takes a number off the front, correctly rounded: decimal, with an exponent as C or Fortran writes it,
 * or nan or inf. Returns false, and takes nothing, if there is none. */
bool ls_span_take_number(ls_span *rest, double *value);

/* Whether the whole span is one number, or one of T, true, 1 and their opposites. */
bool ls_span_to_number(ls_span span, double *value);
bool ls_span_to_truth(ls_span span, bool *truth);

/* The start of a user's text, fit for a message: ls_show(span).text. */
typedef struct {
    char text[64];
} ls_shown;
ls_shown ls_show(ls_span span);

#endif
