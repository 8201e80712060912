#include "data/npz/units.h"

#include <stdio.h>

#include "data/npz/npy.h"

static const char *const unit_names[] = {
    [LS_KEY_ENERGY] = " e_unit E_unit energy_unit energy_units ",
    [LS_KEY_FORCES] = " f_unit F_unit force_unit forces_unit force_units forces_units ",
    [LS_KEY_STRESS] = " stress_unit stress_units ",
    [LS_KEY_VIRIAL] = " virial_unit virial_units ",
    [LS_KEY_POSITIONS] = " r_unit R_unit length_unit length_units ",
};

ls_status ls_npz_units(const char *path, const ls_text *names, const ls_read_options *options,
                       ls_unit_sizes *sizes, ls_reading *reading) {
    *sizes = ls_unit_sizes_of(options);
    if (options->as_in_0_1 || options->npz_label_factor != 0) return LS_OK;

    ls_shown units[LS_COUNT(unit_names)] = {0};
    bool is_sgdml = false;
    for (ls_span rest = {names->bytes, names->bytes + names->length}; rest.at < rest.end;) {
        const ls_span name = ls_span_take_until(&rest, '\0');
        is_sgdml |= ls_span_is(name, "e_unit");
        for (ls_key_kind key = 0; key <= LS_KEY_POSITIONS; key++) {
            if (!ls_is_among(name.at, unit_names[key])) continue;
            units[key] = ls_npy_word(path, name.at);
            LS_CHECK(ls_take_stated_unit(options, key, name, ls_span_of(units[key].text), sizes, reading));
        }
    }

    /* sGDML names no unit for the forces, which are in that of the energy over that of the positions. */
    const char *energy = units[LS_KEY_ENERGY].text, *length = units[LS_KEY_POSITIONS].text;
    if (!is_sgdml || !*energy || *units[LS_KEY_FORCES].text) return LS_OK;
    char force[2 * sizeof(ls_shown)];
    snprintf(force, sizeof force, "%s/%s", energy, *length ? length : "Ang");
    return ls_take_stated_unit(options, LS_KEY_FORCES, ls_span_of("forces"), ls_span_of(force), sizes,
                               reading);
}
