#include "cli/training/shifts.h"

#include "cli/phrases.h"
#include "cli/terminal.h"

static void print_origin(const ls_run *run, ls_shift_origin origin, const char *words) {
    enum { MOST_LISTED = 6 };
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    ls_text list = {0};
    size_t count = 0;
    for (size_t type = 0; type < spec->type_count; type++)
        if (run->shift_origins[type] == origin)
            ls_text_printf(&list, "%s%s %.6g", count++ ? ", " : "", spec->type_names[type],
                           ls_per_type_get(&spec->shifts, type));

    if (count > MOST_LISTED)
        ls_print_field("shifts", "of %s, %s", ls_counted(count, "type").text, words);
    else if (count)
        ls_print_field("shifts", "%s %s, %s", ls_text_string(&list), spec->energy_unit, words);
    ls_text_release(&list);
}

void ls_print_shifts(const ls_run *run) {
    const bool has_flag = ls_run_is_automatic(run);
    if (run->request.init_path) {
        print_origin(run, LS_SHIFT_GIVEN, "with which free atoms have the energies that were given");
        print_origin(run, LS_SHIFT_OF_DATA, "with which free atoms have their energies in the data");
    } else {
        print_origin(run, LS_SHIFT_GIVEN, has_flag ? "as --e0 gives them" : "as lockstep.e0 gives them");
        print_origin(run, LS_SHIFT_OF_DATA, "those of the isolated atoms in the data");
    }
    print_origin(run, LS_SHIFT_ESTIMATED,
                 has_flag ? "estimated from tabulated cohesive energies (--e0 gives the true ones)"
                          : "estimated from tabulated cohesive energies (lockstep.e0 gives the true ones)");
    print_origin(run, LS_SHIFT_FITTED, "fitted to the training frames");
    print_origin(run, LS_SHIFT_REFITTED, "refitted, to move the parent's zero of energy to that of the data");
}
