/* How good the model is, and what the reader must know before trusting that. */
#include <math.h>
#include <string.h>

#include "report/page/sections.h"

enum { NOTE_BYTES = 1000, MOST_NOTES = 40 };

static bool is_known(const ls_errors *errors) {
    return !isnan(errors->mae) || !isnan(errors->rmse);
}

/* The parent's errors on the set, by label, or NULL if none is known. */
static const ls_errors *parents_errors(const ls_findings *run, const ls_set_findings *set) {
    if (!run->has_parent || run->logs_other_units) return NULL;
    const ls_errors *errors = run->parent_errors[set->stage][set->index];
    return is_known(&errors[LS_ENERGY]) || is_known(&errors[LS_FORCES]) || is_known(&errors[LS_STRESS])
               ? errors
               : NULL;
}

static void put_state(ls_text *html, const ls_findings *run) {
    static const char *const names[] = {"Not finished", "Interrupted", "Failed", "Finished"};
    static const char *const classes[] = {"wait", "wait", "bad", "good"};
    ls_text_printf(html, "<span class=\"pill %s\">%s</span>", classes[run->state], names[run->state]);
}

static void put_progress(ls_text *html, const ls_findings *run) {
    if (run->model)
        ls_text_printf(html, " <span>%s, %s.</span>", run->model,
                       ls_count_html(run->parameters, "parameter").text);
    if (!run->steps) return;

    ls_text_printf(html, " <span>%s", ls_count_html(run->steps, "step").text);
    if (run->epochs) ls_text_printf(html, " in %s", ls_count_html(run->epochs, "epoch").text);
    if (run->state != LS_RUN_UNFINISHED && run->seconds > 0)
        ls_text_printf(html, ", %s", ls_seconds_html(run->seconds).text);

    struct tm parts;
    char date[32];
    if (run->state == LS_RUN_UNFINISHED && run->logged_at && gmtime_r(&run->logged_at, &parts) &&
        strftime(date, sizeof date, "%Y-%m-%d %H:%M UTC", &parts))
        ls_text_printf(html, ", last logged %s", date);
    ls_text_printf(html, ".</span>");
}

static void start_note(const ls_page *page, const ls_findings *run) {
    ls_text_printf(page->html, "<p class=\"note\">");
    if (page->count > 1) ls_text_printf(page->html, "<b>%s</b>: ", ls_path_html(run->folder).text);
}

/* A small held-out set may by chance have none of the hard frames. */
static bool is_much_easier(const ls_findings *run) {
    const ls_set_findings *judge = run->sets, *training = &run->sets[run->set_count - 1];
    const ls_label label = isnan(judge->errors[LS_FORCES].mae) ? LS_ENERGY : LS_FORCES;
    return training->stage == LS_STAGE_TRAIN && isfinite(training->errors[label].mae) &&
           2 * judge->errors[label].mae < training->errors[label].mae;
}

static size_t put_notes_of(const ls_page *page, const ls_findings *run) {
    size_t count = run->note_count;
    for (size_t i = 0; i < run->note_count; i++) {
        start_note(page, run);
        ls_put_text(page->html, run->notes[i], NOTE_BYTES);
        ls_text_printf(page->html, "</p>\n");
    }

    for (const ls_set_findings *set = run->sets; set < run->sets + run->set_count; set++) {
        if (!set->repeated) continue;
        count++;
        start_note(page, run);
        ls_text_printf(page->html,
                       "%s: the model has trained on %s of the %s, so these errors flatter it.</p>\n",
                       ls_set_title(run, set).text, ls_integer_html(set->repeated).text,
                       ls_count_html(set->frames, "frame").text);
    }

    if (run->set_count && is_much_easier(run)) {
        count++;
        start_note(page, run);
        ls_text_printf(page->html,
                       "The %s frames have less than half the error of the training frames. They are "
                       "easier, or some training labels are wrong: do not judge by them alone.</p>\n",
                       run->sets->stage == LS_STAGE_TEST ? "test" : "validation");
    }

    if (!run->skipped_steps) return count;
    start_note(page, run);
    ls_text_printf(page->html, "Skipped, as not finite: %s.</p>\n",
                   ls_count_html(run->skipped_steps, "step").text);
    return count + 1;
}

static void put_notes(const ls_page *page) {
    ls_put_physics_failures(page);
    size_t run = 0;
    for (size_t count = 0; run < page->count && count < MOST_NOTES; run++)
        count += put_notes_of(page, &page->runs[run]);
    if (run < page->count)
        ls_text_printf(page->html, "<p class=\"note\">Any notes on the later runs are left out.</p>\n");
}

