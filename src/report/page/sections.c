#include "report/page/sections.h"

#include <math.h>

void ls_section_start(const ls_page *page, const char *id, const char *title, const char *lead) {
    ls_text_printf(page->html, "<section id=\"%s\"><h2>%s</h2><p class=\"lead\">%s</p>\n", id, title, lead);
}

void ls_section_end(const ls_page *page) {
    ls_text_printf(page->html, "</section>\n");
}

const char *ls_run_colour(size_t run) {
    static const char *const colours[LS_MOST_DRAWN_RUNS] = {"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"};
    return run < LS_MOST_DRAWN_RUNS ? colours[run] : "grey";
}

const char *ls_stage_colour(ls_stage stage) {
    return stage == LS_STAGE_TEST ? "c0" : stage == LS_STAGE_VALIDATE ? "c1" : "grey";
}

void ls_put_run_key(const ls_page *page, size_t run) {
    ls_put_key(page->html, ls_run_colour(run), ls_path_html(page->runs[run].folder).text);
}

void ls_put_run_keys(const ls_page *page) {
    if (page->count == 1) return;
    ls_text_printf(page->html, "<p class=\"keys\">");
    for (size_t run = 0; run < page->drawn; run++)
        ls_put_run_key(page, run);
    ls_text_printf(page->html, "</p>\n");
}

void ls_put_bar_cell(ls_text *html, const char *number, double value, double largest) {
    const double share = isnan(value) || largest == 0 ? 0 : fmin(value / largest, 1);
    ls_text_printf(html, "<td class=\"bar\" style=\"--share:%.0f%%\">%s</td>", 100 * share, number);
}

size_t ls_count_labels(const ls_set_findings *set) {
    size_t count = 0;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        count += set->parity[label].points > 0;
    return count;
}

static void draw_set(const ls_page *page, const ls_set_section *section, size_t index,
                     const ls_set_findings *set, bool is_open) {
    const ls_findings *run = &page->runs[index];
    const char *colour = page->count > 1 ? ls_run_colour(index) : ls_stage_colour(set->stage);
    ls_text_printf(page->html, "<details class=\"%s\"%s><summary>", colour, is_open ? " open=\"\"" : "");
    if (page->count > 1) ls_put_run_key(page, index);
    ls_text_printf(page->html, "<b>%s</b> <span>%s of %s</span></summary>\n", ls_set_title(run, set).text,
                   ls_set_extent(set).text, ls_file_name_html(set->path).text);
    section->draw(page->html, run, set);
    ls_text_printf(page->html, "</details>\n");
}

void ls_draw_for_sets(const ls_page *page, const ls_set_section *section) {
    size_t most = 0;
    for (size_t index = 0; index < page->drawn; index++) {
        const ls_findings *run = &page->runs[index];
        for (const ls_set_findings *set = run->sets; set < run->sets + run->set_count; set++) {
            const size_t kinds = set->measured ? section->kinds(set) : 0;
            if (!kinds) continue;
            if (!most) ls_section_start(page, section->id, section->title, section->lead);
            draw_set(page, section, index, set, kinds > most || page->count > 1);
            most = ls_max_size(most, kinds);
            if (page->count > 1) break;
        }
    }
    if (most) ls_section_end(page);
}
