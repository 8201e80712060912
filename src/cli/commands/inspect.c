/* lockstep inspect */
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "cli/commands/commands.h"
#include "cli/commands/inspect_model.h"
#include "cli/json.h"
#include "cli/phrases.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "data/audit.h"
#include "data/collection/operands.h"
#include "data/json_text.h"
#include "data/overview.h"
#include "data/span.h"
#include "data/vetting.h"
#include "fit/check.h"
#include "labels/check.h"

/* How many values of config_type are counted, and how many are printed. */
enum { MOST_TYPES = 1000, MOST_PRINTED_TYPES = 12 };

typedef struct {
    ls_pool pool;
    ls_dataset *dataset;
    double cutoff; /* or 0 for none */
    ls_overview overview;
    json_t *types; /* frames by config_type */
} inspection;

/* As `lockstep test` does, this takes a label that is NaN throughout for one that is absent. */
static ls_status check_labels(const ls_dataset *dataset) {
    const ls_subset frames = ls_dataset_whole(dataset);
    for (size_t index = 0; index < frames.count; index++) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        bool has_forces = false;
        for (size_t k = 0; k < 3 * sample.frame.atom_count; k++)
            has_forces |= !isnan(sample.forces[k]);
        for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
            LS_CHECK(ls_check_finite(&sample, label, label != LS_FORCES || !has_forces));
    }
    return ls_check_labelled(&frames);
}

static void count_type(json_t *types, const char *name) {
    json_t *text = ls_json_text(name);
    name = text ? json_string_value(text) : "";
    if (!json_object_get(types, name) && json_object_size(types) >= MOST_TYPES) name = "(others)";
    json_object_set_new(types, name, json_integer(json_integer_value(json_object_get(types, name)) + 1));
    json_decref(text);
}

static ls_status look(inspection *in, const ls_arguments *arguments) {
    LS_CHECK(ls_arguments_cutoff(arguments, &in->cutoff));
    ls_read_options options = {0};
    LS_CHECK(ls_take_reading_flags(arguments, &in->pool, &options));

    const char *path = NULL;
    LS_CHECK(ls_join_operands(&in->pool, arguments->operands, arguments->operand_count, &path));
    LS_CHECK(ls_dataset_read(path, &options, &in->dataset));
    LS_CHECK(check_labels(in->dataset));
    ls_dataset_warn(in->dataset);
    LS_CHECK(ls_overview_take(in->dataset, in->cutoff, &in->overview));

    in->types = json_object();
    for (size_t index = 0; index < ls_dataset_size(in->dataset); index++) {
        const char *name = ls_dataset_sample(in->dataset, index).config_type;
        if (*name) count_type(in->types, name);
    }

    LS_CHECK(ls_audit(in->dataset, SIZE_MAX));
    return ls_warn_of_labels(in->dataset, &options.mending);
}

static json_t *sum_of(ls_spread spread) {
    return spread.count ? ls_json_number(spread.sum) : json_null();
}

static json_t *whole(size_t count) {
    return json_integer((json_int_t)count);
}

static ls_status print_json(const inspection *in) {
    const ls_overview *o = &in->overview;
    json_t *species = json_object(), *keys = json_object(), *labelled = json_object();
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (o->atoms_of[element])
            json_object_set_new(species, ls_element_symbol(element), whole(o->atoms_of[element]));
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        const char *key = ls_dataset_key(in->dataset, label);
        json_object_set_new(keys, ls_label_name(label), *key ? json_string(key) : json_null());
        json_object_set_new(labelled, ls_label_name(label), whole(o->labelled[label]));
    }

    // clang-format off
    json_t *all = json_pack("{so so so so so so so so so so so sO so}",
        "frames", whole(o->atoms.count),
        "atoms", whole((size_t)o->atoms.sum),
        "sum_energy", sum_of(o->energies),
        "sum_abs_force", sum_of(o->force_sizes),
        "sum_stress_trace", sum_of(o->stress_traces),
        "sum_stress_xy", sum_of(o->stress_xy),
        "pairs", in->cutoff > 0 ? whole(2 * o->distances.count) : json_null(),
        "label_keys", keys,
        "labelled_frames", labelled,
        "species", species,
        "periodic_frames", whole(o->atoms.count - o->frames_by_periodic_axes[0]),
        "config_types", in->types,
        "weighted_frames", whole(o->weights.count));
    // clang-format on
    return ls_print_json(all);
}

