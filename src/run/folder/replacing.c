#include "run/folder/replacing.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "data/xyz/lines.h"
#include "run/folder/folder.h"

static const char *find(ls_span line, const char *text) {
    return memmem(line.at, ls_span_length(line), text, strlen(text));
}

static bool take_line(ls_lines *lines, ls_span *line) {
    return ls_lines_next(lines, line) == LS_OK && line->at;
}

/* Whether the frame is laid out as we write predictions. A script that relabels them keeps their keys but
 * not the layout, because ASE puts pbc last and pads its columns. */
static bool is_predicted_frame(ls_lines *lines, ls_span count) {
    double atoms = 0;
    ls_span line;
    if (!ls_span_to_number(count, &atoms) || !take_line(lines, &line)) return false;

    const char *pbc = find(line, " pbc=\""), *energy = find(line, " energy=");
    if (!ls_span_take_prefix(&line, "Properties=species:S:1:pos:R:3:energies:R:1:forces:R:3") || !pbc ||
        !energy || energy < pbc)
        return false;

    for (size_t atom = 0; (double)atom < atoms; atom++)
        if (!take_line(lines, &line) || find(line, "  ")) return false;
    return true;
}

/* Every frame counts, since others may have been appended. */
static bool holds_predictions(const char *path) {
    ls_lines lines = {0};
    ls_span count;
    bool is_ours = ls_lines_open(&lines, path) == LS_OK;
    while (is_ours && (is_ours = ls_lines_next(&lines, &count) == LS_OK) && count.at)
        is_ours = is_predicted_frame(&lines, count);
    ls_lines_close(&lines);
    return is_ours;
}

/* In our logs the columns are sorted, and one is the step. Lightning's own logs have lines that end in CR
 * LF. */
static bool is_csv_log(const char *path) {
    FILE *file = fopen(path, "re");
    char *heading = NULL;
    bool is_ours = file && getline(&heading, &(size_t){0}, file) > 0 && !strchr(heading, '\r');
    bool has_step = false;

    char *rest = heading;
    for (const char *name, *last = ""; is_ours && (name = strsep(&rest, ",\n")) && *name; last = name) {
        is_ours = strcmp(last, name) < 0;
        has_step |= strcmp(name, "step") == 0;
    }

    free(heading);
    if (file) fclose(file);
    return is_ours && has_step;
}

static const struct {
    bool (*is_earlier)(const char *path);
    const char *objection;
} kinds[] = {
    [LS_OUTPUT_CONVERTED] = {NULL, "is there already"},
    [LS_OUTPUT_PREDICTIONS] = {holds_predictions, "is there already, and is not an earlier prediction"},
    [LS_OUTPUT_REPORT] = {ls_is_report, "is not a report of Lockstep's, and is left as it is"},
    [LS_OUTPUT_CSV_LOG] = {is_csv_log, "is there already, and is not a log of Lockstep's"},
};

/* That is so of a missing file, a stream, or an empty file such as a shell or mktemp makes. A folder
 * passes here, and fails when it is opened. */
static bool has_nothing_to_lose(const char *path) {
    struct stat info;
    if (ls_names_descriptor(path) || stat(path, &info) != 0) return true;
    return S_ISREG(info.st_mode) ? info.st_size == 0 : !S_ISBLK(info.st_mode);
}

ls_status ls_check_replaceable(const char *path, ls_output_kind kind, const char *advice) {
    if (has_nothing_to_lose(path)) return LS_OK;
    if (!kinds[kind].is_earlier || !kinds[kind].is_earlier(path))
        return ls_fail(LS_ERR_INPUT, "%s %s: %s", path, kinds[kind].objection, advice);

    /* Renaming the draft over it would ignore its permissions. */
    if (access(path, W_OK) != 0) return ls_fail(LS_ERR_INPUT, "%s is read-only: %s", path, advice);
    return LS_OK;
}

ls_status ls_prepare_output(const char *path, ls_output_kind kind, const char *const *inputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (ls_same_file(path, inputs[i]))
            return ls_fail(LS_ERR_INPUT, "the output would overwrite the input %s", inputs[i]);
        ls_keep_as_private_as(inputs[i]);
    }
    return ls_check_replaceable(path, kind, "choose another file with -o");
}
