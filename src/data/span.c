#include "data/span.h"

#include "base/memory.h"

ls_span ls_span_trim(ls_span span) {
    ls_span_skip_blanks(&span);
    while (span.at < span.end && ls_is_blank(span.end[-1]))
        span.end--;
    return span;
}

ls_span ls_span_take_word(ls_span *rest) {
    ls_span_skip_blanks(rest);
    const char *start = rest->at, *at = start;
    if (at < rest->end && *at == '"') {
        const char *closing = memchr(at + 1, '"', (size_t)(rest->end - at - 1));
        at = closing ? closing : at;
    }

    while (at < rest->end && !ls_is_blank(*at))
        at++;
    rest->at = at;
    return (ls_span){start, at};
}

size_t ls_span_count_words(ls_span line) {
    size_t count = 0;
    while (ls_span_length(ls_span_take_word(&line)) > 0)
        count++;
    return count;
}

ls_span ls_span_take_until(ls_span *rest, char separator) {
    const char *found = memchr(rest->at, separator, ls_span_length(*rest));
    const ls_span taken = {rest->at, found ? found : rest->end};
    rest->at = found ? found + 1 : rest->end;
    return taken;
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool ls_span_take_prefix(ls_span *rest, const char *prefix) {
    const char *at = rest->at;
    for (; *prefix; at++, prefix++)
        if (at == rest->end || lower(*at) != lower(*prefix)) return false;
    rest->at = at;
    return true;
}

bool ls_span_take_through(ls_span *rest, const char *phrase) {
    const char *found = memmem(rest->at, ls_span_length(*rest), phrase, strlen(phrase));
    if (found) rest->at = found + strlen(phrase);
    return found != NULL;
}

bool ls_span_equal(ls_span a, ls_span b) {
    const size_t length = ls_span_length(a);
    return length == ls_span_length(b) && (length == 0 || memcmp(a.at, b.at, length) == 0);
}

bool ls_span_is(ls_span span, const char *string) {
    return ls_span_equal(span, ls_span_of(string));
}

bool ls_span_is_any_case(ls_span span, const char *string) {
    return ls_span_take_prefix(&span, string) && span.at == span.end;
}

bool ls_span_to_truth(ls_span span, bool *truth) {
    static const char *const spellings[] = {"F", "T", "false", "true", "0", "1", ".false.", ".true."};
    for (size_t k = 0; k < LS_COUNT(spellings); k++) {
        *truth = k % 2;
        if (ls_span_is_any_case(span, spellings[k])) return true;
    }
    return false;
}

ls_shown ls_show(ls_span span) {
    ls_shown shown = {{0}};
    const size_t length = ls_min_size(ls_span_length(span), sizeof shown.text - sizeof "...");
    for (size_t i = 0; i < length; i++) {
        const char c = span.at[i];
        shown.text[i] = (char)(c >= ' ' && c <= '~' ? c : c == '\t' ? ' ' : '?');
    }
    if (length < ls_span_length(span)) memcpy(shown.text + length, "...", sizeof "...");
    return shown;
}
