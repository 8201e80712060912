/* The quick check of physics: its failures, which go at the top of the page, and its own section. */
#include <math.h>

#include "physics/eos.h"
#include "physics/verdict.h"
#include "physics/words.h"
#include "report/page/sections.h"

enum { HEIGHT = 150, SENTENCE_BYTES = 1000, FIT_POINTS = 40 };

static void put_flaws(const ls_page *page, const ls_findings *run, ls_severity severity) {
    const ls_physics *physics = run->physics;
    for (size_t i = 0; physics && i < physics->flaw_count; i++) {
        if (physics->flaws[i].severity != severity) continue;
        ls_text_printf(page->html, "<p class=\"note%s\">", severity == LS_FAILURE ? " bad" : "");
        if (page->count > 1) ls_text_printf(page->html, "<b>%s</b>: ", ls_path_html(run->folder).text);
        if (severity == LS_FAILURE)
            ls_text_printf(page->html, "<b class=\"alarm\">Failed a check of physics.</b> ");
        ls_put_text(page->html, physics->flaws[i].text, SENTENCE_BYTES);
        ls_text_printf(page->html, "</p>\n");
    }
}

void ls_put_physics_failures(const ls_page *page) {
    for (size_t run = 0; run < page->count; run++)
        put_flaws(page, &page->runs[run], LS_FAILURE);
}

static void put_constants(ls_text *html, const ls_elastic *elastic) {
    ls_text_printf(html, "<figure><h3>Elastic constants (GPa)</h3><table class=\"matrix\"><tbody>");
    for (size_t row = 0; row < 6; row++) {
        ls_text_printf(html, "<tr>");
        for (size_t column = 0; column < 6; column++) {
            const double constant = ls_tidy_constant(elastic->constants[row][column]);
            ls_text_printf(html, fabs(constant) < 1 ? "<td><em>%.1f</em></td>" : "<td>%.1f</td>", constant);
        }
        ls_text_printf(html, "</tr>");
    }
    ls_text_printf(html, "</tbody></table><figcaption>In the order xx, yy, zz, yz, xz, xy, with the atoms "
                         "relaxed.</figcaption></figure>\n");
}

static void put_table(ls_text *html, const ls_physics *physics) {
    ls_text line = {0};
    ls_text_printf(html, "<div class=\"scroll\"><table class=\"list\"><tbody>\n");
    for (ls_topic topic = 0; topic < LS_TOPIC_COUNT; topic++) {
        ls_text_clear(&line);
        ls_describe_physics(physics, topic, &line);
        if (!line.length) continue;

        ls_text_printf(html, "<tr><th>%s</th><td class=\"text\">", ls_topic_title(topic));
        ls_put_text(html, ls_text_string(&line), SENTENCE_BYTES);
        ls_text_printf(html, "</td></tr>\n");
    }
    ls_text_printf(html, "</tbody></table></div>\n");
    ls_text_release(&line);
}

/* With a margin, and never empty. */
static ls_bounds around(ls_bounds range) {
    const double margin = 0.07 * fmax(range.high - range.low, 1e-3);
    return (ls_bounds){range.low - margin, range.high + margin};
}

static ls_bounds widened(ls_bounds range, const double *values, size_t count, double factor) {
    for (size_t k = 0; k < count; k++)
        range = (ls_bounds){fmin(range.low, factor * values[k]), fmax(range.high, factor * values[k])};
    return range;
}

static void draw_line(ls_plot *plot, const char *classes, const double *x, const double *y, size_t count,
                      double factor) {
    ls_path_open(plot, classes);
    for (size_t k = 0; k < count; k++)
        ls_path_to(plot, x[k], factor * y[k]);
    ls_path_close(plot);
}

static void draw_eos(ls_text *html, const ls_eos *eos) {
    const ls_bounds volumes = {eos->volumes[0], eos->volumes[eos->count - 1]};
    ls_plot plot = {html,
                    {.range = around(volumes), .title = "Volume (Å³/atom)"},
                    {.range = around(widened((ls_bounds){0, 0}, eos->energies, eos->count, 1000)),
                     .title = "Energy (meV/atom)"},
                    HEIGHT,
                    0};

    ls_text_printf(html, "<figure><h3>Equation of state</h3>");
    ls_plot_open(&plot, "Energy against volume");
    ls_path_open(&plot, "line");
    for (size_t k = 0; eos->has_fit && k <= FIT_POINTS; k++) {
        const double volume = volumes.low + (volumes.high - volumes.low) * (double)k / FIT_POINTS;
        ls_path_to(&plot, volume, 1000 * ls_eos_energy(eos, volume));
    }
    ls_path_close(&plot);
    for (size_t k = 0; k < eos->count; k++)
        draw_line(&plot, "line", &eos->volumes[k], &eos->energies[k], 1, 1000);
    ls_plot_close(&plot);

    ls_text_printf(html, "<figcaption>%s</figcaption></figure>\n",
                   eos->has_fit ? "The line is Birch and Murnaghan’s fit." : "No minimum is near.");
}

