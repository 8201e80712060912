#include "physics/result.h"

#include <stdarg.h>
#include <stdio.h>

const char *const ls_matter_names[LS_MATTER_COUNT] = {"molecule", "wire", "slab", "crystal"};

const char *const ls_flaw_names[LS_FLAW_KIND_COUNT] = {"not_finite", "collapse",  "unbound", "overbound",
                                                       "hole",       "lost_atom", "drift",   "no_minimum",
                                                       "distorted",  "unstable"};

void ls_add_flaw(ls_physics *result, ls_flaw_kind kind, ls_severity severity, const char *format, ...) {
    if (result->flaw_count == LS_MOST_FLAWS) return;
    ls_flaw *flaw = &result->flaws[result->flaw_count++];
    *flaw = (ls_flaw){.kind = kind, .severity = severity};

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flaw->text, sizeof flaw->text, format, arguments);
    va_end(arguments);
}

size_t ls_count_flaws(const ls_physics *result, ls_severity severity) {
    size_t count = 0;
    for (size_t i = 0; i < result->flaw_count; i++)
        count += result->flaws[i].severity == severity;
    return count;
}
