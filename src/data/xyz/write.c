#include "data/xyz/write.h"

#include "atoms/elements.h"
#include "data/records.h"
#include "data/spellings.h"
#include "data/xyz/tags.h"

typedef struct {
    ls_text *out;
    ls_text name; /* scratch */
    ls_xyz_header header;
    ls_sample sample;
    const ls_xyz_results *results;
    bool is_converted;             /* so the units that the input states are not those of the output */
    bool is_prediction;            /* the input is one, so its results are a model's and not the data's */
    bool adds[LS_LABEL_COUNT];     /* we write the label as original_dataset_* */
    bool replaces[LS_LABEL_COUNT]; /* and that stands for the input's item of the label's own name */
} writer;

static const char *const original_names[LS_LABEL_COUNT] = {
    "original_dataset_energy", "original_dataset_forces", "original_dataset_stress"};

static void put(ls_text *out, const char *string) {
    ls_text_append(out, string, strlen(string));
}

static void put_span(ls_text *out, ls_span span) {
    ls_text_append(out, span.at, ls_span_length(span));
}

/* With a decimal point or an exponent, so that no reader takes it for an integer. */
static void put_number(ls_text *out, double value) {
    const size_t start = out->length;
    ls_text_number(out, value);
    if (out->length > start && !strpbrk(out->bytes + start, ".en")) put(out, ".0");
}

static void put_numbers(ls_text *out, const double *values, size_t count) {
    for (size_t k = 0; k < count; k++) {
        put(out, " ");
        put_number(out, values[k]);
    }
}

static void put_field(ls_text *out, const char *name, const double *values, size_t count) {
    ls_text_printf(out, " %s=%s", name, count > 1 ? "\"" : "");
    put_number(out, values[0]);
    put_numbers(out, values + 1, count - 1);
    if (count > 1) put(out, "\"");
}

/* Backslashes in the text are escapes already, unless it is `verbatim`. ASE lets an empty string swallow
 * the next field, so one becomes a space. */
static void put_quoted(ls_text *out, ls_span text, bool verbatim) {
    put(out, text.at == text.end ? "\" " : "\"");
    for (const char *at = text.at; at < text.end; at++) {
        const bool is_escape = *at == '\\' && !verbatim && at + 1 < text.end;
        if (*at == '"' || *at == '\\') put(out, "\\");
        at += is_escape;
        ls_text_append(out, *at == '\r' ? " " : at, 1);
    }
    put(out, "\"");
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
        put_span(out, text);
}

/* ASE reads a flat list in quotes as it does in brackets. It cannot read nested ones, which stay as text. */
static void put_value(ls_text *out, const ls_xyz_item *field) {
    ls_span value = field->value;
    const bool keeps_brackets = (field->opening == '[' || field->opening == '{') && has_any(value, "[{\":");
    if (keeps_brackets) value = (ls_span){value.at - 1, value.end + 1};
    put(out, "=");
    if (field->opening)
        put_quoted(out, value, keeps_brackets);
    else
        put_word(out, value);
}

/* Names that a reader would take for our results. */
static bool is_reserved(ls_span name) {
    static const char *const names[] = {"energy", "energies", "free_energy", "forces", "stress", "stresses"};
    for (size_t k = 0; k < LS_COUNT(names); k++)
        if (ls_span_is(name, names[k])) return true;
    return ls_spelling_of(LS_KEY_VIRIAL, name).plainness <= LS_SPELT_LOOSELY;
}

static bool input_has(const writer *w, const char *name) {
    return ls_xyz_has(&w->header.fields, name) || ls_xyz_has(&w->header.columns, name);
}

/* Those of an earlier committee must not pass for the uncertainty of these results either. */
static bool is_spread(const writer *w, ls_span name) {
    return (ls_span_is(name, "energy_std") || ls_span_is(name, "forces_std") ||
            ls_span_is(name, "max_forces_std")) &&
           (w->results->forces_std || input_has(w, "max_forces_std"));
}

