#include "report/page/plot.h"

#include <math.h>
#include <stdio.h>

enum { LEFT = 54, RIGHT = 14, TOP = 6, BOTTOM = 38, MOST_TICKS = 12 };

static double share_of(const ls_axis *axis, double value) {
    const ls_bounds r = axis->range;
    const double share = axis->is_log ? (log(value) - log(r.low)) / (log(r.high) - log(r.low))
                                      : (value - r.low) / (r.high - r.low);
    /* A value far outside is held just far enough out that a line leaves at nearly its own slope. */
    return fmin(fmax(share, -8), 8);
}

double ls_plot_x(const ls_plot *plot, double value) {
    return LS_PLOT_WIDTH * share_of(&plot->x, value);
}

double ls_plot_y(const ls_plot *plot, double value) {
    return plot->height * (1 - share_of(&plot->y, value));
}

typedef struct {
    size_t count;
    double values[MOST_TICKS];
} ticks;

static void add_tick(ticks *t, const ls_axis *axis, double value) {
    if (t->count < MOST_TICKS && value >= axis->range.low && value <= axis->range.high)
        t->values[t->count++] = value;
}

/* At multiples of 1, 2 or 5 times a power of ten. */
static ticks even_ticks(const ls_axis *axis, double most) {
    const double least = (axis->range.high - axis->range.low) / most, power = pow(10, floor(log10(least)));
    double step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    if (axis->is_whole) step = fmax(step, 1);

    ticks t = {0};
    /* Adding 0.0 turns a tick of -0.0 into 0. */
    for (int i = 0; i < MOST_TICKS; i++)
        add_tick(&t, axis, (ceil(axis->range.low / step) + i) * step + 0.0);
    return t;
}

static ticks ticks_of(const ls_axis *axis, double most) {
    const double first = log10(axis->range.low), decades = log10(axis->range.high) - first;
    if (!axis->is_log || decades < 0.8) return even_ticks(axis, most);

    ticks t = {0};
    const double stride = ceil(decades / most);
    for (int i = 0; i < MOST_TICKS; i++) {
        const double power = pow(10, (floor(first / stride) + i) * stride);
        add_tick(&t, axis, power);
        if (decades < 2.2) {
            add_tick(&t, axis, 2 * power);
            add_tick(&t, axis, 5 * power);
        }
    }
    return t;
}

static ls_phrase tick_name(const ls_axis *axis, double value) {
    const double size = fabs(value);
    const char *sign = value < 0 ? "−" : "";
    ls_phrase name;
    if (!axis->is_log && size >= 1e4 && size < 1e9 && fmod(size, 100) == 0)
        snprintf(name.text, sizeof name.text, "%s%.8g%s", sign, size / (size < 1e6 ? 1e3 : 1e6),
                 size < 1e6 ? "k" : "M");
    else
        snprintf(name.text, sizeof name.text, "%s%.8g", sign, size);
    return name;
}

static void draw_x_axis(const ls_plot *plot) {
    const ticks t = ticks_of(&plot->x, 7);
    for (size_t i = 0; i < t.count; i++) {
        const double x = ls_plot_x(plot, t.values[i]);
        ls_text_printf(plot->html, "<path class=\"grid\" d=\"M%.1f 0v%d\"/>", x, plot->height);
        if (plot->x.title)
            ls_text_printf(plot->html, "<text x=\"%.1f\" y=\"%d\">%s</text>", x, plot->height + 14,
                           tick_name(&plot->x, t.values[i]).text);
    }
    if (plot->x.title)
        ls_text_printf(plot->html, "<text x=\"%d\" y=\"%d\">%s</text>", LS_PLOT_WIDTH / 2, plot->height + 31,
                       plot->x.title);
}

static void draw_y_axis(const ls_plot *plot) {
    const ticks t = ticks_of(&plot->y, plot->height < 100 ? 5.1 : plot->height < 200 ? 6.5 : 8);
    for (size_t i = 0; i < t.count; i++) {
        const double y = ls_plot_y(plot, t.values[i]);
        ls_text_printf(
            plot->html,
            "<path class=\"grid\" d=\"M0 %.1fh%d\"/><text class=\"end\" x=\"-5\" y=\"%.1f\">%s</text>", y,
            LS_PLOT_WIDTH, y + 3.5, tick_name(&plot->y, t.values[i]).text);
    }
    ls_text_printf(plot->html, "<text transform=\"rotate(-90)\" x=\"%d\" y=\"%d\">%s</text>",
                   -plot->height / 2, 10 - LEFT, plot->y.title);
}

void ls_plot_open(ls_plot *plot, const char *description) {
    ls_text_printf(plot->html, "<svg role=\"img\" aria-label=\"%s\" viewBox=\"%d %d %d %d\">", description,
                   -LEFT, -TOP, LEFT + LS_PLOT_WIDTH + RIGHT,
                   TOP + plot->height + (plot->x.title ? BOTTOM : 4));
    draw_x_axis(plot);
    draw_y_axis(plot);
    ls_text_printf(plot->html,
                   "<rect class=\"frame\" width=\"%d\" height=\"%d\"/><svg width=\"%d\" height=\"%d\">",
                   LS_PLOT_WIDTH, plot->height, LS_PLOT_WIDTH, plot->height);
}

void ls_plot_close(const ls_plot *plot) {
    ls_text_printf(plot->html, "</svg></svg>\n");
}

void ls_path_open(ls_plot *plot, const char *classes) {
    ls_text_printf(plot->html, "<path class=\"%s\" d=\"", classes);
    plot->path_points = 0;
}

void ls_path_to(ls_plot *plot, double x, double y) {
    ls_text_printf(plot->html, "%c%.1f %.1f", plot->path_points++ ? ' ' : 'M', ls_plot_x(plot, x),
                   ls_plot_y(plot, y));
}

void ls_path_close(const ls_plot *plot) {
    ls_text_printf(plot->html, "%s\"/>", plot->path_points == 1 ? "h0\" style=\"stroke-width:6" : "");
}

void ls_plot_segment(ls_plot *plot, const char *classes, ls_bounds x, ls_bounds y) {
    ls_path_open(plot, classes);
    ls_path_to(plot, x.low, y.low);
    ls_path_to(plot, x.high, y.high);
    ls_path_close(plot);
}

void ls_put_key(ls_text *html, const char *classes, const char *name) {
    ls_text_printf(html, "<span class=\"key %s\"><i></i>%s</span> ", classes, name);
}

void ls_plot_cloud(const ls_plot *plot, const ls_cloud *cloud) {
    enum { FEW_POINTS = 600 }; /* which get larger dots */
    enum { INSET = 3 };        /* or the frame would hide half of a dot at the edge */
    ls_text_printf(plot->html, "<g class=\"dots%s\">", cloud->points <= FEW_POINTS ? " few" : "");
    for (int density = 0; density <= LS_BEYOND_AXES; density++) {
        ls_text_printf(plot->html, "<path class=\"d%d\" d=\"", density);
        for (const ls_cloud_dot *m = cloud->dots; m < cloud->dots + cloud->dot_count; m++) {
            if (m->density != density) continue;
            const size_t x = ls_min_size(ls_max_size(m->column, INSET), LS_PLOT_WIDTH - 1 - INSET),
                         y = ls_min_size(ls_max_size(m->row, INSET), (size_t)plot->height - 1 - INSET);
            ls_text_printf(plot->html, "M%zu %zuh0", x, (size_t)plot->height - 1 - y);
        }
        ls_text_printf(plot->html, "\"/>");
    }
    ls_text_printf(plot->html, "</g>");
}
