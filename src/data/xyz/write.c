#include "data/xyz/write.h"

#include "atoms/elements.h"
#include "data/records.h"
#include "data/spellings.h"
#include "data/xyz/put.h"
#include "data/xyz/tags.h"

typedef struct {
    ls_text *out;
    ls_text name; /* scratch */
    ls_xyz_header header;
    ls_xyz_copier copier;
    ls_sample sample;
    const ls_xyz_results *results;
    bool names_source;             /* it is one of a collection */
    bool is_converted;             /* so the units that the input states are not those of the output */
    bool is_prediction;            /* the input is one, so its results are a model's and not the data's */
    bool adds[LS_LABEL_COUNT];     /* we write the label as original_dataset_* */
    bool replaces[LS_LABEL_COUNT]; /* and that stands for the input's item of the label's own name */
} writer;

static const char *const original_names[LS_LABEL_COUNT] = {
    "original_dataset_energy", "original_dataset_forces", "original_dataset_stress"};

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

/* Whether the name is that of a committee's spread. An earlier committee's must not pass for the
 * uncertainty of these results. */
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
static ls_span output_name(void *context, ls_span name) {
    writer *w = context;
    ls_span subject;
    const bool is_old_unit =
        w->is_converted && ls_xyz_unit_key(name, &subject) && !ls_span_take_prefix(&subject, "previous");
    if (!is_reserved(name) && !is_spread(w, name) && !is_old_unit) return name;

    ls_text_clear(&w->name);
    ls_put(&w->name, "original_dataset_");
    ls_put_span(&w->name, name);
    const char *original = ls_text_string(&w->name);
    const bool is_original = !w->is_prediction && !is_old_unit && !is_taken(w, original);
    return ls_span_of(is_original ? original : ls_xyz_previous_name(&w->header, name, &w->name));
}

/* Whether an input item is copied, and not written afresh. */
static bool is_copied(const void *context, const ls_xyz_item *item) {
    const writer *w = context;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (w->replaces[label] && (label == LS_FORCES) == (item->type != 0) &&
            ls_span_is(item->name, ls_label_name(label)))
            return false;
    if (w->names_source && ls_xyz_is_source(item)) return false;
    return !ls_xyz_is_geometry(&w->header, item);
}

static void put_properties(writer *w, ls_span first_row) {
    ls_put(w->out, "Properties=species:S:1:pos:R:3:energies:R:1:forces:R:3");
    if (w->results->forces_std) ls_put(w->out, ":forces_std:R:1");
    if (w->adds[LS_FORCES]) ls_text_printf(w->out, ":%s:R:3", original_names[LS_FORCES]);
    ls_xyz_copy_properties(w->out, &w->copier, first_row);
}

static void put_header(writer *w, ls_span first_row) {
    ls_text *out = w->out;
    const ls_frame *frame = &w->sample.frame;
    put_properties(w, first_row);
    ls_xyz_put_cell(out, frame, &w->header);

    ls_xyz_put_field(out, "energy", &w->results->energy, 1);
    if (ls_frame_volume(frame) > 0) ls_xyz_put_field(out, "stress", w->results->stress, 9);
    if (w->results->forces_std) {
        ls_xyz_put_field(out, "energy_std", &w->results->energy_std, 1);
        ls_xyz_put_field(out, "max_forces_std", &w->results->max_forces_std, 1);
    }

    if (w->adds[LS_ENERGY]) ls_xyz_put_field(out, original_names[LS_ENERGY], &w->sample.energy, 1);
    if (w->adds[LS_STRESS])
        ls_xyz_put_field(out, original_names[LS_STRESS], (const double *)w->sample.stress, 9);

    ls_xyz_copy_fields(out, &w->copier);
    if (w->names_source) ls_xyz_put_source(out, &w->sample);
    ls_put(out, "\n");
}

static void put_row(const writer *w, size_t atom, ls_span row) {
    ls_text *out = w->out;
    ls_put(out, ls_element_symbol(w->sample.frame.atomic_numbers[atom]));
    ls_xyz_put_numbers(out, w->sample.frame.positions + 3 * atom, 3);
    ls_xyz_put_numbers(out, w->results->atom_energies + atom, 1);
    ls_xyz_put_numbers(out, w->results->forces + 3 * atom, 3);
    if (w->results->forces_std) ls_xyz_put_numbers(out, w->results->forces_std + atom, 1);
    if (w->adds[LS_FORCES]) ls_xyz_put_numbers(out, w->sample.forces + 3 * atom, 3);
    ls_xyz_copy_row(out, &w->copier, row);
    ls_put(out, "\n");
}

static ls_status put_frame(writer *w, const ls_record *record, ls_span lines) {
    w->copier = (ls_xyz_copier){&w->header, w, is_copied, output_name};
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
    const ls_sample sample = ls_dataset_sample(dataset, index);
    dataset = ls_dataset_origin(dataset, &index);
    if (!dataset->keeps_text) return ls_fail(LS_ERR_ARG, "%s was read without its text", dataset->path);
    const char *text = ls_text_string(&dataset->reading.text);
    const ls_record *record = ls_contents_record(&dataset->contents, index);

    writer w = {
        .out = out, .sample = sample, .results = results, .names_source = dataset->collection != NULL};
    const ls_status status =
        put_frame(&w, record, (ls_span){text + record->text_at, text + dataset->reading.text.length});
    ls_xyz_header_release(&w.header);
    ls_text_release(&w.name);
    return status;
}