static void put_verdict(ls_text *html, const ls_findings *run, const ls_set_findings *set) {
    static const char *const kinds[LS_STAGE_COUNT] = {"training frame", "validation frame", "test frame"};
    static const char *const caveats[LS_STAGE_COUNT] = {
        ". <b>No held-out frames were measured</b>, so expect larger errors on new ones.",
        ". They were not trained on, but may have steered training; a test set would be a stricter judge.",
        ", which were held out from training."};
    ls_text_printf(html, "<p class=\"verdict\">");
    if (!set->measured) {
        ls_text_printf(html, "Errors on the <b>%ss</b>, as the run last logged them.</p>\n",
                       kinds[set->stage]);
        return;
    }

    ls_text_printf(html, "Errors on ");
    if (set->measured < set->frames && !set->is_logged)
        ls_text_printf(html, "a sample of %s of the ", ls_integer_html(set->measured).text);

    ls_text_printf(html, "<b>%s</b> of %s%s", ls_count_html(set->frames, kinds[set->stage]).text,
                   ls_file_name_html(set->path).text,
                   set->repeated || !run->steps ? "." : caveats[set->stage]);
    if (run->state != LS_RUN_FINISHED && run->weights)
        ls_text_printf(html, " The weights are %s.", run->weights);
    ls_text_printf(html, "</p>\n");
}

static void put_card(ls_text *html, const ls_findings *run, ls_label label, const ls_errors *errors) {
    const ls_unit_html unit = ls_unit_of(run, label);
    const bool has_mae = !isnan(errors->mae);
    const double shown = has_mae ? errors->mae : errors->rmse;
    ls_text_printf(html, "<div class=\"card\"><h3>%s %s</h3><p class=\"figure\">%s <small>%s",
                   ls_label_title(label), has_mae ? "MAE" : "RMSE", ls_error_html(run, label, shown).text,
                   unit.name.text);
    if (label == LS_STRESS && unit.factor != 1 && isfinite(shown))
        ls_text_printf(html, " = %s GPa", ls_number_html(LS_GIGAPASCALS * shown).text);

    ls_text_printf(html,
                   "</small></p><dl><div><dt>RMSE</dt><dd>%s</dd></div><div><dt>Largest</dt><dd>%s</dd></div>"
                   "<div><dt>Labels’ spread (σ)</dt><dd>%s</dd></div>",
                   ls_error_html(run, label, errors->rmse).text,
                   ls_error_html(run, label, errors->largest).text,
                   ls_error_html(run, label, errors->spread).text);

    const ls_errors *parents = parents_errors(run, run->sets);
    if (parents && !isnan(parents[label].mae))
        ls_text_printf(html, "<div><dt>Parent’s MAE</dt><dd>%s</dd></div>",
                       ls_error_html(run, label, parents[label].mae).text);
    ls_text_printf(html, "</dl>");

    const double share = errors->rmse / errors->spread;
    if (errors->spread > 0 && !isnan(share)) {
        ls_text_printf(html, "<div class=\"meter%s\" style=\"--share:%.1f%%\"></div><p>",
                       share < 1 ? "" : " bad", 100 * fmin(share, 1));
        if (share < 1)
            ls_text_printf(html, "The RMSE is <b>%s%%</b> of the spread.</p>",
                           ls_number_html(100 * share).text);
        else
            ls_text_printf(html, "<b>No better than the labels’ mean.</b></p>");
    }
    ls_text_printf(html, "</div>\n");
}

/* The sets in the table: all of one run, or the first of each. */
static size_t listed_sets(const ls_page *page, const ls_findings *run) {
    return page->count > 1 ? ls_min_size(run->set_count, 1) : run->set_count;
}

typedef struct {
    const ls_findings *unit_run; /* NULL if the runs' units differ */
    bool has[LS_LABEL_COUNT];
    double largest[LS_LABEL_COUNT];
} columns;

static columns find_columns(const ls_page *page) {
    columns c = {.unit_run = page->runs};
    for (const ls_findings *run = page->runs; run < page->runs + page->count; run++) {
        if (!ls_have_one_unit(run, page->runs)) c.unit_run = NULL;
        for (size_t i = 0; i < listed_sets(page, run); i++) {
            for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
                const ls_errors *errors = &run->sets[i].errors[label];
                c.has[label] |= is_known(errors);
                if (isfinite(errors->mae)) c.largest[label] = fmax(c.largest[label], errors->mae);
                const ls_errors *parents = page->count == 1 ? parents_errors(run, &run->sets[i]) : NULL;
                if (parents && isfinite(parents[label].mae))
                    c.largest[label] = fmax(c.largest[label], parents[label].mae);
            }
        }
    }
    return c;
}

static void put_error_cells(ls_text *html, const columns *c, const ls_findings *run,
                            const ls_errors *by_label) {
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        if (!c->has[label]) continue;
        const ls_errors *errors = &by_label[label];
        ls_put_bar_cell(html, ls_error_html(run, label, errors->mae).text, errors->mae,
                        c->unit_run ? c->largest[label] : 0);
        ls_text_printf(html, "<td>%s %s</td>", ls_error_html(run, label, errors->rmse).text,
                       c->unit_run ? "" : ls_unit_of(run, label).name.text);
    }
}

