/* Predictions against labels, with the errors beneath on a scale of their own. */
#include <stdio.h>

#include "report/page/sections.h"

static ls_phrase axis_title(const char *what, const ls_phrase *unit) {
    ls_phrase title;
    snprintf(title.text, sizeof title.text, "%s (%.200s)", what, unit->text);
    return title;
}

static void draw_figure(ls_text *html, const ls_findings *run, const ls_set_findings *set, ls_label label) {
    static const char *const nouns[LS_LABEL_COUNT] = {"frame", "component", "component"};
    const ls_cloud *parity = &set->parity[label], *residuals = &set->residuals[label];
    const ls_unit_html unit = ls_unit_of(run, label);
    const ls_phrase predicted = axis_title("Predicted", &unit.plain_name),
                    given = axis_title("Label", &unit.plain_name), error = axis_title("Error", &unit.name);
    ls_text_printf(html, "<figure><h3>%s</h3>", ls_label_title(label));

    ls_plot plot = {
        html, {.range = parity->x}, {.range = parity->y, .title = predicted.text}, LS_PARITY_ROWS, 0};
    ls_plot_open(&plot, "Predictions against labels");
    ls_plot_segment(&plot, "rule", parity->x, parity->y);
    ls_plot_cloud(&plot, parity);
    ls_plot_close(&plot);

    plot.x.title = given.text;
    plot.y = (ls_axis){.range = {unit.factor * residuals->y.low, unit.factor * residuals->y.high},
                       .title = error.text};
    plot.height = LS_RESIDUAL_ROWS;
    ls_plot_open(&plot, "Errors against labels");
    ls_plot_segment(&plot, "rule", parity->x, (ls_bounds){0, 0});
    ls_plot_cloud(&plot, residuals);
    ls_plot_close(&plot);

    ls_text_printf(html, "<figcaption>%s%s.", ls_count_html(parity->points, nouns[label]).text,
                   label == LS_ENERGY && run->has_shifts ? ", less the model’s shifts" : "");
    const size_t beyond = ls_max_size(parity->beyond, residuals->beyond);
    if (beyond)
        ls_text_printf(html, " <span class=\"alarm\">Beyond the axes, and drawn at the edge: %s.</span>",
                       ls_integer_html(beyond).text);
    ls_text_printf(html, "</figcaption></figure>\n");
}

static void draw_set(ls_text *html, const ls_findings *run, const ls_set_findings *set) {
    ls_text_printf(html, "<div class=\"charts\">");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (set->parity[label].points) draw_figure(html, run, set, label);
    ls_text_printf(html, "</div>");
}

void ls_draw_parity(const ls_page *page) {
    static const ls_set_section section = {"parity", "Parity",
                                           "A perfect model lies on the dashed lines. Points that would "
                                           "overlap share a dot, which is then stronger.",
                                           ls_count_labels, draw_set};
    ls_draw_for_sets(page, &section);
}
