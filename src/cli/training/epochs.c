#include "cli/training/epochs.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/terminal.h"
#include "run/folder/summary.h"

#define UNMONITORED_BEST "val0_epoch/weighted_sum"

enum { CELL_WIDTH = 7, HEADING_EVERY = 40 /* epochs */ };

/* An epoch's line and its two heading lines are built together, so that they cannot fall out of step. */
typedef struct {
    ls_text groups, titles, cells;
    const ls_values *values; /* NULL leaves the cells empty */
    char prefix[48];
} row;

static void start_group(row *r, const char *title, const char *prefix) {
    const size_t start = ls_max_size(r->titles.length, r->groups.length);
    ls_text_printf(&r->groups, "%*s | %s", (int)(start - r->groups.length), "", title);
    ls_text_printf(&r->titles, "%*s |", (int)(start - r->titles.length), "");
    ls_text_printf(&r->cells, "%*s |", (int)(start - ls_min_size(start, r->cells.length)), "");
    snprintf(r->prefix, sizeof r->prefix, "%s", prefix);
}

static void add_cell(row *r, const char *title, const char *text) {
    const int width = (int)ls_max_size(CELL_WIDTH, strlen(title));
    ls_text_printf(&r->titles, " %*s", width, title);
    ls_text_printf(&r->cells, " %*s", width, text);
}

/* Three digits in seven characters: 0.00857, 3.36e-4 or 1.2e3. */
static void add_number(row *r, const char *title, double value) {
    char text[32];
    snprintf(text, sizeof text, value != 0 && fabs(value) < 1e-3 ? "%.2e" : "%.3g", value);
    char *mark = strchr(text, 'e');
    if (mark) snprintf(mark + 1, sizeof text - (size_t)(mark + 1 - text), "%ld", strtol(mark + 1, NULL, 10));
    add_cell(r, title, text);
}

static void add_value(row *r, const char *title, const char *name, const char *ending) {
    char full[160];
    double value = 0;
    snprintf(full, sizeof full, "%s/%s%s", r->prefix, name, ending);
    if (r->values && ls_values_get(r->values, full, &value))
        add_number(r, title, value);
    else
        add_cell(r, title, "-");
}

static void add_losses(row *r, const ls_terms *loss) {
    start_group(r, "training loss", "train_loss_epoch");
    add_value(r, "total", "weighted_sum", "");
    for (size_t i = 0; i < loss->count; i++) {
        const ls_term *term = &loss->terms[i];
        add_value(r, i < loss->standard_count ? ls_label_name(ls_field_label(term->field)) : term->name,
                  term->name, "");
    }
}

static bool measures(const ls_terms *metrics, ls_field field) {
    for (size_t i = 0; i < metrics->standard_count; i++)
        if (metrics->terms[i].field == field) return true;
    return false;
}

static void add_errors(row *r, const char *set, const char *prefix, const ls_terms *metrics,
                       const ls_model_spec *spec) {
    static const struct {
        ls_field field;
        const char *title, *name;
    } fields[] = {{LS_FIELD_PER_ATOM_ENERGY, "energy/atom", "per_atom_energy"},
                  {LS_FIELD_FORCES, "forces", "forces"},
                  {LS_FIELD_STRESS, "stress", "stress"}};
    char title[64];
    for (size_t i = 0; i < LS_COUNT(fields); i++) {
        if (!measures(metrics, fields[i].field)) continue;
        snprintf(title, sizeof title, "%s %s", set, fields[i].title);
        start_group(r, title, prefix);
        add_value(r, "MAE", fields[i].name, "_mae");
        add_value(r, "RMSE", fields[i].name, "_rmse");
    }
    if (metrics->count > metrics->standard_count) start_group(r, set, prefix);
    for (size_t i = metrics->standard_count; i < metrics->count; i++)
        add_value(r, metrics->terms[i].name, metrics->terms[i].name, "");
    if (!measures(metrics, LS_FIELD_FORCES)) return;
    start_group(r, "force MAE by type", prefix);
    for (size_t type = 0; type < spec->type_count; type++)
        add_value(r, spec->type_names[type], "per_type_forces_mae_", spec->type_names[type]);
    add_value(r, "average", "per_type_forces_mae", "");
}

