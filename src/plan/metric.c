/* One entry of a MetricsManager's `metrics`, or of `extra_metrics`. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "plan/sections.h"

/* Returns nequip's short name for the field. */
static const char *read_field(ls_reader *reader, ls_node *node, ls_term *term) {
    static const char *const names[] = {"total_energy", "virial", "forces", "stress"};
    static const struct {
        ls_field field;
        const char *short_name;
    } whole[] = {{LS_FIELD_TOTAL_ENERGY, "E"},
                 {LS_FIELD_VIRIAL, "virial"},
                 {LS_FIELD_FORCES, "F"},
                 {LS_FIELD_STRESS, "stress"}},
      per_atom[] = {{LS_FIELD_PER_ATOM_ENERGY, "per_atom_E"}, {LS_FIELD_PER_ATOM_VIRIAL, "per_atom_virial"}};
    if (!node || node->kind != LS_NODE_MAP) {
        const size_t index = ls_as_choice(reader, node, names, LS_COUNT(names), 0);
        term->field = whole[index].field;
        return whole[index].short_name;
    }

    ls_section modifier = ls_section_open(reader, node);
    ls_expect_target(&modifier, "nequip.data.PerAtomModifier");
    const size_t index =
        ls_as_choice(reader, ls_required_key(&modifier, "field"), names, LS_COUNT(per_atom), 0);
    term->field = per_atom[index].field;
    term->factor = ls_as_number(reader, ls_key(&modifier, "factor"), LS_POSITIVE, 0);

    ls_section_close(&modifier);
    return per_atom[index].short_name;
}

static void read_delta(ls_section *metric, ls_term *term) {
    ls_stratum *stratum = ls_reader_alloc(metric->reader, 1, sizeof *stratum);
    if (!stratum) return;
    stratum->delta = ls_read_number(metric, "delta", LS_POSITIVE, 1);
    term->strata = stratum;
    term->stratum_count = 1;
}

static void read_strata(ls_section *metric, ls_term *term) {
    ls_reader *reader = metric->reader;
    const ls_node *map = ls_section_open(reader, ls_required_key(metric, "delta_dict")).map;
    ls_stratum *strata = map ? ls_reader_alloc(reader, map->count, sizeof *strata) : NULL;
    if (!strata) return;

    term->strata = strata;
    if (!map->count)
        ls_refuse(reader, map, "expected a delta for each least force, such as {0: 0.01, 100: 0.007}");
    if (term->field != LS_FIELD_FORCES)
        ls_refuse_mismatch(reader, metric->map, "is only for the field forces");

    LS_EACH_CHILD(entry, map) {
        char *end = NULL;
        const double bound = strtod(entry->key, &end);
        if (end == entry->key || *end || !(bound >= 0))
            ls_refuse(reader, entry, "expected the length of a force as the key");
        else if (term->stratum_count && bound <= strata[term->stratum_count - 1].bound)
            ls_refuse(reader, entry, "the lengths must rise from one key to the next");
        const bool is_square = entry->kind == LS_NODE_FLOAT && entry->number == INFINITY;
        strata[term->stratum_count++] =
            (ls_stratum){bound, is_square ? INFINITY : ls_as_number(reader, entry, LS_POSITIVE, 1)};
    }
}

/* Returns nequip's short name for the measure. */
static const char *read_measure(ls_reader *reader, ls_node *node, ls_term *term) {
    enum { STRATIFIED = LS_HUBER + 1 };
    static const char *const classes[] = {
        [LS_MSE] = "nequip.train.MeanSquaredError",  [LS_RMSE] = "nequip.train.RootMeanSquaredError",
        [LS_MAE] = "nequip.train.MeanAbsoluteError", [LS_MAX_ABS_ERROR] = "nequip.train.MaximumAbsoluteError",
        [LS_HUBER] = "nequip.train.HuberLoss",       [STRATIFIED] = "nequip.train.StratifiedHuberForceLoss"};
    static const char *const short_names[] = {"mse", "rmse", "mae", "max_ae", "huber", "stratified huber"};
    static const char *const reductions[] = {"mean", "sum"};

    ls_section metric = ls_section_open(reader, node);
    const size_t kind = ls_read_target(&metric, classes, LS_COUNT(classes));
    term->measure = kind == STRATIFIED ? LS_HUBER : (ls_measure)kind;
    if (kind == LS_HUBER) read_delta(&metric, term);
    if (kind == STRATIFIED) read_strata(&metric, term);
    if (term->measure == LS_HUBER)
        term->is_sum = ls_read_choice(&metric, "reduction", reductions, LS_COUNT(reductions), 0);
    ls_section_close(&metric);
    return short_names[kind];
}

