/* Charts as inline SVG. Colours and strokes come from classes of the style sheet. */
#ifndef LS_REPORT_PAGE_PLOT_H
#define LS_REPORT_PAGE_PLOT_H

#include "report/page/words.h"

enum { LS_PLOT_WIDTH = LS_CLOUD_COLUMNS };

typedef struct {
    ls_bounds range;
    bool is_log, is_whole; /* whole: ticks only at integers */
    const char *title;     /* HTML. An x axis with none has no numbers either. */
} ls_axis;

typedef struct {
    ls_text *html;
    ls_axis x, y;
    int height;
    size_t path_points;
} ls_plot;

/* Draws the axes. Until it is closed, (0, 0) is the upper left corner, and nothing shows beyond the frame. */
void ls_plot_open(ls_plot *plot, const char *description);
void ls_plot_close(const ls_plot *plot);

double ls_plot_x(const ls_plot *plot, double value);
double ls_plot_y(const ls_plot *plot, double value);

/* A line through values. One with a single point is a dot. */
void ls_path_open(ls_plot *plot, const char *classes);
void ls_path_to(ls_plot *plot, double x, double y);
void ls_path_close(const ls_plot *plot);

void ls_plot_segment(ls_plot *plot, const char *classes, ls_bounds x, ls_bounds y);

/* The plot has the cloud's ranges, and as many rows. */
void ls_plot_cloud(const ls_plot *plot, const ls_cloud *cloud);

/* An entry of a legend. `name` is HTML. */
void ls_put_key(ls_text *html, const char *classes, const char *name);

#endif
