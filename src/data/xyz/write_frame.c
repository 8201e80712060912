#include "data/xyz/write_frame.h"

#include <stdio.h>

#include "atoms/elements.h"
#include "data/spellings.h"
#include "data/xyz/put.h"
#include "data/xyz/tags.h"

typedef struct {
    const ls_whole_frame *frame;
    const ls_frame_style *style;
    ls_text *out;
    ls_xyz_header input;
    ls_xyz_copier copier;
    bool has_text;
    ls_text name; /* scratch */
} writer;

/* The name lasts until the next call. */
static const char *set_aside(writer *w, ls_span name) {
    return ls_xyz_previous_name(&w->input, name, &w->name);
}

static const char *label_name(writer *w, ls_label label) {
    const char *plain = ls_label_name(label);
    return w->style->sets_labels_aside ? set_aside(w, ls_span_of(plain)) : plain;
}

/* Whether a reader would take the item for a label, or for a unit that is no longer true. */
static bool would_mislead(const writer *w, ls_span name) {
    ls_span subject;
    if (w->frame->is_converted && ls_xyz_unit_key(name, &subject) &&
        !ls_span_take_prefix(&subject, "previous"))
        return true;
    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++)
        if (ls_spelling_of(key, name).plainness != LS_SPELT_OTHERWISE) return true;
    return (w->style->sets_labels_aside || w->frame->is_converted) &&
           ls_is_among(ls_show(name).text, " energies stresses ");
}

static ls_span output_name(void *context, ls_span name) {
    writer *w = context;
    return would_mislead(w, name) ? ls_span_of(set_aside(w, name)) : name;
}

/* Whether an item of the input is copied, and not written afresh. */
static bool is_copied(const void *context, const ls_xyz_item *item) {
    const writer *w = context;
    const ls_shown name = ls_show(item->name);
    const ls_sample *sample = &w->frame->sample;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (sample->has[label] && (label == LS_FORCES) == (item->type != 0) &&
            strcmp(name.text, w->frame->keys[label].text) == 0)
            return false;
    if (w->style->names_source && ls_xyz_is_source(item)) return false;
    if (w->style->max_forces_std && ls_span_is(item->name, "max_forces_std")) return false;
    return !ls_xyz_is_geometry(&w->input, item);
}

static void put_properties(writer *w, ls_span first_row) {
    ls_put(w->out, "Properties=species:S:1:pos:R:3");
    if (w->frame->sample.has[LS_FORCES]) ls_text_printf(w->out, ":%s:R:3", label_name(w, LS_FORCES));
    ls_xyz_copy_properties(w->out, &w->copier, first_row);
}

/* Writes the type and the weights of a frame that has no text. Any other has them in its text, which is
 * copied. */
static void put_tags(const writer *w) {
    const ls_sample *sample = &w->frame->sample;
    if (*sample->config_type) ls_xyz_put_text(w->out, "config_type", ls_span_of(sample->config_type));
    if (sample->has_weight) ls_xyz_put_field(w->out, "config_weight", &sample->weight, 1);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        char name[32];
        snprintf(name, sizeof name, "config_%s_weight", ls_label_name(label));
        if (sample->label_weights[label] != 1)
            ls_xyz_put_field(w->out, name, &sample->label_weights[label], 1);
    }
}

static void put_header(writer *w, ls_span first_row) {
    const ls_sample *sample = &w->frame->sample;
    ls_text *out = w->out;
    put_properties(w, first_row);
    ls_xyz_put_cell(out, &sample->frame, &w->input);
    if (sample->has[LS_ENERGY]) ls_xyz_put_field(out, label_name(w, LS_ENERGY), &sample->energy, 1);
    if (sample->has[LS_STRESS])
        ls_xyz_put_field(out, label_name(w, LS_STRESS), (const double *)sample->stress, 9);
    if (!w->has_text) put_tags(w);

    ls_xyz_copy_fields(out, &w->copier);
    if (w->style->max_forces_std) ls_xyz_put_field(out, "max_forces_std", w->style->max_forces_std, 1);
    if (w->style->names_source) ls_xyz_put_source(out, sample);
    ls_put(out, "\n");
}

static void put_row(const writer *w, size_t atom, ls_span row) {
    const ls_sample *sample = &w->frame->sample;
    ls_put(w->out, ls_element_symbol(sample->frame.atomic_numbers[atom]));
    ls_xyz_put_numbers(w->out, sample->frame.positions + 3 * atom, 3);
    if (sample->has[LS_FORCES]) ls_xyz_put_numbers(w->out, sample->forces + 3 * atom, 3);

    ls_xyz_copy_row(w->out, &w->copier, row);
    ls_put(w->out, "\n");
}

static ls_status put_frame(writer *w) {
    ls_span rows = w->frame->text;
    const ls_span keys = ls_span_take_until(&rows, '\n');
    w->has_text = keys.at < keys.end;
    w->copier = (ls_xyz_copier){&w->input, w, is_copied, output_name};
    LS_CHECK(ls_xyz_header_parse(&w->input, keys));

    const size_t atoms = w->frame->sample.frame.atom_count;
    ls_text_printf(w->out, "%zu\n", atoms);
    put_header(w, ls_span_take_until(&(ls_span){rows.at, rows.end}, '\n'));
    for (size_t atom = 0; atom < atoms; atom++)
        put_row(w, atom, ls_span_take_until(&rows, '\n'));
    LS_CHECK(ls_text_status(&w->name));
    return ls_text_status(w->out);
}

ls_status ls_xyz_format_frame(const ls_whole_frame *frame, const ls_frame_style *style, ls_text *out) {
    writer w = {.frame = frame, .style = style, .out = out};
    const ls_status status = put_frame(&w);
    ls_xyz_header_release(&w.input);
    ls_text_release(&w.name);
    return status;
}
