/* Building strings, and finding the name that a user meant. */
#ifndef LS_BASE_TEXT_H
#define LS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* A growing string. A zeroed one is empty. Appends cannot fail: ask ls_text_status() once, at the end. */
typedef struct {
    char *bytes;
    size_t length, capacity;
    bool out_of_memory;
} ls_text;

void ls_text_append(ls_text *text, const char *bytes, size_t length);
void ls_text_printf(ls_text *text, const char *format, ...) LS_PRINTF(2);

/* The fewest of 15, 16 or 17 significant digits that read back as the same double. */
void ls_text_number(ls_text *text, double value);

/* The text so far, which is never NULL. */
const char *ls_text_string(const ls_text *text);
ls_status ls_text_status(const ls_text *text);
void ls_text_clear(ls_text *text);
void ls_text_release(ls_text *text);

/* The one of names[count] that `word` most likely misspells, or NULL if none is close. */
const char *ls_nearest_name(const char *word, const char *const *names, size_t count);

bool ls_starts_with(const char *text, const char *prefix);

/* Whether they are the same once their digits are left out. */
bool ls_differ_only_in_numbers(const char *a, const char *b);

/* Whether `text` is one of `words`, which has a space before and after each. */
bool ls_is_among(const char *text, const char *words);

#endif