static void put_set_cells(ls_text *html, const columns *c, const ls_findings *run,
                          const ls_set_findings *set) {
    ls_text_printf(html, "<th>%s</th><td class=\"text\">%s</td><td>", ls_set_title(run, set).text,
                   set->measured ? ls_file_name_html(set->path).text : "as last logged");
    if (set->measured < set->frames && !set->is_logged)
        ls_text_printf(html, "%s of ", ls_integer_html(set->measured).text);
    ls_text_printf(html, "%s</td>", set->frames ? ls_integer_html(set->frames).text : "–");
    put_error_cells(html, c, run, set->errors);
}

static void put_parents_row(ls_text *html, const columns *c, const ls_findings *run,
                            const ls_set_findings *set) {
    const ls_errors *errors = parents_errors(run, set);
    if (!errors) return;
    ls_text_printf(html,
                   "<tr class=\"%s\"><th><em>Parent</em></th><td class=\"text\"><em>before "
                   "fine-tuning</em></td><td>%s</td>",
                   ls_stage_colour(set->stage), set->frames ? ls_integer_html(set->frames).text : "–");
    put_error_cells(html, c, run, errors);
    ls_text_printf(html, "</tr>\n");
}

static void put_run_cells(const ls_page *page, size_t index) {
    const ls_findings *run = &page->runs[index];
    ls_text_printf(page->html, "<th>");
    ls_put_run_key(page, index);
    if (run->state != LS_RUN_FINISHED) put_state(page->html, run);
    ls_text_printf(page->html, "</th><td>%s</td><td>%s</td>", ls_integer_html(run->steps).text,
                   run->seconds > 0 ? ls_seconds_html(run->seconds).text : "–");
}

static void put_table(const ls_page *page) {
    ls_text *html = page->html;
    const columns c = find_columns(page);
    ls_text_printf(html,
                   "<div class=\"scroll\"><table id=\"errors\"><thead><tr>%s<th class=\"text\">Set</th><th "
                   "class=\"text\">File</th><th>Frames</th>",
                   page->count > 1 ? "<th class=\"text\">Run</th><th>Steps</th><th>Time</th>" : "");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (c.has[label])
            ls_text_printf(html, "<th>%s MAE<small>%s</small></th><th>RMSE</th>", ls_label_title(label),
                           c.unit_run ? ls_unit_of(c.unit_run, label).name.text : "");
    ls_text_printf(html, "</tr></thead><tbody>\n");

    for (size_t index = 0; index < page->count; index++) {
        const ls_findings *run = &page->runs[index];
        for (size_t i = 0; i < ls_max_size(listed_sets(page, run), 1); i++) {
            ls_text_printf(html, "<tr class=\"%s\">",
                           page->count > 1 ? ls_run_colour(index) : ls_stage_colour(run->sets[i].stage));
            if (page->count > 1) put_run_cells(page, index);
            if (run->set_count) put_set_cells(html, &c, run, &run->sets[i]);
            ls_text_printf(html, "</tr>\n");
            if (page->count == 1 && run->set_count) put_parents_row(html, &c, run, &run->sets[i]);
        }
    }

    ls_text_printf(html, "</tbody></table></div>\n");
}

static void draw_one(const ls_page *page) {
    ls_text *html = page->html;
    const ls_findings *run = page->runs;
    ls_text_printf(html, "<h1>%s</h1><p class=\"facts\">", ls_path_html(run->folder).text);
    put_state(html, run);
    put_progress(html, run);
    ls_text_printf(html, "</p></header>\n");

    put_notes(page);
    if (!run->set_count) return;

    put_verdict(html, run, run->sets);
    ls_text_printf(html, "<div class=\"cards %s\">", ls_stage_colour(run->sets->stage));
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (is_known(&run->sets->errors[label])) put_card(html, run, label, &run->sets->errors[label]);
    ls_text_printf(html, "</div>\n");
    put_table(page);
}

static void draw_several(const ls_page *page) {
    ls_text_printf(page->html,
                   "<h1>%s side by side</h1><p class=\"facts\">Each is judged on its first test set, or else "
                   "on the best set that it has. "
                   "Errors compare only where the frames are the same.",
                   ls_count_html(page->count, "run").text);
    if (page->drawn < page->count)
        ls_text_printf(page->html, " Below the table, only the first %zu are shown.", page->drawn);
    ls_text_printf(page->html, "</p></header>\n");
    put_notes(page);
    put_table(page);
}

void ls_draw_headline(const ls_page *page) {
    ls_text_printf(page->html, "<header><p class=\"brand\">Lockstep report</p>");
    if (page->count > 1)
        draw_several(page);
    else
        draw_one(page);
}
