#include "cli/errors.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "report/findings.h"

enum { FULL_WIDTH = 66 }; /* columns */

/* What follows the energy unit in the unit of a metric, or NULL if its name does not tell. */
static const char *unit_after_energy(const char *name) {
    if (strstr(name, "forces")) return "/Å";
    if (strstr(name, "stress")) return "/Å³";
    if (strstr(name, "per_atom_energy")) return "/atom";
    return strstr(name, "energy") ? "" : NULL;
}

static void print_heading(const char *title, const ls_subset *frames) {
    ls_print_line(LS_STRONG, "%s on %s of %s", title, ls_counted(frames->count, "frame").text,
                  ls_dataset_path(frames->dataset));
}

void ls_print_errors(const char *stage, size_t set, const ls_subset *frames, const ls_named_value *values,
                     size_t count, const char *energy_unit) {
    char prefix[48];
    snprintf(prefix, sizeof prefix, "%s%zu_epoch/", stage, set);
    const size_t columns = ls_terminal_columns();
    const bool is_narrow = columns && columns < FULL_WIDTH;

    print_heading("Errors", frames);
    for (const ls_named_value *entry = values; entry < values + count; entry++) {
        if (!ls_starts_with(entry->name, prefix)) continue;
        const char *per = energy_unit ? unit_after_energy(entry->name) : NULL;
        char unit[64] = "";
        if (per) snprintf(unit, sizeof unit, "%s%s%s", is_narrow ? " " : "  ", energy_unit, per);
        if (is_narrow)
            ls_print_line(LS_PLAIN, "%-25s %9.4g%s", entry->name + strlen(prefix), entry->value, unit);
        else
            ls_print_line(LS_PLAIN, "  %-40s %12.6g%s", entry->name, entry->value, unit);
    }
}

void ls_print_overlap(size_t trained, size_t validated) {
    if (trained)
        ls_print_sentence("The model has trained on %zu of these frames, so the errors flatter it.", trained);
    if (validated)
        ls_print_sentence("The best weights were chosen on %zu of these frames, which are validated too.",
                          validated);
}

/* NaN if it was not logged. */
static double logged(const ls_values *values, ls_stage stage, size_t set, ls_label label,
                     const char *measure) {
    double value = NAN;
    return ls_values_get(values, ls_error_name(stage, set, label, measure).text, &value) ? value : NAN;
}

static double listed(ls_value_list list, ls_stage stage, size_t set, ls_label label, const char *measure) {
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.values[i].name, ls_error_name(stage, set, label, measure).text) == 0)
            return list.values[i].value;
    return NAN;
}

void ls_print_main_errors(ls_stage stage, size_t set, const ls_subset *frames, const ls_values *values,
                          ls_value_list parents, const char *energy_unit) {
    print_heading(stage == LS_STAGE_TEST ? "Test errors" : "Validation errors", frames);
    ls_print_line(LS_FAINT, "  %-6s %10s %10s%s", "", "MAE", "RMSE",
                  parents.count ? "  parent MAE       RMSE" : "");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        const double mae = logged(values, stage, set, label, "mae");
        if (isnan(mae)) continue;

        char before[64] = "";
        if (parents.count)
            snprintf(before, sizeof before, " %11.3g %10.3g", listed(parents, stage, set, label, "mae"),
                     listed(parents, stage, set, label, "rmse"));
        ls_print_line(LS_PLAIN, "  %-6s %10.3g %10.3g%s  %s%s", ls_label_name(label), mae,
                      logged(values, stage, set, label, "rmse"), before, energy_unit,
                      unit_after_energy(ls_metric_stem(label)));
    }
}

void ls_print_parents_errors(ls_stage stage, size_t set, ls_value_list parents, const char *energy_unit) {
    ls_text list = {0};
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        const double mae = listed(parents, stage, set, label, "mae");
        if (!isnan(mae))
            ls_text_printf(&list, "%s%s %.3g %s%s", list.length ? ", " : "", ls_label_name(label), mae,
                           energy_unit, unit_after_energy(ls_metric_stem(label)));
    }
    if (list.length) ls_print_sentence("The parent's MAE: %s.", ls_text_string(&list));
    ls_text_release(&list);
}

void ls_doubt_unlike_errors(const ls_values *values) {
    const ls_label label = isnan(logged(values, LS_STAGE_TEST, 0, LS_FORCES, "mae")) ? LS_ENERGY : LS_FORCES;
    const double test = logged(values, LS_STAGE_TEST, 0, label, "mae"),
                 validation = logged(values, LS_STAGE_VALIDATE, 0, label, "mae");
    if (test > 2 * validation || validation > 2 * test)
        ls_print_sentence(
            "The two sets differ by over a factor of two, so they are too small to hold each kind "
            "of frame. Go by the larger errors. The report splits them by config_type.");
}