static bool is_best(ls_epoch_table *table, const ls_progress *progress) {
    if (table->run->plan->best_monitor) return progress->is_best;
    double value = NAN;
    if (progress->validated) ls_values_get(progress->values, UNMONITORED_BEST, &value);
    if (isnan(value) || value >= table->lowest) return false;
    table->lowest = value;
    return true;
}

static void print_legend(const ls_run *run) {
    const ls_node *monitor = run->plan->best_monitor;
    printf("\nErrors are in %s and Å.", ls_model_get_spec(run->model)->energy_unit);
    if (monitor || run->sets.counts[LS_STAGE_VALIDATE])
        printf(" A * marks the best %s so far.", monitor ? monitor->text : UNMONITORED_BEST);
    putchar('\n');
}

static ls_status print_epoch(ls_epoch_table *table, const ls_progress *progress) {
    const ls_plan *plan = table->run->plan;
    row r = {.values = progress->values};
    ls_text_printf(&r.titles, "epoch");
    ls_text_printf(&r.cells, "%5zu", progress->epoch);
    add_number(&r, "lr", progress->learning_rate);
    add_losses(&r, &plan->loss);
    if (table->run->sets.counts[LS_STAGE_VALIDATE]) {
        if (!progress->validated) r.values = NULL;
        add_errors(&r, "val", "val0_epoch", &plan->metrics[LS_STAGE_VALIDATE], &plan->model);
    } else if (plan->metrics[LS_STAGE_TRAIN].count) {
        add_errors(&r, "train", "train_metric_epoch", &plan->metrics[LS_STAGE_TRAIN], &plan->model);
    }
    start_group(&r, "   wall", "");
    add_cell(&r, "time", ls_duration(progress->seconds).text);

    if (!table->has_lines) print_legend(table->run);
    if (!table->has_lines || progress->epoch % HEADING_EVERY == 0)
        printf("%s\n%s\n", ls_text_string(&r.groups), ls_text_string(&r.titles));
    printf("%s%s\n", ls_text_string(&r.cells), is_best(table, progress) ? "*" : "");
    table->has_lines = true;
    const ls_status status = ls_text_status(&r.cells);
    ls_text_release(&r.groups);
    ls_text_release(&r.titles);
    ls_text_release(&r.cells);
    return status;
}

static void draw_bar(const ls_epoch_table *table, const ls_progress *progress) {
    char label[48], note[96] = "";
    if (progress->stage == LS_STAGE_TRAIN) {
        const double per_step = (progress->seconds - table->timed_since) /
                                (double)ls_max_size(progress->done - table->timed_from, 1);
        snprintf(label, sizeof label, "epoch %zu", progress->epoch);
        snprintf(note, sizeof note, "%.0f frames/s, %.32s left", ls_frames_per_second(progress),
                 ls_duration(per_step * (double)(progress->total - progress->done)).text);
    } else {
        snprintf(label, sizeof label, "%s set %zu", ls_stage_name(progress->stage), progress->set);
    }
    ls_bar_draw(label, progress->done, progress->total, note);
}

ls_epoch_table ls_epoch_table_of(ls_run *run) {
    return (ls_epoch_table){.run = run, .lowest = DBL_MAX};
}

ls_status ls_observe_epochs(void *context, ls_event event, const ls_progress *progress) {
    ls_epoch_table *table = context;
    if (event == LS_EVENT_AFTER_OPTIMIZERS)
        return ls_engine_declare_state(table->run->engine, "table.lowest", LS_F64, 1, &table->lowest);
    if (ls_world_rank(table->run->world) != 0) return LS_OK;
    if (event == LS_EVENT_BEFORE_FORWARD && !table->is_timing) {
        table->is_timing = true;
        table->timed_since = progress->seconds;
        table->timed_from = progress->done;
    }
    if ((event == LS_EVENT_STEP_END || event == LS_EVENT_EVALUATING) && table->run->plan->progress_bar)
        draw_bar(table, progress);
    if (event != LS_EVENT_EPOCH_END) return LS_OK;
    ls_bar_clear();
    table->is_timing = false;
    return print_epoch(table, progress);
}
