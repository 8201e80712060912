/* Dimer curves, over the distances that the training frames have. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "report/page/sections.h"

enum { HEIGHT = 150, HISTOGRAM_HEIGHT = 30 };

static const ls_dimer *find_dimer(const ls_findings *run, const char *name) {
    for (size_t i = 0; i < run->dimer_count; i++)
        if (strcmp(run->dimers[i].name, name) == 0) return &run->dimers[i];
    return NULL;
}

/* The closest approach in the data, or a guess at it. */
static double nearest_known(const ls_dimer *dimer) {
    return dimer->pairs ? dimer->covered.low : dimer->cutoff / 3;
}

/* Widens the range to hold the curve. A wall or a hole may be thousands of times as deep as the well, and
 * then just leaves the plot. */
static ls_bounds energy_range(const ls_dimer *dimer, ls_bounds range) {
    enum { DEPTHS = 3 };
    double depth = 0;
    for (size_t k = 0; k < LS_DIMER_POINTS; k++)
        if (dimer->distances[k] >= nearest_known(dimer) && isfinite(dimer->energies[k]))
            depth = fmax(depth, fabs(dimer->energies[k]));

    for (size_t k = 0; k < LS_DIMER_POINTS; k++) {
        const double energy = fmax(fmin(dimer->energies[k], DEPTHS * depth), -DEPTHS * depth);
        range = (ls_bounds){fmin(range.low, energy), fmax(range.high, energy)};
    }
    return range;
}

/* Whether two atoms that came much closer than in any training frame would be no worse off. */
static bool lacks_wall(const ls_dimer *dimer) {
    size_t k = 0;
    while (k + 1 < LS_DIMER_POINTS && dimer->distances[k] < nearest_known(dimer))
        k++;
    return dimer->pairs && k > 0 && !(dimer->energies[0] > dimer->energies[k]);
}

static void draw_coverage(const ls_plot *plot, const ls_dimer *dimer) {
    if (!dimer->pairs) return;
    const double left = ls_plot_x(plot, dimer->covered.low),
                 width = ls_plot_x(plot, dimer->cutoff) / LS_DISTANCE_BINS;
    ls_text_printf(plot->html,
                   "<rect class=\"covered\" x=\"%.1f\" width=\"%.1f\" height=\"%d\"/><path "
                   "class=\"histogram\" d=\"M0 %d",
                   left, fmax(ls_plot_x(plot, dimer->covered.high) - left, 1), HEIGHT, HEIGHT);

    size_t most = 1;
    for (size_t bin = 0; bin < LS_DISTANCE_BINS; bin++)
        most = ls_max_size(most, dimer->histogram[bin]);
    for (size_t bin = 0; bin < LS_DISTANCE_BINS; bin++)
        ls_text_printf(plot->html, "V%.0fh%.4g",
                       HEIGHT - ceil(HISTOGRAM_HEIGHT * sqrt((double)dimer->histogram[bin] / (double)most)),
                       width);
    ls_text_printf(plot->html, "V%dz\"/>", HEIGHT);
}

static void put_caption(const ls_page *page, const ls_findings *first, const ls_dimer *dimer) {
    ls_text_printf(page->html, "<figcaption>");
    if (dimer->pairs)
        ls_text_printf(page->html, "Data from <data value=\"%.8g\">%.2f</data> to %.2f Å.",
                       dimer->covered.low, dimer->covered.low, dimer->covered.high);
    else if (first->surveyed_frames)
        ls_text_printf(page->html, "<span class=\"alarm\">No such pair in the data.</span>");
    if (page->count == 1 && lacks_wall(dimer))
        ls_text_printf(page->html, " <span class=\"alarm\">No repulsive wall.</span>");
    ls_text_printf(page->html, "</figcaption>");
}

