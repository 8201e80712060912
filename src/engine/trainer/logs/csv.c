#include "engine/trainer/logs/csv.h"

#include <string.h>

/* A name stays text: it is quoted if it could split a cell, and gets an apostrophe if a spreadsheet would
 * take it for a formula. */
void ls_csv_append_name(ls_text *line, const char *name) {
    const char *quote = strpbrk(name, ",;\"\t\r\n") ? "\"" : "";
    ls_text_printf(line, "%s%s", quote, strspn(name, "=+-@\t\r") ? "'" : "");
    for (; *name; name++)
        ls_text_append(line, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
    ls_text_printf(line, "%s", quote);
}

ls_status ls_csv_begin(ls_log_file *csv, const ls_values *values, const ls_log_marks *marks) {
    ls_text_printf(&csv->entry, "epoch,step");
    for (size_t i = 0; i < values->count; i++) {
        ls_text_append(&csv->entry, ",", 1);
        ls_csv_append_name(&csv->entry, values->entries[i].name);
    }
    ls_text_append(&csv->entry, "\n", 1);
    return ls_log_file_begin(csv, marks);
}

ls_status ls_csv_write_row(ls_log_file *csv, size_t epoch, size_t step, const ls_values *values) {
    ls_text_printf(&csv->entry, "%zu,%zu", epoch, step);
    for (size_t i = 0; i < values->count; i++) {
        ls_text_append(&csv->entry, ",", 1);
        if (values->entries[i].fresh) ls_text_number(&csv->entry, values->entries[i].value);
    }
    ls_text_append(&csv->entry, "\n", 1);
    return ls_log_file_write(csv);
}
