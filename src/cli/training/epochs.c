#include "cli/training/epochs.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "cli/bar.h"
#include "cli/passes.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "cli/training/epoch_row.h"
#include "fit/errors.h"

#define UNMONITORED_BEST "val0_epoch/weighted_sum"

enum { HEADING_EVERY = 40, UNTHINNED_EPOCHS = 20 }; /* in lines, and in epochs */

ls_epoch_table ls_epoch_table_of(ls_run *run) {
    return (ls_epoch_table){.run = run, .lowest = DBL_MAX};
}

static bool is_best(ls_epoch_table *table, const ls_progress *progress) {
    if (table->run->plan->best_monitor) return progress->is_best;

    double value = NAN;
    if (progress->validated) ls_values_get(progress->values, UNMONITORED_BEST, &value);
    if (isnan(value) || value >= table->lowest) return false;
    table->lowest = value;
    return true;
}

/* Every epoch up to 20, every tenth up to 200, every hundredth up to 2000, and so on. */
static size_t round_epoch_after(size_t epoch) {
    size_t stride = 1;
    while (epoch / stride >= UNTHINNED_EPOCHS)
        stride *= 10;
    return (epoch / stride + 1) * stride;
}

/* The seconds after which any epoch gets a line. In a log they grow with the run, so that a run of days
 * stays readable. */
static double pause_between_lines(const ls_progress *progress) {
    return ls_terminal_columns() ? 5 : fmin(fmax(30, progress->seconds / 50), 600);
}

/* Once lines are thinned, they go to epochs that were validated. */
static bool is_due(const ls_epoch_table *table, const ls_progress *progress) {
    if (progress->epoch < UNTHINNED_EPOCHS || !table->line_count || progress->stop_reason != LS_STOP_NONE)
        return true;
    if (table->run->sets.counts[LS_STAGE_VALIDATE] && !progress->validated) return false;
    return progress->epoch >= table->next_epoch ||
           progress->seconds - table->printed_at >= pause_between_lines(progress);
}

static void print_legend(const ls_run *run) {
    const ls_node *monitor = run->plan->best_monitor;
    const char *unit = ls_model_get_spec(run->model)->energy_unit;
    ls_print_lines("\n");
    if (monitor || run->sets.counts[LS_STAGE_VALIDATE])
        ls_print_sentence("Errors are in %s and Å. A * marks the best %s so far.", unit,
                          monitor ? monitor->text : UNMONITORED_BEST);
    else
        ls_print_sentence("Errors are in %s and Å.", unit);
}

static void print_if_read(ls_style style, const ls_text *line, const char *mark) {
    if (!ls_output_is_stalled()) ls_print_line(style, "%s%s", ls_text_string(line), mark);
}

static void print_row(ls_epoch_table *table, const ls_epoch_row *row, bool is_marked) {
    if (ls_output_is_stalled()) return;
    if (!table->line_count) print_legend(table->run);
    if (table->line_count++ % HEADING_EVERY == 0 || row->titles.length != table->line_width) {
        print_if_read(LS_STRONG, &row->headings, "");
        print_if_read(LS_STRONG, &row->titles, "");
    }
    table->line_width = row->titles.length;
    print_if_read(is_marked ? LS_GOOD : LS_PLAIN, &row->cells, is_marked ? "*" : "");
}

static ls_status end_epoch(ls_epoch_table *table, const ls_progress *progress) {
    const bool is_marked = is_best(table, progress);
    if (ls_is_quiet() || !is_due(table, progress)) return LS_OK;
    table->next_epoch = round_epoch_after(progress->epoch);
    table->printed_at = progress->seconds;

    ls_epoch epoch = {table->run, progress, NAN, NAN};
    if (table->tempo.epoch_steps) {
        epoch.frames_per_second = ls_tempo_frames_per_second(&table->tempo, progress);
        if (progress->stop_reason == LS_STOP_NONE)
            epoch.seconds_left = ls_outlook_of(&table->tempo, table->run, progress).seconds_left;
    }

    /* Two columns are kept free, for the mark and for a sixth digit of the epoch. */
    const size_t columns = ls_terminal_columns();
    ls_epoch_row row;
    const ls_status status = ls_epoch_row_build(&epoch, columns > 2 ? columns - 2 : SIZE_MAX, &row);
    if (status == LS_OK) print_row(table, &row, is_marked);
    ls_epoch_row_release(&row);
    return status;
}

/* The bar is the whole run's, or this epoch's if nothing limits the run. */
static void show_training(const ls_epoch_table *table, const ls_progress *progress) {
    const ls_plan *plan = table->run->plan;
    const ls_tempo *tempo = &table->tempo;
    if (!ls_bar_is_due(2 * pause_between_lines(progress))) return;

    const ls_outlook outlook = ls_outlook_of(tempo, table->run, progress);
    char label[32];
    snprintf(label, sizeof label, "epoch %zu", progress->epoch);
    ls_bar bar = {.label = label, .fraction = outlook.fraction};
    if (isnan(outlook.seconds_left))
        bar.fraction = 1 - (double)tempo->epoch_steps_left / (double)tempo->epoch_steps;
    else
        snprintf(bar.notes[0].text, sizeof bar.notes[0].text, "%s%.32s left",
                 plan->stopping_count ? "up to " : "", ls_duration(outlook.seconds_left).text);

    snprintf(bar.notes[1].text, sizeof bar.notes[1].text, "%.32s frames/s",
             ls_rate(ls_tempo_frames_per_second(tempo, progress)).text);
    snprintf(bar.notes[2].text, sizeof bar.notes[2].text, "%s %zu/%zu",
             progress->stage == LS_STAGE_TRAIN ? "step" : "val", progress->done, progress->total);
    ls_bar_show(&bar);
}

ls_status ls_observe_epochs(void *context, ls_event event, const ls_progress *progress) {
    ls_epoch_table *table = context;
    if (event == LS_EVENT_SETUP) ls_end_start_up();
    if (event == LS_EVENT_AFTER_OPTIMIZERS)
        return ls_engine_declare_state(table->run->engine, "table.lowest", LS_F64, 1, &table->lowest);

    if (ls_world_rank(table->run->world) != 0) return LS_OK;
    ls_tempo_observe(&table->tempo, event, progress);
    if (event == LS_EVENT_EPOCH_END) return end_epoch(table, progress);

    if ((event != LS_EVENT_STEP_END && event != LS_EVENT_EVALUATING) || !table->run->plan->progress_bar)
        return LS_OK;
    const bool is_training = table->tempo.epoch_steps && progress->stop_reason == LS_STOP_NONE;
    if (is_training) show_training(table, progress);
    return is_training || event == LS_EVENT_STEP_END
               ? LS_OK
               : ls_meter_evaluation(table->run->sets.of[progress->stage], progress);
}
