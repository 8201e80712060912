/* The errors that a committee makes against those that it expects, on log scales. */
#include <math.h>
#include <stdio.h>

#include "report/page/sections.h"

static ls_axis axis_of(ls_bounds logs, double factor, const char *title) {
    return (ls_axis){
        {factor * pow(10, logs.low), factor * pow(10, logs.high)}, .is_log = true, .title = title};
}

static void draw_plot(ls_text *html, const ls_expectation *found, const ls_unit_html *unit) {
    ls_phrase expected, made;
    snprintf(expected.text, sizeof expected.text, "Expected error (%.200s)", unit->name.text);
    snprintf(made.text, sizeof made.text, "True error (%.200s)", unit->name.text);
    ls_plot plot = {html, axis_of(found->cloud.x, unit->factor, expected.text),
                    axis_of(found->cloud.y, unit->factor, made.text), LS_PARITY_ROWS, 0};

    ls_plot_open(&plot, "True errors against expected ones");
    ls_plot_segment(&plot, "rule", plot.x.range, plot.y.range);
    ls_plot_cloud(&plot, &found->cloud);
    if (found->bin_count > 1) {
        ls_path_open(&plot, "line trend");
        for (size_t bin = 0; bin < found->bin_count; bin++)
            ls_path_to(&plot, unit->factor * found->bins[bin].expected, unit->factor * found->bins[bin].made);
        ls_path_close(&plot);
    }
    ls_plot_close(&plot);
}

static void draw_figure(ls_text *html, const ls_findings *run, const ls_expectation *found,
                        ls_expectation_kind kind) {
    static const struct {
        const char *title, *noun, *measure;
        ls_label label;
    } kinds[LS_EXPECTATION_KINDS] = {
        [LS_OF_ATOMS] = {"Force of an atom", "atom", "mean", LS_FORCES},
        [LS_OF_WORST_ATOMS] = {"Largest of a frame", "frame", "mean", LS_FORCES},
        [LS_OF_ENERGIES] = {"Energy", "frame", "RMS", LS_ENERGY},
    };
    const ls_label label = kinds[kind].label;
    const ls_unit_html unit = ls_unit_of(run, label);
    ls_text_printf(html, "<figure><h3>%s</h3>", kinds[kind].title);
    draw_plot(html, found, &unit);

    ls_text_printf(html, "<figcaption>%s. The %s error is %s %s, and %s was expected.",
                   ls_count_html(found->cloud.points, kinds[kind].noun).text, kinds[kind].measure,
                   ls_error_html(run, label, found->made).text, unit.name.text,
                   ls_error_html(run, label, found->expected).text);
    if (found->bin_count && !isnan(found->correlation))
        ls_text_printf(html, " The rank correlation is %.2f.", found->correlation);
    ls_text_printf(html, "</figcaption></figure>\n");
}

static size_t count_kinds(const ls_set_findings *set) {
    size_t count = 0;
    for (ls_expectation_kind kind = 0; kind < LS_EXPECTATION_KINDS; kind++)
        count += set->expectations[kind].cloud.points > 0;
    return count;
}

static void draw_set(ls_text *html, const ls_findings *run, const ls_set_findings *set) {
    ls_text_printf(html, "<div class=\"charts\">");
    for (ls_expectation_kind kind = 0; kind < LS_EXPECTATION_KINDS; kind++)
        if (set->expectations[kind].cloud.points) draw_figure(html, run, &set->expectations[kind], kind);
    ls_text_printf(html, "</div>");
}

void ls_draw_uncertainty(const ls_page *page) {
    static const ls_set_section section = {
        "uncertainty", "Uncertainty",
        "The committee’s errors against those that it expects from its spread. The solid line averages "
        "points of like expectation, and follows the dashed one if the committee knows how wrong it is.",
        count_kinds, draw_set};
    ls_draw_for_sets(page, &section);
}