static void draw_figure(const ls_page *page, const ls_findings *first, const ls_dimer *dimer) {
    const ls_dimer *curves[LS_MOST_DRAWN_RUNS] = {0};
    ls_bounds energies = {0, 0};
    double cutoff = 0;
    for (size_t i = 0; i < page->drawn; i++) {
        const ls_findings *run = &page->runs[i];
        curves[i] = ls_have_one_unit(run, first) ? find_dimer(run, dimer->name) : NULL;
        if (!curves[i]) continue;
        energies = energy_range(curves[i], energies);
        cutoff = fmax(cutoff, curves[i]->cutoff);
    }

    const double span = fmax(energies.high - energies.low, 1e-6);
    ls_phrase title;
    snprintf(title.text, sizeof title.text, "Energy (%.200s)", ls_name_html(first->energy_unit).text);
    ls_plot plot = {page->html,
                    {.range = {0, cutoff}, .title = "Distance (Å)"},
                    {.range = {energies.low - 0.28 * span, energies.high + 0.05 * span}, .title = title.text},
                    HEIGHT,
                    0};

    ls_text_printf(page->html, "<figure><h3>%s</h3>", ls_name_html(dimer->name).text);
    ls_plot_open(&plot, "Energy against distance");
    draw_coverage(&plot, dimer);
    ls_plot_segment(&plot, "rule", plot.x.range, (ls_bounds){0, 0});

    for (size_t i = 0; i < page->drawn; i++) {
        if (!curves[i]) continue;
        char classes[32];
        snprintf(classes, sizeof classes, "line %s", ls_run_colour(i));
        ls_path_open(&plot, classes);
        for (size_t k = 0; k < LS_DIMER_POINTS; k++)
            if (!isnan(curves[i]->energies[k]))
                ls_path_to(&plot, curves[i]->distances[k], curves[i]->energies[k]);
        ls_path_close(&plot);
    }
    ls_plot_close(&plot);

    put_caption(page, first, dimer);
    ls_text_printf(page->html, "</figure>\n");
}

static void write_lead(const ls_page *page, const ls_findings *first, ls_text *lead) {
    ls_text_printf(lead, "Two atoms alone, relative to the two apart. Unless it was trained on dimers, the "
                         "model extrapolates here: "
                         "look for a smooth curve and a repulsive wall, which keeps atoms apart in hot "
                         "dynamics and which ZBL adds.");
    if (!first->surveyed_frames) {
        ls_text_printf(lead, " Without the training frames, the distances that they cover are not known.");
    } else {
        ls_text_printf(lead, " The shading and the bars show the distances in ");
        if (first->surveyed_frames < first->training_frames)
            ls_text_printf(lead, "a sample of %s of ", ls_integer_html(first->surveyed_frames).text);
        ls_text_printf(lead, "the %s", ls_count_html(first->training_frames, "training frame").text);
        ls_text_printf(lead, "%s%s.", page->count > 1 ? " of " : "",
                       page->count > 1 ? ls_path_html(first->folder).text : "");
    }
    if (first->dimer_count < first->pair_count)
        ls_text_printf(lead, " These are the %s %zu of the %s.",
                       first->surveyed_frames ? "commonest" : "first", first->dimer_count,
                       ls_count_html(first->pair_count, "pair").text);
}

void ls_draw_dimers(const ls_page *page) {
    const ls_findings *first = page->runs;
    while (first < page->runs + page->drawn && !first->dimer_count)
        first++;
    if (first == page->runs + page->drawn) return;

    ls_text lead = {0};
    write_lead(page, first, &lead);
    ls_section_start(page, "dimers", "Dimer curves", ls_text_string(&lead));
    ls_text_release(&lead);
    ls_put_run_keys(page);

    ls_text_printf(page->html, "<div class=\"charts\">");
    for (size_t i = 0; i < first->dimer_count; i++)
        draw_figure(page, first, &first->dimers[i]);
    ls_text_printf(page->html, "</div>");
    ls_section_end(page);
}
