#include "report/gather/cloud.h"

#include <math.h>
#include <string.h>

enum { MOST_DOTS_A_ROW = 18, RANKED_VALUES = 2048 };

static const double LARGEST = 1e100; /* on an axis, so that its arithmetic cannot overflow */

/* y = predicted - slope * label */
typedef struct {
    const double *labels, *predicted;
    size_t count;
    double slope;
} points;

static double y_of(const points *p, size_t i) {
    return p->predicted[i] - p->slope * p->labels[i];
}

static bool holds(ls_bounds range, double value) {
    return value >= range.low && value <= range.high;
}

static int by_value(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* How far an axis may reach. One wild value must not squeeze all others into a dot. */
static ls_bounds reach_of(const points *p) {
    enum { WIDTHS = 12 }; /* of the middle nine tenths, on either side of them */
    const ls_bounds any = {-LARGEST, LARGEST};
    double values[RANKED_VALUES];
    size_t count = 0;
    for (size_t i = 0; i < p->count; i += ls_divide_up(p->count, RANKED_VALUES) | 1)
        if (holds(any, y_of(p, i))) values[count++] = y_of(p, i);
    if (count < 10) return any;

    qsort(values, count, sizeof *values, by_value);
    const size_t tail = ls_divide_up(count, 20);
    const double low = values[tail], high = values[count - 1 - tail], margin = WIDTHS * (high - low);
    return margin > 0 ? (ls_bounds){low - margin, high + margin} : any;
}

static ls_bounds widened(ls_bounds range, const points *p, ls_bounds reach) {
    for (size_t i = 0; i < p->count; i++) {
        const double y = y_of(p, i);
        if (holds(reach, y)) range = (ls_bounds){fmin(range.low, y), fmax(range.high, y)};
    }
    return range;
}

static ls_bounds padded(ls_bounds range) {
    if (range.low > range.high) return (ls_bounds){-1, 1};
    const double margin = fmax(0.05 * (range.high - range.low), 1e-9 * fmax(fabs(range.low), 1));
    return (ls_bounds){range.low - margin, range.high + margin};
}

/* The cell that a value falls in. NaN goes to the last one. */
static size_t cell_of(ls_bounds range, double value, size_t cells) {
    const double at = (value - range.low) / (range.high - range.low) * (double)cells;
    return at < 0 ? 0 : at < (double)cells ? (size_t)at : cells - 1;
}

typedef struct {
    uint32_t inside, beyond;
} cell;

/* Counts the points in squares of `side` cells, each at its middle cell. Returns how many squares have
 * any. */
static size_t fill(cell *grid, size_t rows, size_t side, const points *p, ls_cloud *cloud) {
    memset(grid, 0, rows * LS_CLOUD_COLUMNS * sizeof *grid);
    size_t used = 0;
    cloud->beyond = 0;

    for (size_t i = 0; i < p->count; i++) {
        const double x = p->labels[i], y = y_of(p, i);
        const size_t column = cell_of(cloud->x, x, LS_CLOUD_COLUMNS / side) * side + side / 2;
        cell *c = &grid[(cell_of(cloud->y, y, rows / side) * side + side / 2) * LS_CLOUD_COLUMNS + column];
        const bool is_inside = holds(cloud->x, x) && holds(cloud->y, y);

        used += !c->inside && !c->beyond;
        c->inside += is_inside;
        c->beyond += !is_inside;
        cloud->beyond += !is_inside;
    }
    return used;
}

static void list_dots(const cell *grid, size_t cells, ls_cloud *cloud) {
    uint32_t most = 1 << LS_DENSITIES;
    for (size_t i = 0; i < cells; i++)
        if (grid[i].inside > most) most = grid[i].inside;

    for (size_t i = 0; i < cells; i++) {
        if (!grid[i].inside && !grid[i].beyond) continue;
        const double density =
            grid[i].beyond ? LS_BEYOND_AXES : LS_DENSITIES * log(grid[i].inside) / log(most + 1.0);
        cloud->dots[cloud->dot_count++] = (ls_cloud_dot){(uint8_t)(i % LS_CLOUD_COLUMNS),
                                                         (uint8_t)(i / LS_CLOUD_COLUMNS), (uint8_t)density};
    }
}

/* Coarsens the grid until its dots are few enough for the page. */
static ls_status find_dots(ls_pool *pool, const points *p, size_t rows, ls_cloud *cloud) {
    cell *grid;
    LS_CHECK(LS_ALLOC(grid, rows * LS_CLOUD_COLUMNS));
    size_t used = SIZE_MAX;
    for (size_t side = 1; used > MOST_DOTS_A_ROW * rows; side *= 2)
        used = fill(grid, rows, side, p, cloud);
    const ls_status status = LS_POOL_ALLOC(pool, cloud->dots, used);
    if (status == LS_OK) list_dots(grid, rows * LS_CLOUD_COLUMNS, cloud);
    free(grid);
    return status;
}

ls_status ls_make_clouds(ls_pool *pool, const double *labels, const double *predicted, size_t count,
                         ls_cloud *parity, ls_cloud *residuals) {
    const points diagonal = {labels, labels, count, 0}, values = {labels, predicted, count, 0},
                 errors = {labels, predicted, count, 1};
    const ls_bounds reach = reach_of(&diagonal), empty = {INFINITY, -INFINITY};
    const ls_bounds axis = padded(widened(widened(empty, &diagonal, reach), &values, reach));
    const ls_bounds error = widened((ls_bounds){0, 0}, &errors, reach_of(&errors));
    const double largest = fmax(-error.low, error.high);

    *parity = (ls_cloud){.x = axis, .y = axis, .points = count};
    *residuals = (ls_cloud){.x = axis, .y = padded((ls_bounds){-largest, largest}), .points = count};
    LS_CHECK(find_dots(pool, &values, LS_PARITY_ROWS, parity));
    return find_dots(pool, &errors, LS_RESIDUAL_ROWS, residuals);
}
