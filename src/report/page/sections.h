/* The parts of a page, in their order. One that has nothing to show writes nothing. */
#ifndef LS_REPORT_PAGE_SECTIONS_H
#define LS_REPORT_PAGE_SECTIONS_H

#include "report/page/plot.h"

enum { LS_MOST_DRAWN_RUNS = 8 }; /* one for each colour */

typedef struct {
    ls_text *html;
    const ls_findings *runs;
    size_t count, drawn; /* all are in the first table, and the first `drawn` in the rest */
} ls_page;

void ls_draw_headline(const ls_page *page);
void ls_draw_learning(const ls_page *page);
void ls_draw_parity(const ls_page *page);
void ls_draw_uncertainty(const ls_page *page);
void ls_draw_species(const ls_page *page);
void ls_draw_config_types(const ls_page *page);
void ls_draw_worst(const ls_page *page);
void ls_draw_physics(const ls_page *page);
void ls_draw_dimers(const ls_page *page);
void ls_draw_ranks(const ls_page *page);
void ls_draw_settings(const ls_page *page);

/* For the top of the page. */
void ls_put_physics_failures(const ls_page *page);

/* `title` and `lead` are HTML. */
void ls_section_start(const ls_page *page, const char *id, const char *title, const char *lead);
void ls_section_end(const ls_page *page);

/* A section that shows the same thing for several sets: for each set of one run, or for the first of each
 * run. */
typedef struct {
    const char *id, *title, *lead;
    /* Counts the kinds of thing that a set has to show. A set with none is left out, and one with no more
     * than an earlier set is folded away. */
    size_t (*kinds)(const ls_set_findings *set);
    void (*draw)(ls_text *html, const ls_findings *run, const ls_set_findings *set);
} ls_set_section;

void ls_draw_for_sets(const ls_page *page, const ls_set_section *section);

/* Of energy, forces and stress, how many the set has. */
size_t ls_count_labels(const ls_set_findings *set);

/* The class that gives a colour to a run among several, or to a set of the only run. */
const char *ls_run_colour(size_t run);
const char *ls_stage_colour(ls_stage stage);

/* The run's folder, as a key of that colour. */
void ls_put_run_key(const ls_page *page, size_t run);

/* A legend of the drawn runs, if there are several. */
void ls_put_run_keys(const ls_page *page);

/* A cell with a number, and behind it a bar for its share of `largest`. */
void ls_put_bar_cell(ls_text *html, const char *number, double value, double largest);

#endif
