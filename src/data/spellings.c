#include "data/spellings.h"

#include "base/memory.h"

static const char *const tags[] = {"ref", "reference", "dft", "qm", "original_dataset"};
static const char *const energy_stand_ins[] = {"free_energy", "total_energy", "TotEnergy"};

/* In the singular or the plural. */
static bool take_stem(ls_span *name, ls_key_kind key) {
    if (!ls_span_take_prefix(name, key == LS_KEY_FORCES ? "force" : ls_key_names[key])) return false;
    ls_span_take_prefix(name, "s");
    return true;
}

static bool is_stem(ls_span name, ls_key_kind key) {
    return take_stem(&name, key) && name.at == name.end;
}

static bool has_tag(ls_span name, ls_key_kind key, const char *tag) {
    if (ls_span_take_prefix(&name, tag)) return ls_span_take_prefix(&name, "_") && is_stem(name, key);
    return take_stem(&name, key) && ls_span_take_prefix(&name, "_") && ls_span_is_any_case(name, tag);
}

ls_spelling ls_spelling_of(ls_key_kind key, ls_span name) {
    if (is_stem(name, key))
        return (ls_spelling){ls_span_is(name, ls_key_names[key]) ? LS_SPELT_PLAINLY : LS_SPELT_LOOSELY, NULL};
    for (size_t k = 0; k < LS_COUNT(tags) && memchr(name.at, '_', ls_span_length(name)); k++)
        if (has_tag(name, key, tags[k])) return (ls_spelling){LS_SPELT_WITH_TAG, tags[k]};
    for (size_t k = 0; k < LS_COUNT(energy_stand_ins) && key == LS_KEY_ENERGY; k++)
        if (ls_span_is_any_case(name, energy_stand_ins[k]))
            return (ls_spelling){LS_SPELT_AS_STAND_IN, energy_stand_ins[k]};
    return (ls_spelling){LS_SPELT_OTHERWISE, NULL};
}
