#include "data/xyz/put.h"

/* With a decimal point or an exponent, so that no reader takes it for an integer. */
static void put_number(ls_text *out, double value) {
    const size_t start = out->length;
    ls_text_number(out, value);
    if (out->length > start && !strpbrk(out->bytes + start, ".en")) ls_put(out, ".0");
}

void ls_xyz_put_numbers(ls_text *out, const double *values, size_t count) {
    for (size_t k = 0; k < count; k++) {
        ls_put(out, " ");
        put_number(out, values[k]);
    }
}

void ls_xyz_put_field(ls_text *out, const char *name, const double *values, size_t count) {
    ls_text_printf(out, " %s=%s", name, count > 1 ? "\"" : "");
    put_number(out, values[0]);
    ls_xyz_put_numbers(out, values + 1, count - 1);
    if (count > 1) ls_put(out, "\"");
}

/* Backslashes in the text are escapes already, unless it is `verbatim`. ASE lets an empty string swallow
 * the next field, so one becomes a space. */
static void put_quoted(ls_text *out, ls_span text, bool verbatim) {
    ls_put(out, text.at == text.end ? "\" " : "\"");
    for (const char *at = text.at; at < text.end; at++) {
        const bool is_escape = *at == '\\' && !verbatim && at + 1 < text.end;
        if (*at == '"' || *at == '\\') ls_put(out, "\\");
        at += is_escape;
        ls_text_append(out, *at == '\r' || *at == '\n' ? " " : at, 1);
    }
    ls_put(out, "\"");
}

static bool has_any(ls_span text, const char *characters) {
    for (; *characters; characters++)
        if (memchr(text.at, *characters, ls_span_length(text))) return true;
    return false;
}

static void put_word(ls_text *out, ls_span text) {
    if (text.at == text.end || has_any(text, " \t\r\"'[]{}=\\"))
        put_quoted(out, text, false);
    else
        ls_put_span(out, text);
}

/* ASE reads a flat list in quotes as it does in brackets. It cannot read nested ones, which stay as text. */
static void put_value(ls_text *out, const ls_xyz_item *field) {
    ls_span value = field->value;
    const bool keeps_brackets = (field->opening == '[' || field->opening == '{') && has_any(value, "[{\":");
    if (keeps_brackets) value = (ls_span){value.at - 1, value.end + 1};

    ls_put(out, "=");
    if (field->opening)
        put_quoted(out, value, keeps_brackets);
    else
        put_word(out, value);
}

/* ASE knows neither Fortran's exponents, nor other truths than T and F, nor strings with blanks in a row. */
static void put_entry(ls_text *out, char type, ls_span word) {
    double number;
    bool truth;
    ls_put(out, " ");
    if (type == 'R' && ls_span_to_number(word, &number)) {
        put_number(out, number);
    } else if (type == 'L' && ls_span_to_truth(word, &truth)) {
        ls_put(out, truth ? "T" : "F");
    } else {
        for (const char *at = word.at; at < word.end; at++)
            ls_text_append(out, ls_is_blank(*at) ? "_" : at, 1);
    }
}

void ls_xyz_put_text(ls_text *out, const char *name, ls_span text) {
    ls_text_printf(out, " %s=", name);
    put_quoted(out, text, true);
}

const char *ls_xyz_previous_name(const ls_xyz_header *input, ls_span plain, ls_text *name) {
    for (int attempt = 1;; attempt++) {
        ls_text_clear(name);
        ls_put(name, "previous");
        if (attempt > 1) ls_text_printf(name, "%d", attempt);
        ls_put(name, "_");
        ls_put_span(name, plain);

        const char *trial = ls_text_string(name);
        if (name->out_of_memory || !(ls_xyz_has(&input->fields, trial) || ls_xyz_has(&input->columns, trial)))
            return trial;
    }
}

void ls_xyz_copy_properties(ls_text *out, const ls_xyz_copier *copier, ls_span first_row) {
    const ls_xyz_header *input = copier->input;
    for (size_t k = 0; k < input->columns.count; k++) {
        const ls_xyz_item *column = &input->columns.items[k];
        if (!copier->is_copied(copier->writer, column)) continue;
        ls_put(out, ":");
        ls_put_span(out, copier->output_name(copier->writer, column->name));
        ls_text_printf(out, ":%c:%zu", column->type, column->width);
    }

    const size_t words = ls_span_count_words(first_row); /* none from a file that is not text */
    if (words > input->row_words) ls_text_printf(out, ":unnamed:S:%zu", words - input->row_words);
}

void ls_xyz_copy_fields(ls_text *out, const ls_xyz_copier *copier) {
    const ls_xyz_header *input = copier->input;
    for (size_t k = 0; k < input->fields.count; k++) {
        const ls_xyz_item *field = &input->fields.items[k];
        if (!copier->is_copied(copier->writer, field)) continue;
        ls_put(out, " ");
        put_word(out, copier->output_name(copier->writer, field->name));
        if (field->value.at) put_value(out, field);
    }

    if (input->comment.at != input->comment.end) ls_xyz_put_text(out, "comment", input->comment);
}

void ls_xyz_copy_row(ls_text *out, const ls_xyz_copier *copier, ls_span row) {
    for (size_t k = 0; k < copier->input->columns.count; k++) {
        const ls_xyz_item *column = &copier->input->columns.items[k];
        const bool is_copied = copier->is_copied(copier->writer, column);
        for (size_t c = 0; c < column->width; c++) {
            const ls_span word = ls_span_take_word(&row);
            if (is_copied) put_entry(out, column->type, word);
        }
    }

    for (ls_span word = ls_span_take_word(&row); word.at < word.end; word = ls_span_take_word(&row))
        put_entry(out, 'S', word);
}

void ls_xyz_put_cell(ls_text *out, const ls_frame *frame, const ls_xyz_header *input) {
    const bool is_periodic = frame->periodic[0] || frame->periodic[1] || frame->periodic[2];
    if (input->lattice || is_periodic || ls_frame_volume(frame) > 0)
        ls_xyz_put_field(out, "Lattice", (const double *)frame->cell, 9);
    ls_text_printf(out, " pbc=\"%c %c %c\"", "FT"[frame->periodic[0]], "FT"[frame->periodic[1]],
                   "FT"[frame->periodic[2]]);
}

bool ls_xyz_is_geometry(const ls_xyz_header *input, const ls_xyz_item *item) {
    if (item->type) return item == input->species || item == input->positions;
    return item == input->lattice || item == input->pbc || item == input->properties ||
           ls_span_is(item->name, "Lattice") || ls_span_is(item->name, "pbc") ||
           ls_span_is(item->name, "Properties");
}

void ls_xyz_put_source(ls_text *out, const ls_sample *sample) {
    ls_xyz_put_text(out, "source_file", ls_span_of(sample->path));
    ls_text_printf(out, " source_frame=%zu", sample->number);
}

bool ls_xyz_is_source(const ls_xyz_item *item) {
    return ls_span_is(item->name, "source_file") || ls_span_is(item->name, "source_frame");
}
