#include "cli/errors.h"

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

void ls_print_errors(const char *stage, size_t set, const ls_subset *frames, const ls_named_value *values,
                     size_t count, const char *energy_unit) {
    char prefix[48];
    snprintf(prefix, sizeof prefix, "%s%zu_epoch/", stage, set);
    const size_t columns = ls_terminal_columns();
    const bool is_narrow = columns && columns < FULL_WIDTH;
    ls_print_line(LS_STRONG, "Errors on %s of %s", ls_counted(frames->count, "frame").text,
                  ls_dataset_path(frames->dataset));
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
