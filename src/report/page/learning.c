/* Learning curves. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "report/page/sections.h"

enum { HEIGHT = 150, MOST_LINES = 2 * LS_MOST_DRAWN_RUNS, MOST_OWN_CHARTS = 3 };

typedef struct {
    const ls_curve *curve;
    const char *colour;
    bool is_faint;
    double factor;
    ls_phrase name;
} line;

typedef struct {
    ls_phrase title, unit;
    size_t count;
    line lines[MOST_LINES];
} chart;

static line *add_line(chart *c, const ls_curve *curve, const char *colour, const char *name) {
    if (!curve || c->count == MOST_LINES) return NULL;
    line *l = &c->lines[c->count++];
    *l = (line){curve, colour, false, 1, {""}};
    snprintf(l->name.text, sizeof l->name.text, "%s", name);
    return l;
}

static const ls_curve *curve_of(const ls_findings *run, const char *prefix, const char *term) {
    char name[320];
    snprintf(name, sizeof name, "%s/%s", prefix, term);
    return ls_findings_curve(run, name);
}

/* Returns false if there is nothing to draw. The y axis is logarithmic, so values that are not positive
 * are left out. */
static bool find_axes(const chart *c, ls_plot *plot) {
    ls_bounds y = {INFINITY, 0};
    double steps = 1;
    for (const line *l = c->lines; l < c->lines + c->count; l++) {
        for (const ls_curve_point *p = l->curve->points; p < l->curve->points + l->curve->point_count; p++) {
            steps = fmax(steps, p->step);
            if (p->mean > 0)
                y = (ls_bounds){fmin(y.low, l->factor * p->mean), fmax(y.high, l->factor * p->high)};
        }
    }

    y = (ls_bounds){fmax(y.low, 1e-200), fmin(y.high, 1e200)};
    if (y.low > y.high) return false;
    const double margin = fmax(pow(y.high, 0.05) / pow(y.low, 0.05), 1.05);
    plot->x = (ls_axis){{0, 1.02 * steps}, false, true, "Step"};
    plot->y = (ls_axis){{y.low / margin, y.high * margin}, true, false, c->unit.text};
    return true;
}

static void draw_line(ls_plot *plot, const line *l, bool with_band) {
    const ls_curve_point *points = l->curve->points;
    const size_t count = l->curve->point_count;
    char classes[32];
    if (with_band && l->curve->values_per_point > 1) {
        snprintf(classes, sizeof classes, "band %s", l->colour);
        ls_path_open(plot, classes);
        for (size_t i = 0; i < count; i++)
            ls_path_to(plot, points[i].step, l->factor * points[i].high);
        for (size_t i = count; i-- > 0;)
            ls_path_to(plot, points[i].step, l->factor * points[i].low);
        ls_path_close(plot);
    }

    snprintf(classes, sizeof classes, "line %s%s", l->colour, l->is_faint ? " faint" : "");
    ls_path_open(plot, classes);
    for (size_t i = 0; i < count; i++)
        ls_path_to(plot, points[i].step, l->factor * points[i].mean);
    ls_path_close(plot);
}

static void draw_chart(const ls_page *page, const chart *c) {
    if (!c->count) return;
    ls_text *html = page->html;
    ls_plot plot = {.html = html, .height = HEIGHT};
    const bool is_alone = page->count == 1;

    ls_text_printf(html, "<figure><h3>%s</h3>", c->title.text);
    if (find_axes(c, &plot)) {
        ls_plot_open(&plot, c->title.text);
        const double best = (double)page->runs->best_step;
        if (is_alone && page->runs->has_best)
            ls_plot_segment(&plot, "rule", (ls_bounds){best, best}, plot.y.range);
        for (size_t i = 0; i < c->count; i++)
            draw_line(&plot, &c->lines[i], is_alone);
        ls_plot_close(&plot);
    }

    ls_text_printf(html, "<figcaption>");
    size_t not_finite = 0;
    for (const line *l = c->lines; l < c->lines + c->count; l++) {
        not_finite += l->curve->not_finite;
        if (is_alone && *l->name.text) ls_put_key(html, l->is_faint ? "grey faint" : l->colour, l->name.text);
    }
    if (not_finite)
        ls_text_printf(html, "<span class=\"alarm\">Not finite: %s</span>",
                       ls_count_html(not_finite, "value").text);
    ls_text_printf(html, "</figcaption></figure>\n");
}

static void draw_loss(const ls_page *page) {
    chart c = {.title = {"Training loss"}};
    for (size_t i = 0; i < page->drawn; i++) {
        const ls_curve *steps = curve_of(&page->runs[i], "train_loss_step", "weighted_sum"),
                       *epochs = curve_of(&page->runs[i], "train_loss_epoch", "weighted_sum");
        if (page->count > 1) {
            add_line(&c, epochs ? epochs : steps, ls_run_colour(i), "");
            continue;
        }

        line *l = add_line(&c, steps, "grey", "Steps");
        if (l) l->is_faint = epochs != NULL;
        add_line(&c, epochs, "grey", "Epochs");
    }
    draw_chart(page, &c);
}

