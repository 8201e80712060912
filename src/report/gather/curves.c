#include "report/gather/curves.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "lockstep/stop.h"

enum { NAME_CAPACITY = 256, SECONDS_AFTER_SIGNAL = 1 };
enum { ROWS_A_LOOK = 4096 }; /* between two looks at the clock */

static bool is_wanted(const char *name) {
    if (ls_starts_with(name, "lr-") || strcmp(name, "train_loss_step/weighted_sum") == 0 ||
        strcmp(name, "train_loss_epoch/weighted_sum") == 0)
        return true;
    return (ls_starts_with(name, "val") || ls_starts_with(name, "train_metric_epoch/")) &&
           !strstr(name, "/per_type_forces_") && !strstr(name, "_maxabserr");
}

/* Reads a cell of the heading, which may be quoted. Returns what ended it. */
static int read_name(FILE *file, char name[NAME_CAPACITY]) {
    size_t length = 0;
    bool is_quoted = false;
    int byte = getc(file);
    for (int earlier = 0; byte != EOF && (is_quoted || (byte != ',' && byte != '\n')); byte = getc(file)) {
        is_quoted ^= byte == '"';
        const bool is_text = byte != '"' || (is_quoted && earlier == '"');
        if (is_text && length < NAME_CAPACITY - 1) name[length++] = (char)byte;
        earlier = byte;
    }
    name[length] = '\0';
    return byte;
}

static ls_status read_heading(FILE *file, ls_findings *findings, size_t columns[LS_MOST_CURVES]) {
    LS_CHECK(LS_POOL_ALLOC(&findings->pool, findings->curves, LS_MOST_CURVES));
    int end = ',';
    for (size_t column = 0; end == ','; column++) {
        char name[NAME_CAPACITY];
        end = read_name(file, name);
        if (column < 2 || !is_wanted(name) || findings->curve_count == LS_MOST_CURVES) continue;

        ls_curve *curve = &findings->curves[findings->curve_count];
        curve->name = ls_pool_format(&findings->pool, "%s", name);
        curve->values_per_point = 1;
        if (!curve->name) return LS_ERR_MEMORY;
        columns[findings->curve_count++] = column;
    }
    return LS_OK;
}

static ls_curve_point merged(ls_curve_point a, ls_curve_point b) {
    const double share = (double)b.count / (double)(a.count + b.count);
    return (ls_curve_point){a.count + b.count, a.step + share * (b.step - a.step),
                            (1 - share) * a.mean + share * b.mean, fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* A curve keeps at most LS_CURVE_POINTS points. When it is full, each two are merged into one. */
static void add_value(ls_curve *curve, double step, double value) {
    curve->last = value;
    curve->not_finite += !isfinite(value);
    if (!isfinite(value)) return;

    const ls_curve_point point = {1, step, value, value, value};
    ls_curve_point *points = curve->points;
    if (curve->point_count && points[curve->point_count - 1].count < curve->values_per_point) {
        points[curve->point_count - 1] = merged(points[curve->point_count - 1], point);
        return;
    }

    if (curve->point_count == LS_CURVE_POINTS) {
        curve->point_count /= 2;
        curve->values_per_point *= 2;
        for (size_t i = 0; i < curve->point_count; i++)
            points[i] = merged(points[2 * i], points[2 * i + 1]);
    }

    points[curve->point_count++] = point;
}

static void read_row(char *row, const size_t *columns, ls_findings *findings) {
    char *at = row;
    const size_t epoch = strtoull(row, &at, 10);
    if (at == row || *at != ',') return;
    const size_t step = strtoull(at + 1, &at, 10);
    findings->steps = ls_max_size(findings->steps, step);
    if (findings->state != LS_RUN_FINISHED) findings->epochs = epoch + 1;
    if (findings->has_best && epoch == findings->best_epoch) findings->best_step = step;

    for (size_t column = 2, next = 0; next < findings->curve_count && *at == ','; column++) {
        char *cell = ++at;
        if (column == columns[next]) {
            const double value = *cell == ',' ? 0 : strtod(cell, &at);
            if (at != cell) add_value(&findings->curves[next], (double)step, value);
            next++;
        }
        at = strchrnul(at, ',');
    }
}

ls_status ls_read_curves(const char *path, double deadline, ls_findings *findings) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return LS_OK;
    FILE *file = fopen(path, "re");
    if (!file) return ls_fail(LS_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));

    findings->logged_at = info.st_mtime;
    size_t columns[LS_MOST_CURVES] = {0}, capacity = 0;
    char *row = NULL;
    const ls_status status = read_heading(file, findings, columns);
    for (size_t rows = 1; status == LS_OK; rows++) {
        const ssize_t length = getline(&row, &capacity, file);
        if (length <= 0 || row[length - 1] != '\n') break; /* the rest of it is still to come */
        read_row(row, columns, findings);

        if (rows % ROWS_A_LOOK) continue;
        if (ls_stop_signal()) deadline = fmin(deadline, ls_now() + SECONDS_AFTER_SIGNAL);
        if (ls_now() < deadline) continue;
        ls_findings_note(
            findings,
            "There was time for only the first %zu rows of metrics.csv: `lockstep report` reads them all.",
            rows);
        break;
    }

    free(row);
    fclose(file);
    return status;
}
