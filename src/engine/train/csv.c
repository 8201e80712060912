#include "engine/train/csv.h"

#include <errno.h>
#include <string.h>

/* A name stays text: it is quoted if it could split a cell, and gets an apostrophe if a spreadsheet would
 * take it for a formula. */
static void append_name(ls_text *line, const char *name) {
    const char *quote = strpbrk(name, ",;\"\t\r\n") ? "\"" : "";
    ls_text_printf(line, ",%s%s", quote, strspn(name, "=+-@\t\r") ? "'" : "");
    for (; *name; name++)
        ls_text_append(line, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
    ls_text_printf(line, "%s", quote);
}

static ls_status cannot_write(const ls_csv *csv) {
    return ls_fail(LS_ERR_IO, "cannot write %s: %s", csv->path, strerror(errno));
}

/* Each line is flushed, so that the log can be followed and outlasts a crash. */
static ls_status write_line(ls_csv *csv) {
    LS_CHECK(ls_text_status(&csv->line));
    if (fprintf(csv->file, "%s\n", ls_text_string(&csv->line)) < 0 || fflush(csv->file) != 0)
        return cannot_write(csv);
    ls_text_clear(&csv->line);
    return LS_OK;
}

ls_status ls_csv_open(ls_csv *csv, const ls_values *values) {
    if (csv->file) return LS_OK;
    csv->file = fopen(csv->path, "we");
    if (!csv->file) return cannot_write(csv);
    ls_text_printf(&csv->line, "epoch,step");
    for (size_t i = 0; i < values->count; i++)
        append_name(&csv->line, values->entries[i].name);
    return write_line(csv);
}

ls_status ls_csv_write_row(ls_csv *csv, size_t epoch, size_t step, const ls_values *values) {
    ls_text_printf(&csv->line, "%zu,%zu", epoch, step);
    for (size_t i = 0; i < values->count; i++) {
        ls_text_append(&csv->line, ",", 1);
        if (values->entries[i].fresh) ls_text_number(&csv->line, values->entries[i].value);
    }
    return write_line(csv);
}

void ls_csv_release(ls_csv *csv) {
    if (csv->file) fclose(csv->file);
    ls_text_release(&csv->line);
}
