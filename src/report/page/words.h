/* Texts and numbers as HTML. Whatever comes from a user's file reaches the page through the first four. */
#ifndef LS_REPORT_PAGE_WORDS_H
#define LS_REPORT_PAGE_WORDS_H

#include "base/text.h"
#include "report/findings.h"

/* Appends text, escaped, in about `most` bytes. A byte that is not UTF-8 or cannot be seen is spelt \xNN.
 * Says whether all of it had room. */
bool ls_put_text(ls_text *html, const char *text, size_t most);

/* The same for a name, which loses its end if it is long, and for a path, which loses its start. */
ls_phrase ls_name_html(const char *name);
ls_phrase ls_path_html(const char *path);
ls_phrase ls_file_name_html(const char *path); /* without its folder */

ls_phrase ls_integer_html(size_t value);                 /* 12,345 */
ls_phrase ls_count_html(size_t count, const char *noun); /* 1,024 ranks */
ls_phrase ls_number_html(double value);                  /* three digits or more; a dash for NaN */
ls_phrase ls_seconds_html(double seconds);

/* How errors of a label are shown: in meV if the model has eV, and else in its own unit. */
typedef struct {
    double factor;
    ls_phrase name, plain_name; /* after the factor, and before */
} ls_unit_html;

ls_unit_html ls_unit_of(const ls_findings *run, ls_label label);
bool ls_have_one_unit(const ls_findings *a, const ls_findings *b);

/* A value in that unit, which carries the model's own in full as an attribute. */
ls_phrase ls_error_html(const ls_findings *run, ls_label label, double value);

const char *ls_label_title(ls_label label);                                 /* Energy */
ls_phrase ls_set_title(const ls_findings *run, const ls_set_findings *set); /* Test, or Test 1 */
ls_phrase ls_set_extent(const ls_set_findings *set); /* 500 frames, or a sample of 500 of the 9,000 frames */

#endif