static bool is_taken(const writer *w, const char *name) {
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (w->adds[label] && strcmp(name, original_names[label]) == 0) return true;
    return input_has(w, name);
}

/* A reserved name becomes original_dataset_NAME, or if that is taken or the input is a prediction,
 * previous_NAME, previous2_NAME... */
static ls_span output_name(writer *w, ls_span name) {
    ls_span subject;
    const bool is_old_unit =
        w->is_converted && ls_xyz_unit_key(name, &subject) && !ls_span_take_prefix(&subject, "previous");
    if (!is_reserved(name) && !is_spread(w, name) && !is_old_unit) return name;
    for (int attempt = w->is_prediction || is_old_unit ? 1 : 0;; attempt++) {
        ls_text_clear(&w->name);
        put(&w->name, attempt == 0 ? "original_dataset" : "previous");
        if (attempt > 1) ls_text_printf(&w->name, "%d", attempt);
        put(&w->name, "_");
        put_span(&w->name, name);
        const char *trial = ls_text_string(&w->name);
        if (w->name.out_of_memory || !is_taken(w, trial)) return ls_span_of(trial);
    }
}

/* Whether an input item is copied, and not written afresh. */
static bool is_copied(const writer *w, const ls_xyz_item *item) {
    const ls_xyz_header *header = &w->header;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (w->replaces[label] && (label == LS_FORCES) == (item->type != 0) &&
            ls_span_is(item->name, ls_label_name(label)))
            return false;
    if (item->type) return item != header->species && item != header->positions;
    return item != header->lattice && item != header->pbc && item != header->properties &&
           !ls_span_is(item->name, "Lattice") && !ls_span_is(item->name, "pbc") &&
           !ls_span_is(item->name, "Properties");
}

static void put_properties(writer *w, ls_span first_row) {
    put(w->out, "Properties=species:S:1:pos:R:3:energies:R:1:forces:R:3");
    if (w->results->forces_std) put(w->out, ":forces_std:R:1");
    if (w->adds[LS_FORCES]) ls_text_printf(w->out, ":%s:R:3", original_names[LS_FORCES]);
    for (size_t k = 0; k < w->header.columns.count; k++) {
        const ls_xyz_item *column = &w->header.columns.items[k];
        if (!is_copied(w, column)) continue;
        put(w->out, ":");
        put_span(w->out, output_name(w, column->name));
        ls_text_printf(w->out, ":%c:%zu", column->type, column->width);
    }
    const size_t words = ls_span_count_words(first_row); /* none from a file that is not text */
    if (words > w->header.row_words) ls_text_printf(w->out, ":unnamed:S:%zu", words - w->header.row_words);
}

static void put_header(writer *w, ls_span first_row) {
    ls_text *out = w->out;
    const ls_frame *frame = &w->sample.frame;
    put_properties(w, first_row);
    const bool is_periodic = frame->periodic[0] || frame->periodic[1] || frame->periodic[2];
    if (w->header.lattice || is_periodic || ls_frame_volume(frame) > 0)
        put_field(out, "Lattice", (const double *)frame->cell, 9);
    ls_text_printf(out, " pbc=\"%c %c %c\"", "FT"[frame->periodic[0]], "FT"[frame->periodic[1]],
                   "FT"[frame->periodic[2]]);
    put_field(out, "energy", &w->results->energy, 1);
    if (ls_frame_volume(frame) > 0) put_field(out, "stress", w->results->stress, 9);
    if (w->results->forces_std) {
        put_field(out, "energy_std", &w->results->energy_std, 1);
        put_field(out, "max_forces_std", &w->results->max_forces_std, 1);
    }
    if (w->adds[LS_ENERGY]) put_field(out, original_names[LS_ENERGY], &w->sample.energy, 1);
    if (w->adds[LS_STRESS]) put_field(out, original_names[LS_STRESS], (const double *)w->sample.stress, 9);
    for (size_t k = 0; k < w->header.fields.count; k++) {
        const ls_xyz_item *field = &w->header.fields.items[k];
        if (!is_copied(w, field)) continue;
        put(out, " ");
        put_word(out, output_name(w, field->name));
        if (field->value.at) put_value(out, field);
    }
    if (w->header.comment.at != w->header.comment.end) {
        put(out, " comment=");
        put_quoted(out, w->header.comment, true);
    }
    put(out, "\n");
}

