#include "report/findings.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ls_findings_note(ls_findings *findings, const char *format, ...) {
    char sentence[LS_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);

    for (size_t i = 0; i < findings->note_count; i++)
        if (strcmp(findings->notes[i], sentence) == 0) return;
    if (findings->note_count == LS_MOST_NOTES) return;
    const char *note = ls_pool_format(&findings->pool, "%s", sentence);
    if (note) findings->notes[findings->note_count++] = note;
}

const ls_curve *ls_findings_curve(const ls_findings *findings, const char *name) {
    for (size_t i = 0; i < findings->curve_count; i++) {
        const ls_curve *curve = &findings->curves[i];
        if (strcmp(curve->name, name) == 0 && curve->point_count + curve->not_finite > 0) return curve;
    }
    return NULL;
}

const char *ls_findings_setting(const ls_findings *findings, const char *key) {
    for (size_t i = 0; i < findings->setting_count; i++)
        if (strcmp(findings->settings[i].key, key) == 0) return findings->settings[i].value;
    return NULL;
}

const char *ls_absolute_path(ls_pool *pool, const char *path) {
    char absolute[PATH_MAX];
    return ls_pool_format(pool, "%s", realpath(path, absolute) ? absolute : path);
}

const char *ls_metric_stem(ls_label label) {
    return label == LS_ENERGY ? "per_atom_energy" : ls_label_name(label);
}

ls_metric_name ls_error_name(ls_stage stage, size_t set, ls_label label, const char *measure) {
    ls_metric_name name;
    snprintf(name.text, sizeof name.text, "%s%zu_epoch/%s_%s", ls_stage_name(stage), set,
             ls_metric_stem(label), measure);
    return name;
}
