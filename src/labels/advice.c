#include "labels/advice.h"

#include <strings.h>

static void add_flag(ls_text *text, ls_mend mend, const char *value) {
    ls_text_printf(text, " %s", ls_mend_flags[mend]);
    if (mend <= LS_STRESS_ORDER) ls_text_printf(text, " %s", value);
}

/* A model that already exists has its own unit, so the advice is then to convert the labels to that. */
static void add_unit(ls_text *text, const ls_verdict *verdict, const ls_label_claims *claims) {
    const char *unit = verdict->other_unit;
    if (!claims->is_unit_fixed) {
        ls_text_printf(text, " --energy-unit %s", unit);
        return;
    }
    ls_text_printf(text, " --convert-energy %s --convert-forces %s/Angstrom", unit, unit);
    if (claims->stress_key && *claims->stress_key && !verdict->mending.units[LS_QUANTITY_STRESS])
        ls_text_printf(text, " --convert-stress %s/Angstrom^3", unit);
}

void ls_advise(const ls_verdict *verdict, const ls_label_claims *claims, ls_text *text) {
    ls_text removed = {0}, added = {0};
    for (ls_mend mend = 0; mend < LS_MEND_COUNT; mend++) {
        const char *given = ls_mending_value(&claims->mending, mend),
                   *wanted = ls_mending_value(&verdict->mending, mend);
        if (given && wanted && strcasecmp(given, wanted) == 0) continue;
        if (given) add_flag(&removed, mend, given);
        if (wanted) add_flag(&added, mend, wanted);
    }

    const char *const *units = verdict->mending.units;
    if ((units[LS_QUANTITY_ENERGY] || units[LS_QUANTITY_FORCE]) && claims->unit_source == LS_UNIT_STATED &&
        ls_unit_size(LS_QUANTITY_ENERGY, claims->energy_unit) != 1)
        ls_text_printf(&removed, " --energy-unit %s", claims->energy_unit);
    if (verdict->names_unit) add_unit(&added, verdict, claims);

    const char *before = " --keys ";
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        if (!verdict->drops[label]) continue;
        ls_text_printf(&added, "%s%s=", before, ls_label_name(label));
        before = ",";
    }
    if (verdict->stress_is_virial) ls_text_printf(&added, "%svirial=%s", before, claims->stress_key);

    if (removed.length)
        ls_text_printf(text, "remove%s%s", ls_text_string(&removed), added.length ? ", and " : "");
    if (added.length) ls_text_printf(text, "add%s", ls_text_string(&added));
    ls_text_release(&removed);
    ls_text_release(&added);
}