/* ASE knows neither Fortran's exponents, nor other truths than T and F, nor strings with blanks in a row. */
static void put_entry(ls_text *out, char type, ls_span word) {
    double number;
    bool truth;
    put(out, " ");
    if (type == 'R' && ls_span_to_number(word, &number)) {
        put_number(out, number);
    } else if (type == 'L' && ls_span_to_truth(word, &truth)) {
        put(out, truth ? "T" : "F");
    } else {
        for (const char *at = word.at; at < word.end; at++)
            ls_text_append(out, ls_is_blank(*at) ? "_" : at, 1);
    }
}

static void put_row(const writer *w, size_t atom, ls_span row) {
    ls_text *out = w->out;
    put(out, ls_element_symbol(w->sample.frame.atomic_numbers[atom]));
    put_numbers(out, w->sample.frame.positions + 3 * atom, 3);
    put_numbers(out, w->results->atom_energies + atom, 1);
    put_numbers(out, w->results->forces + 3 * atom, 3);
    if (w->results->forces_std) put_numbers(out, w->results->forces_std + atom, 1);
    if (w->adds[LS_FORCES]) put_numbers(out, w->sample.forces + 3 * atom, 3);
    for (size_t k = 0; k < w->header.columns.count; k++) {
        const ls_xyz_item *column = &w->header.columns.items[k];
        const bool copied = is_copied(w, column);
        for (size_t c = 0; c < column->width; c++) {
            const ls_span word = ls_span_take_word(&row);
            if (copied) put_entry(out, column->type, word);
        }
    }
    for (ls_span word = ls_span_take_word(&row); word.at < word.end; word = ls_span_take_word(&row))
        put_entry(out, 'S', word);
    put(out, "\n");
}

static ls_status put_frame(writer *w, const ls_record *record, ls_span lines) {
    LS_CHECK(ls_xyz_header_parse(&w->header, ls_span_take_until(&lines, '\n')));
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        w->is_prediction |= input_has(w, original_names[label]);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        const bool is_predicted = w->is_prediction && record->keeps_own_name[label];
        w->adds[label] = record->has[label] && !is_predicted && !input_has(w, original_names[label]);
        w->replaces[label] = w->adds[label] && record->keeps_own_name[label];
    }
    w->is_converted = record->is_converted;
    ls_span rows = lines;
    ls_text_printf(w->out, "%u\n", record->atom_count);
    put_header(w, ls_span_take_until(&lines, '\n'));
    for (size_t atom = 0; atom < record->atom_count; atom++)
        put_row(w, atom, ls_span_take_until(&rows, '\n'));
    LS_CHECK(ls_text_status(&w->name));
    return ls_text_status(w->out);
}

ls_status ls_xyz_format_prediction(const ls_dataset *dataset, size_t index, const ls_xyz_results *results,
                                   ls_text *out) {
    dataset = ls_dataset_origin(dataset, &index);
    if (!dataset->keeps_text) return ls_fail(LS_ERR_ARG, "%s was read without its text", dataset->path);
    const char *text = ls_text_string(&dataset->reading.text);
    const ls_record *record = ls_contents_record(&dataset->contents, ls_dataset_place(dataset, index));
    writer w = {.out = out, .sample = ls_dataset_sample(dataset, index), .results = results};
    const ls_status status =
        put_frame(&w, record, (ls_span){text + record->text_at, text + dataset->reading.text.length});
    ls_xyz_header_release(&w.header);
    ls_text_release(&w.name);
    return status;
}
