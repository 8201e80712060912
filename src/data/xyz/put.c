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
void ls_xyz_put_entry(ls_text *out, char type, ls_span word) {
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

void ls_xyz_put_copy(ls_text *out, ls_span name, const ls_xyz_item *field) {
    ls_put(out, " ");
    put_word(out, name);
    if (field->value.at) put_value(out, field);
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