static void draw_hot_run(ls_text *html, const ls_physics *physics) {
    const ls_hot_run *run = &physics->hot_run;
    const ls_bounds energies =
        widened(widened((ls_bounds){0, 0}, run->totals, run->count, 1000), run->potentials, run->count, 1000);
    ls_plot plot = {html,
                    {.range = {0, fmax(run->times[run->count - 1], 1e-3)}, .title = "Time (ps)"},
                    {.range = around(energies), .title = "Energy (meV/atom)"},
                    HEIGHT,
                    0};

    ls_text_printf(html, "<figure><h3>Hot run at %.0f K</h3>", physics->temperature);
    ls_plot_open(&plot, "Energy against time");
    draw_line(&plot, "line grey", run->times, run->potentials, run->count, 1000);
    draw_line(&plot, "line", run->times, run->totals, run->count, 1000);
    ls_plot_close(&plot);

    ls_text_printf(html, "<figcaption>");
    ls_put_key(html, "", "Total, which should be level");
    ls_put_key(html, "grey", "Potential");
    ls_text_printf(html, "%s</figcaption></figure>\n",
                   run->is_complete ? "" : "<span class=\"alarm\">It ended early.</span>");
}

/* A wall or a hole may be huge, and then just leaves the plot. */
static void draw_approach(ls_text *html, const ls_physics *physics, const ls_approach *approach) {
    const double safe = ls_safe_wall(physics);
    const double top = approach->has_hole ? fmax(1.2 * approach->wall, 2 * safe) : 10 * safe;
    ls_bounds energies = widened((ls_bounds){0, safe}, approach->energies, approach->count, 1);
    energies = (ls_bounds){fmax(energies.low, -top / 2), fmin(energies.high, top)};
    ls_plot plot = {html,
                    {.range = {0, fmax(1.05 * approach->distances[0], 1)}, .title = "Distance (Å)"},
                    {.range = around(energies), .title = "Energy (eV)"},
                    HEIGHT,
                    0};

    ls_text_printf(html, "<figure><h3>%s pushed together</h3>", ls_name_html(approach->pair).text);
    ls_plot_open(&plot, "Energy against distance");
    ls_plot_segment(&plot, "rule", plot.x.range, (ls_bounds){safe, safe});
    draw_line(&plot, "line", approach->distances, approach->energies, approach->count, 1);
    ls_plot_close(&plot);

    ls_text_printf(html, "<figcaption>%s%s</figcaption></figure>\n",
                   approach->wall < safe ? "<span class=\"alarm\">The wall stays below the dashes.</span>"
                                         : "The wall passes the dashes, as it must.",
                   approach->has_hole ? " A hole lies behind it." : "");
}

static void draw_run(const ls_page *page, size_t index) {
    ls_text *html = page->html;
    const ls_physics *physics = page->runs[index].physics;
    if (page->count > 1) {
        ls_text_printf(html, "<p>");
        ls_put_run_key(page, index);
        ls_text_printf(html, "</p>");
    }
    put_flaws(page, &page->runs[index], LS_DOUBT);
    put_table(html, physics);

    ls_text_printf(html, "<div class=\"charts %s\">", ls_run_colour(index));
    if (physics->eos.count) draw_eos(html, &physics->eos);
    if (physics->elastic.is_known) put_constants(html, &physics->elastic);
    if (physics->hot_run.count) draw_hot_run(html, physics);
    for (size_t i = 0; i < physics->approach_count; i++)
        draw_approach(html, physics, &physics->approaches[i]);
    ls_text_printf(html, "</div>");
}

void ls_draw_physics(const ls_page *page) {
    size_t drawn = 0;
    for (size_t index = 0; index < page->drawn; index++) {
        if (!page->runs[index].physics) continue;
        if (!drawn++)
            ls_section_start(
                page, "physics", "Physics",
                "A quick check on the most strongly bound training frame. Compare its numbers with "
                "those of your reference method. <code>lockstep check</code> makes the whole check, "
                "on any structure.");
        draw_run(page, index);
    }
    if (drawn) ls_section_end(page);
}
