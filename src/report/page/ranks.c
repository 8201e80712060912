/* Where each rank's time went. */
#include <math.h>

#include "report/page/sections.h"

enum { MOST_ROWS = 32 }; /* more ranks share rows */

static const char *const part_names[LS_STEP_PARTS] = {"Compute", "Sync", "Optimizer", "Waiting"};
static const char *const part_colours[LS_STEP_PARTS] = {"c0", "c1", "c2", "grey"};

static double step_of(const ls_rank_times *rank) {
    double seconds = 0;
    for (size_t part = 0; part < LS_STEP_PARTS; part++)
        seconds += rank->seconds[part];
    return seconds;
}

static double longest_step(const ls_findings *run) {
    double longest = 0;
    for (size_t rank = 0; rank < run->rank_count; rank++)
        longest = fmax(longest, step_of(&run->ranks[rank]));
    return longest;
}

/* A row that stands for several ranks shows the one that computes longest, since the others wait for it. */
static void put_row(ls_text *html, const ls_findings *run, size_t first, size_t end, double longest) {
    size_t shown = first;
    double peak = 0;
    for (size_t rank = first; rank < end; rank++) {
        if (run->ranks[rank].seconds[LS_COMPUTE] > run->ranks[shown].seconds[LS_COMPUTE]) shown = rank;
        peak = fmax(peak, run->ranks[rank].peak_megabytes);
    }

    const double *seconds = run->ranks[shown].seconds;
    ls_text_printf(html, "<tr><th>%zu", shown);
    if (end - first > 1) ls_text_printf(html, " <em>of %zu–%zu</em>", first, end - 1);
    ls_text_printf(html, "</th><td class=\"wide\"><div class=\"stack\">");
    for (size_t part = 0; part < LS_STEP_PARTS; part++)
        ls_text_printf(html, "<i class=\"%s\" style=\"width:%.1f%%\"></i>", part_colours[part],
                       100 * seconds[part] / longest);
    ls_text_printf(html, "</div></td>");
    for (size_t part = 0; part < LS_STEP_PARTS; part++)
        ls_text_printf(html, "<td><data value=\"%.8g\">%s</data></td>", seconds[part],
                       ls_number_html(1000 * seconds[part]).text);
    ls_text_printf(html, "<td>%s</td></tr>\n", ls_number_html(peak).text);
}

static void draw_run(const ls_page *page, size_t index, double longest) {
    ls_text *html = page->html;
    const ls_findings *run = &page->runs[index];
    const size_t ranks_a_row = ls_divide_up(run->rank_count, MOST_ROWS);

    ls_text_printf(html, "<p class=\"launch\">");
    if (page->count > 1) ls_put_run_key(page, index);
    ls_text_printf(html, "<b>%s frames a second</b> on %s of %s.",
                   ls_number_html(run->frames_per_second).text, ls_count_html(run->rank_count, "rank").text,
                   ls_count_html(run->threads, "thread").text);
    if (ranks_a_row > 1)
        ls_text_printf(html,
                       " A row shows the rank that computes longest among %zu, and their highest memory.",
                       ranks_a_row);

    ls_text_printf(html, "</p><div class=\"scroll\"><table><thead><tr><th class=\"text\">Rank</th><th "
                         "class=\"text\">Mean step</th>");
    for (size_t part = 0; part < LS_STEP_PARTS; part++) {
        ls_text_printf(html, "<th>");
        ls_put_key(html, part_colours[part], part_names[part]);
        ls_text_printf(html, "<small>ms</small></th>");
    }
    ls_text_printf(html, "<th>Peak memory<small>MiB</small></th></tr></thead><tbody>\n");

    for (size_t first = 0; first < run->rank_count; first += ranks_a_row)
        put_row(html, run, first, ls_min_size(first + ranks_a_row, run->rank_count), longest);
    ls_text_printf(html, "</tbody></table></div>\n");
}

void ls_draw_ranks(const ls_page *page) {
    double longest = 0;
    bool is_pending = false;
    for (const ls_findings *run = page->runs; run < page->runs + page->drawn; run++) {
        longest = fmax(longest, longest_step(run));
        is_pending |= run->state != LS_RUN_FINISHED;
    }
    if (longest == 0 && !is_pending) return;

    ls_section_start(page, "time", "Where the time went",
                     longest == 0 ? "The ranks’ times are recorded when a run finishes."
                                  : "Compute is the rank’s frames, and sync the exchange of gradients. Much "
                                    "sync calls for fewer ranks with more "
                                    "threads; much optimizer or waiting, for a larger batch.");
    for (size_t index = 0; index < page->drawn; index++)
        if (longest_step(&page->runs[index]) > 0) draw_run(page, index, longest);
    ls_section_end(page);
}
