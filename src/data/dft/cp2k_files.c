#include "data/dft/cp2k_files.h"

#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "data/span.h"

static const char *const tags[] = {"pos", "frc", "vel"};
static const char *const compressions[] = {"", ".gz", ".bz2", ".xz", ".zst"};

/* A name in parts: "run/water-pos-1.xyz.gz" is "run/water-", the tag of its kind, and "-1". */
typedef struct {
    ls_cp2k_file kind;
    ls_span before, after;
} parts;

static bool take_ending(ls_span *name, const char *ending) {
    const size_t length = strlen(ending);
    const bool ends = ls_span_length(*name) >= length && memcmp(name->end - length, ending, length) == 0;
    if (ends) name->end -= length;
    return ends;
}

static bool is_joint(char c) {
    return strchr("-_./", c) != NULL;
}

static parts split(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    ls_span stem = ls_span_of(path);
    for (size_t k = 1; k < LS_COUNT(compressions); k++)
        take_ending(&stem, compressions[k]);

    if (take_ending(&stem, ".cell")) {
        const char *dash = memrchr(name, '-', (size_t)(stem.end - name));
        if (dash) return (parts){LS_CP2K_CELL, {path, dash + 1}, {dash, stem.end}};
        return (parts){LS_CP2K_CELL, stem, {stem.end, stem.end}};
    }
    take_ending(&stem, ".xyz");

    parts found = {LS_CP2K_POSITIONS, stem, {stem.end, stem.end}};
    for (const char *at = name; at + 3 <= stem.end; at++)
        for (ls_cp2k_file kind = 0; kind < LS_COUNT(tags); kind++)
            if (memcmp(at, tags[kind], 3) == 0 && (at == name || is_joint(at[-1])) && is_joint(at[3]))
                found = (parts){kind, {path, at}, {at + 3, stem.end}};
    return found;
}

ls_cp2k_file ls_cp2k_kind_of(const char *path) {
    return split(path).kind;
}

ls_cp2k_path ls_cp2k_find(const char *path, ls_cp2k_file kind) {
    parts own = split(path);
    ls_cp2k_path found = {.exists = true};
    if (own.kind == kind && snprintf(found.text, sizeof found.text, "%s", path) < PATH_MAX) return found;

    /* The cell and restart files have no tag, so one of the joints around it goes too. */
    const bool is_tagged = kind < LS_COUNT(tags);
    const bool follows_joint = own.before.at < own.before.end && strchr("-_.", own.before.end[-1]);
    if (!is_tagged && follows_joint) own.before.end--;
    const bool lacks_name = !is_tagged && own.after.at == own.after.end &&
                            (own.before.at == own.before.end || own.before.end[-1] == '/');

    /* The plain name comes last, and so stays if there is no such file. */
    for (size_t k = 0; k <= LS_COUNT(compressions); k++) {
        snprintf(found.text, sizeof found.text, "%.*s%s%.*s%s%s", (int)ls_span_length(own.before),
                 own.before.at,
                 is_tagged    ? tags[kind]
                 : lacks_name ? "pos"
                              : "",
                 (int)ls_span_length(own.after), own.after.at,
                 is_tagged              ? ".xyz"
                 : kind == LS_CP2K_CELL ? ".cell"
                                        : ".restart",
                 compressions[k % LS_COUNT(compressions)]);
        found.exists = access(found.text, F_OK) == 0;
        if (found.exists) break;
    }
    return found;
}
