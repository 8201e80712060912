/* The frames with the largest errors, and where to find them. */
#include <math.h>
#include <string.h>

#include "report/page/sections.h"

/* Columns that would be empty, or the same throughout, are left out. */
typedef struct {
    bool file, line, config_type;
} columns;

static void put_row(ls_text *html, const ls_findings *run, ls_label label, const ls_bad_frame *frame,
                    columns has, double largest) {
    ls_text_printf(html, "<tr>");
    if (has.file) ls_text_printf(html, "<td class=\"text\">%s</td>", ls_path_html(frame->path).text);
    ls_text_printf(html, "<td>%zu</td>", frame->number);
    if (has.line) ls_text_printf(html, frame->line ? "<td>%zu</td>" : "<td>–</td>", frame->line);
    if (has.config_type)
        ls_text_printf(html, "<td class=\"text\">%s</td>", ls_name_html(frame->config_type).text);
    ls_text_printf(html, "<td>%s</td>", ls_integer_html(frame->atoms).text);
    ls_put_bar_cell(html, ls_error_html(run, label, frame->error).text, fabs(frame->error), largest);
    if (label == LS_FORCES)
        ls_text_printf(html, "<td>%s %zu</td>", ls_element_symbol(frame->worst_element),
                       frame->worst_atom + 1);
    ls_text_printf(html, "</tr>\n");
}

static void draw_table(ls_text *html, const ls_findings *run, const ls_set_findings *set, ls_label label) {
    const ls_bad_frame *frames = set->worst[label];
    columns has = {0};
    for (size_t i = 0; i < set->worst_counts[label]; i++) {
        has.file |= strcmp(frames[i].path, set->path) != 0;
        has.line |= frames[i].line > 0;
        has.config_type |= *frames[i].config_type != '\0';
    }

    ls_text_printf(html,
                   "<div class=\"scroll\"><table><thead><tr>%s<th>Frame</th>%s%s<th>Atoms</th><th>%s "
                   "%s<small>%s</small></th>%s</tr></thead><tbody>\n",
                   has.file ? "<th class=\"text\">File</th>" : "", has.line ? "<th>Line</th>" : "",
                   has.config_type ? "<th class=\"text\">config_type</th>" : "", ls_label_title(label),
                   label == LS_ENERGY ? "error" : "RMSE", ls_unit_of(run, label).name.text,
                   label == LS_FORCES ? "<th>Worst atom</th>" : "");
    for (size_t i = 0; i < set->worst_counts[label]; i++)
        put_row(html, run, label, &frames[i], has, fabs(frames->error));
    ls_text_printf(html, "</tbody></table></div>\n");
}

static void draw_set(ls_text *html, const ls_findings *run, const ls_set_findings *set) {
    ls_text_printf(html, "<div class=\"tables\">");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (set->worst_counts[label]) draw_table(html, run, set, label);
    ls_text_printf(html, "</div>");
}

void ls_draw_worst(const ls_page *page) {
    static const ls_set_section section = {"worst", "Worst frames",
                                           "A training frame that stands out may have a bad label. Frames, "
                                           "lines and atoms count from 1, so ASE’s index is one less.",
                                           ls_count_labels, draw_set};
    ls_draw_for_sets(page, &section);
}
