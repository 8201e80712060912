#include "exchange/torch/modules.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const ls_pickled *ls_attribute(const ls_pickled *module, const char *name) {
    return module ? ls_pickled_get(module->state, name) : NULL;
}

const ls_pickled *ls_submodule(const ls_pickled *module, const char *dotted_path) {
    for (const char *rest = dotted_path; module && *rest;) {
        char name[64];
        const size_t length = strcspn(rest, ".");
        snprintf(name, sizeof name, "%.*s", (int)length, rest);
        module = ls_pickled_get(ls_attribute(module, "_modules"), name);
        rest += length + (rest[length] == '.');
    }
    return module && module->kind != LS_PICKLED_NONE ? module : NULL;
}

const char *ls_short_name(const ls_pickled *record) {
    const bool is_named = record && (record->kind == LS_PICKLED_OBJECT || record->kind == LS_PICKLED_NAME);
    const char *dot = is_named ? strrchr(record->text, '.') : NULL;
    return dot ? dot + 1 : "";
}

const ls_pickled *ls_tuple_of(const ls_pickled *record) {
    return record ? ls_pickled_item(record->arguments, 0) : NULL;
}

bool ls_constant_agrees(double found, double expected) {
    return fabs(found - expected) <= 1e-6 * fabs(expected);
}
