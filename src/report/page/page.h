/* Findings as HTML. */
#ifndef LS_REPORT_PAGE_PAGE_H
#define LS_REPORT_PAGE_PAGE_H

#include "base/text.h"
#include "report/findings.h"

enum { LS_MOST_RUNS = 100 };

/* Appends a whole document, of under 5 MB. At their limits, each of up to 11 sets takes 0.3 MB, the
 * learning curves take 0.8 MB, and all else takes 0.5 MB. */
void ls_draw_page(const ls_findings *runs, size_t count, ls_text *html);

#endif