static void add_term(const ls_page *page, const char *term, chart *c) {
    if (page->count > 1) {
        for (size_t i = 0; i < page->drawn; i++)
            add_line(c, curve_of(&page->runs[i], "val0_epoch", term), ls_run_colour(i), "");
        return;
    }

    add_line(c, curve_of(page->runs, "train_metric_epoch", term), ls_stage_colour(LS_STAGE_TRAIN),
             "Training");
    const bool is_numbered = curve_of(page->runs, "val1_epoch", term) != NULL;
    for (size_t set = 0; set < LS_MOST_SETS_OF_A_STAGE; set++) {
        char prefix[32], name[32];
        snprintf(prefix, sizeof prefix, "val%zu_epoch", set);
        snprintf(name, sizeof name, "Validation %zu", set);
        add_line(c, curve_of(page->runs, prefix, term), ls_run_colour(1 + set),
                 is_numbered ? name : "Validation");
    }
}

static bool has_one_unit(const ls_page *page) {
    bool same = true;
    for (const ls_findings *run = page->runs; run < page->runs + page->drawn; run++)
        same &= !run->logs_other_units && ls_have_one_unit(run, page->runs);
    return same;
}

/* The MAE if it was logged, and else the RMSE. */
static void draw_errors(const ls_page *page, ls_label label) {
    static const char *const measures[] = {"mae", "rmse"}, *const titles[] = {"MAE", "RMSE"};
    chart c = {.unit = {"As logged"}};
    for (size_t i = 0; i < LS_COUNT(measures) && !c.count; i++) {
        char term[48];
        snprintf(term, sizeof term, "%s_%s", ls_metric_stem(label), measures[i]);
        snprintf(c.title.text, sizeof c.title.text, "%s %s%s", ls_label_title(label), titles[i],
                 page->count > 1 ? " in validation" : "");
        add_term(page, term, &c);
    }

    if (has_one_unit(page)) {
        const ls_unit_html unit = ls_unit_of(page->runs, label);
        c.unit = unit.name;
        for (size_t i = 0; i < c.count; i++)
            c.lines[i].factor = unit.factor;
    }
    draw_chart(page, &c);
}

static void draw_own_metrics(const ls_page *page) {
    static const char PREFIX[] = "val0_epoch/";
    static const char STANDARD[] =
        " total_energy_mae total_energy_rmse per_atom_energy_mae per_atom_energy_rmse "
        "forces_mae forces_rmse stress_mae stress_rmse weighted_sum ";
    const ls_findings *run = page->runs;
    for (size_t i = 0, drawn = 0; i < run->curve_count && drawn < MOST_OWN_CHARTS; i++) {
        const char *name = run->curves[i].name;
        if (!ls_starts_with(name, PREFIX) || ls_is_among(name + strlen(PREFIX), STANDARD)) continue;
        chart c = {.title = ls_name_html(name + strlen(PREFIX))};
        add_term(page, name + strlen(PREFIX), &c);
        draw_chart(page, &c);
        drawn++;
    }
}

static void draw_rate(const ls_page *page) {
    chart c = {.title = {"Learning rate"}};
    for (size_t i = 0; i < page->drawn; i++) {
        const ls_findings *run = &page->runs[i];
        if (run->curve_count && run->curves->point_count && ls_starts_with(run->curves->name, "lr-"))
            add_line(&c, run->curves, page->count > 1 ? ls_run_colour(i) : "grey",
                     ls_name_html(run->curves->name + 3).text);
    }

    bool varies = false;
    for (const line *l = c.lines; l < c.lines + c.count; l++)
        for (size_t i = 0; i < l->curve->point_count; i++)
            varies |= l->curve->points[i].low != c.lines->curve->points->high;
    if (varies) draw_chart(page, &c);
}

void ls_draw_learning(const ls_page *page) {
    size_t steps = 0, values_per_point = 0;
    for (const ls_findings *run = page->runs; run < page->runs + page->drawn; run++) {
        steps += run->steps;
        for (const ls_curve *curve = run->curves; curve < run->curves + run->curve_count; curve++)
            if (curve->point_count + curve->not_finite)
                values_per_point = ls_max_size(values_per_point, curve->values_per_point);
    }
    if (!steps || !values_per_point) return;

    ls_text lead = {0};
    ls_text_printf(&lead, "From metrics.csv, on logarithmic axes.");
    if (page->count == 1 && page->runs->has_best)
        ls_text_printf(
            &lead,
            " The dashed line marks the end of the best epoch (%zu), from which the model's weights are.",
            page->runs->best_epoch);
    if (values_per_point > 1)
        ls_text_printf(&lead, " In long curves a point is the mean of up to %s%s.",
                       ls_count_html(values_per_point, "value").text,
                       page->count == 1 ? ", and the band is their range" : "");
    ls_section_start(page, "learning", "Learning curves", ls_text_string(&lead));
    ls_text_release(&lead);
    ls_put_run_keys(page);

    ls_text_printf(page->html, "<div class=\"charts\">");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        draw_errors(page, label);
    draw_own_metrics(page);
    draw_loss(page);
    draw_rate(page);
    ls_text_printf(page->html, "</div>");
    ls_section_end(page);
}
