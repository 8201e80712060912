#include "cli/training/epoch_row.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/phrases.h"

enum { CELL_WIDTH = 7 };

/* The kinds of column, starting with those that matter most. */
typedef enum {
    FORCE_MAE,
    ENERGY_MAE,
    TOTAL_LOSS,
    WALL_TIME,
    STRESS_MAE,
    LEARNING_RATE,
    OWN_TERMS,
    RMSES,
    LOSS_PARTS,
    PACE,
    BY_TYPE
} detail;

typedef struct {
    ls_epoch_row row;
    detail most;             /* the least important kind that is shown */
    const ls_values *values; /* NULL leaves the cells empty */
    const char *prefix;      /* of their names */
    char heading[64];        /* a heading that waits for its first cell, and is left out if none comes */
} builder;

static void start_heading(builder *b, const char *set, const char *title) {
    snprintf(b->heading, sizeof b->heading, "%s%s%s", set, *set && *title ? " " : "", title);
}

static void add_cell(builder *b, detail kind, const char *title, const char *text) {
    if (kind > b->most) return;
    ls_epoch_row *r = &b->row;
    if (*b->heading) {
        const size_t start = ls_max_size(r->titles.length, r->headings.length);
        ls_text_printf(&r->headings, "%*s | %s", (int)(start - r->headings.length), "", b->heading);
        ls_text_printf(&r->titles, "%*s |", (int)(start - r->titles.length), "");
        ls_text_printf(&r->cells, "%*s |", (int)(start - ls_min_size(start, r->cells.length)), "");
        *b->heading = '\0';
    }

    const int width = (int)ls_max_size(CELL_WIDTH, strlen(title));
    ls_text_printf(&r->titles, " %*s", width, title);
    ls_text_printf(&r->cells, " %*s", width, text);
}

/* Three digits in seven characters: 0.00857, 3.36e-4 or 1.2e3. */
static void add_number(builder *b, detail kind, const char *title, double value) {
    char text[32];
    snprintf(text, sizeof text, value != 0 && fabs(value) < 1e-3 ? "%.2e" : "%.3g", value);
    char *mark = strchr(text, 'e');
    if (mark) snprintf(mark + 1, sizeof text - (size_t)(mark + 1 - text), "%ld", strtol(mark + 1, NULL, 10));
    add_cell(b, kind, title, text);
}

static void add_value(builder *b, detail kind, const char *title, const char *name, const char *ending) {
    char full[160];
    double value = 0;
    snprintf(full, sizeof full, "%s/%s%s", b->prefix, name, ending);
    if (b->values && ls_values_get(b->values, full, &value))
        add_number(b, kind, title, value);
    else
        add_cell(b, kind, title, "-");
}

/* The terms of a config that Lockstep chose have long names. There is one for each label, so the label's
 * name stands in. */
static void add_losses(builder *b, const ls_terms *loss, bool is_chosen) {
    b->prefix = "train_loss_epoch";
    start_heading(b, "", b->most < LOSS_PARTS ? "   loss" : "training loss");
    add_value(b, TOTAL_LOSS, "total", "weighted_sum", "");
    for (size_t i = 0; i < loss->count; i++) {
        const ls_term *term = &loss->terms[i];
        add_value(b, LOSS_PARTS,
                  is_chosen || i < loss->standard_count ? ls_label_name(ls_field_label(term->field))
                                                        : term->name,
                  term->name, "");
    }
}

static bool measures(const ls_terms *metrics, ls_field field) {
    for (size_t i = 0; i < metrics->standard_count; i++)
        if (metrics->terms[i].field == field) return true;
    return false;
}

static void add_errors(builder *b, const char *set, const char *prefix, const ls_terms *metrics,
                       const ls_run *run) {
    static const struct {
        ls_field field;
        detail kind;
        const char *title, *name;
    } fields[] = {{LS_FIELD_PER_ATOM_ENERGY, ENERGY_MAE, "energy/atom", "per_atom_energy"},
                  {LS_FIELD_FORCES, FORCE_MAE, "forces", "forces"},
                  {LS_FIELD_STRESS, STRESS_MAE, "stress", "stress"}};

    b->prefix = prefix;
    for (size_t i = 0; i < LS_COUNT(fields); i++) {
        if (!measures(metrics, fields[i].field)) continue;
        start_heading(b, set, fields[i].title);
        add_value(b, fields[i].kind, "MAE", fields[i].name, "_mae");
        add_value(b, RMSES, "RMSE", fields[i].name, "_rmse");
    }

    start_heading(b, set, "");
    for (size_t i = metrics->standard_count; i < metrics->count; i++)
        add_value(b, OWN_TERMS, metrics->terms[i].name, metrics->terms[i].name, "");

    if (!measures(metrics, LS_FIELD_FORCES)) return;
    start_heading(b, "", "force MAE by type");
    const ls_model_spec *spec = &run->plan->model;
    for (size_t type = 0; type < spec->type_count; type++)
        if (!run->replay.has_type_alone[type])
            add_value(b, BY_TYPE, spec->type_names[type], "per_type_forces_mae_", spec->type_names[type]);
    add_value(b, BY_TYPE, "average", "per_type_forces_mae", "");
}

static void add_times(builder *b, const ls_epoch *epoch) {
    start_heading(b, "", "   wall");
    add_cell(b, WALL_TIME, "time", ls_duration(epoch->progress->seconds).text);
    add_cell(b, PACE, "left", isnan(epoch->seconds_left) ? "-" : ls_duration(epoch->seconds_left).text);
    add_cell(b, PACE, "frames/s",
             isnan(epoch->frames_per_second) ? "-" : ls_rate(epoch->frames_per_second).text);
}

static ls_epoch_row build(const ls_epoch *epoch, detail most) {
    const ls_plan *plan = epoch->run->plan;
    const ls_progress *progress = epoch->progress;
    builder b = {.most = most, .values = progress->values};

    ls_text_printf(&b.row.titles, "epoch");
    ls_text_printf(&b.row.cells, "%5zu", progress->epoch);
    add_number(&b, LEARNING_RATE, "lr", progress->learning_rate);
    add_losses(&b, &plan->loss, ls_run_is_automatic(epoch->run));
    if (epoch->run->sets.counts[LS_STAGE_VALIDATE]) {
        if (!progress->validated) b.values = NULL;
        add_errors(&b, "val", plan->pools_validation ? LS_POOLED_VALIDATION : "val0_epoch",
                   &plan->metrics[LS_STAGE_VALIDATE], epoch->run);
    } else {
        add_errors(&b, "train", "train_metric_epoch", &plan->metrics[LS_STAGE_TRAIN], epoch->run);
    }

    add_times(&b, epoch);
    return b.row;
}

ls_status ls_epoch_row_build(const ls_epoch *epoch, size_t width, ls_epoch_row *row) {
    for (detail most = BY_TYPE;; most--) {
        *row = build(epoch, most);
        if (most == FORCE_MAE || ls_max_size(row->headings.length, row->titles.length) <= width) break;
        ls_epoch_row_release(row);
    }
    return ls_text_status(&row->cells);
}

void ls_epoch_row_release(ls_epoch_row *row) {
    ls_text_release(&row->headings);
    ls_text_release(&row->titles);
    ls_text_release(&row->cells);
}