const double *ls_as_type_weights(ls_reader *reader, ls_node *node, const ls_model_spec *spec) {
    double *weights =
        node && spec->type_count ? ls_reader_alloc(reader, spec->type_count, sizeof *weights) : NULL;
    if (!weights) return NULL;

    ls_section types = ls_section_open(reader, node);
    for (size_t type = 0; type < spec->type_count; type++)
        weights[type] = ls_as_number(reader, ls_required_key(&types, spec->type_names[type]), LS_POSITIVE, 1);
    ls_section_close(&types);
    return weights;
}

/* Whether `term` logs a value of this name. */
static bool logs(const ls_term *term, const char *name, const ls_model_spec *spec) {
    const size_t length = strlen(term->name);
    if (strncmp(name, term->name, length) != 0) return false;
    for (size_t type = 0; term->per_type && name[length] == '_' && type < spec->type_count; type++)
        if (strcmp(name + length + 1, spec->type_names[type]) == 0) return true;
    return !name[length];
}

/* Adds the term. A user's term replaces a per-type metric of the same name, since only Lockstep logs
 * those. */
static void add_term(ls_reader *reader, const ls_node *node, const ls_term *term, const ls_model_spec *spec,
                     ls_terms *terms) {
    for (size_t k = 0; k < terms->count; k++) {
        ls_term *other = &terms->terms[k];
        if (!logs(other, term->name, spec) && !logs(term, other->name, spec)) continue;
        if (k < terms->standard_count && ls_starts_with(other->name, "per_type_"))
            *other = *term;
        else
            ls_refuse_mismatch(reader, node,
                               "this and the term %s log the same name: give each a `name` of its own",
                               other->name);
        return;
    }

    if (terms->count < LS_MAX_TERMS)
        terms->terms[terms->count++] = *term;
    else
        ls_refuse_mismatch(reader, node, "more than %d terms", LS_MAX_TERMS);
}

void ls_read_term(ls_reader *reader, ls_node *node, const ls_model_spec *spec, ls_terms *terms) {
    ls_section entry = ls_section_open(reader, node);
    ls_term term = {0};
    const char *field = read_field(reader, ls_required_key(&entry, "field"), &term);
    const char *measure = read_measure(reader, ls_required_key(&entry, "metric"), &term);

    term.coefficient = ls_read_number(&entry, "coeff", LS_NOT_NEGATIVE, 0);
    term.ignore_nan = ls_read_flag(&entry, "ignore_nan", false);
    term.per_type = ls_read_flag(&entry, "per_type", false);
    if (term.per_type && term.field != LS_FIELD_FORCES)
        ls_refuse_mismatch(reader, ls_key(&entry, "per_type"), "only forces can be measured by type");

    ls_node *weights = ls_key(&entry, "per_type_coeffs");
    if (weights && !term.per_type) ls_refuse(reader, weights, "needs `per_type: true` beside it");
    term.type_weights = ls_as_type_weights(reader, weights, spec);

    const ls_node *name_node = ls_key(&entry, "name");
    const char *name = ls_as_text(reader, name_node, NULL);
    if (!name)
        snprintf(term.name, sizeof term.name, "%s_%s", field, measure);
    else if (snprintf(term.name, sizeof term.name, "%s", name) >= LS_TERM_NAME_CAPACITY)
        ls_refuse(reader, name_node, "is longer than %d bytes", LS_TERM_NAME_CAPACITY - 1);
    else if (strcmp(name, "weighted_sum") == 0)
        ls_refuse(reader, name_node, "weighted_sum is the name of the total: choose another");
    ls_section_close(&entry);
    add_term(reader, node, &term, spec, terms);
}