/* Prints the text as a labelled line, unless it is empty, and releases it. */
static void print_fact(const char *label, ls_text *text) {
    char lead[16];
    snprintf(lead, sizeof lead, "  %-8s ", label);
    if (text->length) ls_print_wrapped(lead, strlen(lead), "%s", ls_text_string(text));
    ls_text_release(text);
}

static void print_frames(const ls_overview *o) {
    static const char *const kinds[] = {"not periodic", "periodic along one axis", "periodic along two axes",
                                        "periodic"};
    ls_text list = {0};
    ls_text_printf(&list, "%zu", o->atoms.count);
    const char *separator = ": ";
    for (size_t axes = LS_COUNT(kinds); axes-- > 0;) {
        if (!o->frames_by_periodic_axes[axes]) continue;
        ls_text_printf(&list, "%s%zu %s", separator, o->frames_by_periodic_axes[axes], kinds[axes]);
        separator = ", ";
    }
    print_fact("frames", &list);

    ls_text_printf(&list, "%.0f: %.0f", o->atoms.sum, o->atoms.least);
    if (o->atoms.most > o->atoms.least) ls_text_printf(&list, " to %.0f", o->atoms.most);
    ls_text_printf(&list, " in a frame");
    print_fact("atoms", &list);

    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (o->atoms_of[element])
            ls_text_printf(&list, "%s%s %zu", list.length ? ", " : "", ls_element_symbol(element),
                           o->atoms_of[element]);
    print_fact("species", &list);
}

static void print_label(const inspection *in, ls_label label) {
    const ls_overview *o = &in->overview;
    const size_t count = o->labelled[label];
    ls_text text = {0};
    if (count)
        ls_text_printf(&text, "from %s, in %zu of %s: ", ls_dataset_key(in->dataset, label), count,
                       ls_counted(o->atoms.count, "frame").text);
    if (!count)
        ls_text_printf(&text, "none");
    else if (label == LS_ENERGY)
        ls_text_printf(&text, "%.8g to %.8g an atom", o->energies_per_atom.least, o->energies_per_atom.most);
    else if (label == LS_FORCES)
        ls_text_printf(&text, "components of mean size %.4g, and up to %.4g",
                       o->force_sizes.sum / (double)o->force_sizes.count, o->force_sizes.most);
    else
        ls_text_printf(&text, "pressures of %.4g to %.4g, in energy per Å³", -o->stress_traces.most / 3,
                       -o->stress_traces.least / 3);
    print_fact(ls_label_name(label), &text);
}

static void print_types(json_t *types) {
    ls_text list = {0};
    size_t count = 0;
    for (void *at = json_object_iter(types); at && count < MOST_PRINTED_TYPES;
         at = json_object_iter_next(types, at))
        ls_text_printf(&list, "%s%s %lld", count++ ? ", " : "",
                       ls_show(ls_span_of(json_object_iter_key(at))).text,
                       (long long)json_integer_value(json_object_iter_value(at)));
    if (count < json_object_size(types)) ls_text_printf(&list, ", and more");
    print_fact("types", &list);
}

static void print_pairs(const inspection *in) {
    const ls_overview *o = &in->overview;
    const size_t pairs = 2 * o->distances.count;
    ls_text text = {0};
    ls_text_printf(&text, "%zu within %g: %.4g neighbours an atom", pairs, in->cutoff,
                   (double)pairs / o->atoms.sum);
    if (pairs) ls_text_printf(&text, ", the closest %.4g apart", o->distances.least);
    print_fact("pairs", &text);
}

static ls_status print_text(const inspection *in) {
    const ls_overview *o = &in->overview;
    ls_print_line(LS_STRONG, "%s", ls_dataset_path(in->dataset));
    print_frames(o);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        print_label(in, label);
    print_types(in->types);

    ls_text weights = {0};
    if (o->weights.count)
        ls_text_printf(&weights, "in %s: %g to %g", ls_counted(o->weights.count, "frame").text,
                       o->weights.least, o->weights.most);
    print_fact("weights", &weights);

    if (in->cutoff > 0) print_pairs(in);
    return LS_OK;
}

ls_status ls_command_inspect(const ls_arguments *arguments) {
    if (arguments->operand_count == 1 && ls_is_model_path(arguments->operands[0]))
        return ls_inspect_model(arguments);

    inspection in = {0};
    ls_status status = look(&in, arguments);
    if (status == LS_OK) status = arguments->json ? print_json(&in) : print_text(&in);

    json_decref(in.types);
    ls_dataset_destroy(in.dataset);
    ls_pool_release(&in.pool);
    return status;
}
