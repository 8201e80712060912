#include "cli/errors.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/phrases.h"
#include "cli/terminal.h"

enum { FULL_WIDTH = 66 }; /* columns */

static const char *unit_after_energy(const char *name) {
    if (strstr(name, "forces")) return "/Å";
    if (strstr(name, "stress")) return "/Å³";
    if (strstr(name, "per_atom_energy")) return "/atom";
    return strstr(name, "energy") ? "" : NULL;
}

static void print_heading(const ls_subset *frames) {
    ls_print_line(LS_STRONG, "Errors on %s of %s", ls_counted(frames->count, "frame").text,
                  ls_dataset_path(frames->dataset));
}

void ls_print_errors(const char *stage, size_t set, const ls_subset *frames, const ls_named_value *values,
                     size_t count, const char *energy_unit) {
    char prefix[48];
    snprintf(prefix, sizeof prefix, "%s%zu_epoch/", stage, set);
    const size_t columns = ls_terminal_columns();
    const bool is_narrow = columns && columns < FULL_WIDTH;
    print_heading(frames);
    for (const ls_named_value *entry = values; entry < values + count; entry++) {
        if (strncmp(entry->name, prefix, strlen(prefix)) != 0) continue;
        const char *per = energy_unit ? unit_after_energy(entry->name) : NULL;
        char unit[64] = "";
        if (per) snprintf(unit, sizeof unit, "%s%s%s", is_narrow ? " " : "  ", energy_unit, per);
        if (is_narrow)
            ls_print_line(LS_PLAIN, "%-25s %9.4g%s", entry->name + strlen(prefix), entry->value, unit);
        else
            ls_print_line(LS_PLAIN, "  %-40s %12.6g%s", entry->name, entry->value, unit);
    }
}

void ls_print_main_errors(const char *stage, size_t set, const ls_subset *frames, const ls_values *values,
                          const char *energy_unit) {
    static const char *const terms[LS_LABEL_COUNT] = {"per_atom_energy", "forces", "stress"};
    print_heading(frames);
    ls_print_line(LS_FAINT, "  %-6s %10s %10s", "", "MAE", "RMSE");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        char mae_name[96], rmse_name[96];
        snprintf(mae_name, sizeof mae_name, "%s%zu_epoch/%s_mae", stage, set, terms[label]);
        snprintf(rmse_name, sizeof rmse_name, "%s%zu_epoch/%s_rmse", stage, set, terms[label]);
        double mae = 0, rmse = 0;
        if (ls_values_get(values, mae_name, &mae) && ls_values_get(values, rmse_name, &rmse) && !isnan(mae))
            ls_print_line(LS_PLAIN, "  %-6s %10.3g %10.3g  %s%s", ls_label_name(label), mae, rmse,
                          energy_unit, unit_after_energy(terms[label]));
    }
}
