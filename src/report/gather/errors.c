#include "report/gather/errors.h"

#include <math.h>
#include <string.h>

#include "fit/compare.h"
#include "fit/shifts.h"
#include "report/gather/cloud.h"

/* The labels' mean and deviations are Welford's. */
typedef struct {
    double count, absolute, square, largest, mean, deviations;
} tally;

typedef struct {
    double label, predicted;
} entry;

/* A prediction of NaN is infinitely wrong. */
static double error_of(entry e) {
    return isnan(e.predicted) ? INFINITY : e.predicted - e.label;
}

static void add(tally *t, entry e) {
    if (isnan(e.label)) return;
    const double error = fabs(error_of(e)), step = e.label - t->mean;
    t->count++;
    t->absolute += error;
    t->square += error * error;
    t->largest = fmax(t->largest, error);
    t->mean += step / t->count;
    t->deviations += step * (e.label - t->mean);
}

static ls_errors errors_of(const tally *t) {
    if (t->count == 0) return (ls_errors){NAN, NAN, NAN, NAN};
    return (ls_errors){t->absolute / t->count, sqrt(t->square / t->count), t->largest,
                       sqrt(t->deviations / t->count)};
}

static size_t entry_count(const ls_predicted_frame *frame, ls_label label) {
    size_t count;
    ls_sample_label(&frame->sample, label, &count);
    return label == LS_STRESS && ls_frame_volume(&frame->sample.frame) == 0 ? 0 : count;
}

static size_t type_of(const ls_model_spec *spec, const ls_frame *frame, size_t atom) {
    return (size_t)spec->type_of_element[frame->atomic_numbers[atom]];
}

/* The model's shifts are taken off the energies. Otherwise the plot and the spread would show only the
 * frames' compositions. */
static entry entry_of(const ls_model_spec *spec, const ls_predicted_frame *frame, ls_label label, size_t k) {
    const ls_sample *sample = &frame->sample;
    if (label == LS_FORCES) return (entry){sample->forces[k], frame->forces[k]};
    if (label == LS_STRESS) return (entry){sample->stress[k / 3][k % 3], frame->stress[k]};

    const double atoms = (double)sample->frame.atom_count;
    const double shift = ls_sum_of_shifts(spec, &spec->shifts, &sample->frame);
    return (entry){(sample->energy - shift) / atoms, (frame->energy - shift) / atoms};
}

static ls_errors measure(const ls_model_spec *spec, const ls_predicted_frame *frames, size_t count,
                         ls_label label) {
    tally t = {0};
    for (const ls_predicted_frame *frame = frames; frame < frames + count; frame++)
        for (size_t k = 0, end = entry_count(frame, label); k < end; k++)
            add(&t, entry_of(spec, frame, label, k));
    return errors_of(&t);
}

static ls_status plot(const ls_model_spec *spec, const ls_predicted_set *predicted, ls_label label,
                      ls_pool *pool, ls_set_findings *set) {
    size_t most = 0, count = 0;
    for (size_t i = 0; i < predicted->count; i++)
        most += entry_count(&predicted->frames[i], label);

    double *labels;
    LS_CHECK(LS_ALLOC(labels, 2 * most));
    double *values = labels + most;
    for (size_t i = 0; i < predicted->count; i++) {
        for (size_t k = 0, end = entry_count(&predicted->frames[i], label); k < end; k++) {
            const entry e = entry_of(spec, &predicted->frames[i], label, k);
            if (isnan(e.label)) continue;
            labels[count] = e.label;
            values[count++] = e.predicted;
        }
    }

    const ls_status status =
        count ? ls_make_clouds(pool, labels, values, count, &set->parity[label], &set->residuals[label])
              : LS_OK;
    free(labels);
    return status;
}

static ls_status by_species(const ls_model_spec *spec, const ls_predicted_set *predicted, ls_pool *pool,
                            ls_set_findings *set) {
    tally tallies[LS_MAX_TYPES] = {0};
    for (const ls_predicted_frame *f = predicted->frames; f < predicted->frames + predicted->count; f++)
        for (size_t k = 0; k < 3 * f->sample.frame.atom_count; k++)
            add(&tallies[type_of(spec, &f->sample.frame, k / 3)], entry_of(spec, f, LS_FORCES, k));

    for (size_t type = 0; type < spec->type_count; type++) {
        if (tallies[type].count == 0) continue;
        ls_category *species = &set->species[set->species_count++];
        species->name = ls_pool_format(pool, "%s", spec->type_names[type]);
        species->count = ls_divide_up((size_t)tallies[type].count, 3);
        species->errors[LS_FORCES] = errors_of(&tallies[type]);
        if (!species->name) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

static int by_type_and_place(const void *a, const void *b) {
    const ls_sample *x = &((const ls_predicted_frame *)a)->sample,
                    *y = &((const ls_predicted_frame *)b)->sample;
    int order = strcmp(x->config_type, y->config_type);
    if (!order) order = strcmp(x->path, y->path);
    return order ? order : (x->number > y->number) - (x->number < y->number);
}

/* The frames of one config_type. */
typedef struct {
    const ls_predicted_frame *frames;
    size_t count;
    double badness;
} slice;

static int worst_first(const void *a, const void *b) {
    const slice *x = a, *y = b;
    if (x->badness != y->badness) return x->badness < y->badness ? 1 : -1;
    return (x->frames > y->frames) - (x->frames < y->frames);
}

static ls_category category_of(const ls_model_spec *spec, const slice *slices, size_t count,
                               const char *name) {
    ls_category category = {.name = name};
    tally tallies[LS_LABEL_COUNT] = {0};
    for (const slice *s = slices; s < slices + count; s++) {
        category.count += s->count;
        for (const ls_predicted_frame *frame = s->frames; frame < s->frames + s->count; frame++)
            for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
                for (size_t k = 0, end = entry_count(frame, label); k < end; k++)
                    add(&tallies[label], entry_of(spec, frame, label, k));
    }
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        category.errors[label] = errors_of(&tallies[label]);
    return category;
}

static ls_status by_config_type(const ls_model_spec *spec, const ls_predicted_set *predicted, ls_pool *pool,
                                ls_set_findings *set) {
    slice *slices;
    size_t count = 0;
    LS_CHECK(LS_ALLOC(slices, predicted->count));
    for (const ls_predicted_frame *f = predicted->frames; f < predicted->frames + predicted->count; f++) {
        if (!count || strcmp(f->sample.config_type, f[-1].sample.config_type) != 0)
            slices[count++].frames = f;
        slices[count - 1].count++;
    }

    const ls_label judge = isnan(set->errors[LS_FORCES].rmse) ? LS_ENERGY : LS_FORCES;
    for (slice *s = slices; s < slices + count; s++)
        s->badness = fmax(measure(spec, s->frames, s->count, judge).rmse, -1);
    qsort(slices, count, sizeof *slices, worst_first);

    ls_status status = LS_OK;
    const size_t named = count > LS_MOST_CONFIG_TYPES + 1 ? LS_MOST_CONFIG_TYPES : count;
    for (; set->config_type_count < named; set->config_type_count++) {
        const slice *s = &slices[set->config_type_count];
        const char *name = ls_pool_format(pool, "%s", s->frames->sample.config_type);
        if (!name) LS_TRY(LS_ERR_MEMORY);
        set->config_types[set->config_type_count] = category_of(spec, s, 1, name);
    }

    set->other_config_types = count - named;
    if (set->other_config_types)
        set->config_types[set->config_type_count++] = category_of(spec, slices + named, count - named, "");
done:
    free(slices);
    return status;
}

static ls_bad_frame describe(const ls_model_spec *spec, const ls_predicted_frame *frame, ls_label label) {
    const ls_sample *sample = &frame->sample;
    ls_bad_frame bad = {sample->path,
                        sample->config_type,
                        sample->number,
                        sample->line,
                        sample->frame.atom_count,
                        measure(spec, frame, 1, label).rmse,
                        0,
                        0};
    if (label == LS_ENERGY) bad.error = copysign(bad.error, error_of(entry_of(spec, frame, label, 0)));

    double largest = 0;
    for (size_t k = 0; label == LS_FORCES && k < 3 * bad.atoms; k++) {
        const double error = fabs(error_of(entry_of(spec, frame, label, k)));
        if (!(error > largest)) continue;
        largest = error;
        bad.worst_atom = k / 3;
    }
    bad.worst_element = sample->frame.atomic_numbers[bad.worst_atom];
    return bad;
}

static ls_status find_worst(const ls_model_spec *spec, const ls_predicted_set *predicted, ls_label label,
                            ls_pool *pool, ls_set_findings *set) {
    ls_bad_frame *worst = set->worst[label];
    size_t count = 0;
    for (size_t i = 0; i < predicted->count; i++) {
        const ls_bad_frame bad = describe(spec, &predicted->frames[i], label);
        if (isnan(bad.error)) continue;

        /* Insert it among the worst so far. */
        size_t at = count;
        for (; at > 0 && fabs(worst[at - 1].error) < fabs(bad.error); at--)
            if (at < LS_MOST_WORST) worst[at] = worst[at - 1];
        if (at < LS_MOST_WORST) worst[at] = bad;
        count += count < LS_MOST_WORST;
    }

    for (size_t i = 0; i < count; i++) {
        worst[i].path = ls_absolute_path(pool, worst[i].path);
        worst[i].config_type = ls_pool_format(pool, "%s", worst[i].config_type);
        if (!worst[i].path || !worst[i].config_type) return LS_ERR_MEMORY;
    }
    set->worst_counts[label] = count;
    return LS_OK;
}

ls_status ls_find_errors(const ls_model_spec *spec, ls_predicted_set *predicted, ls_pool *pool,
                         ls_set_findings *set) {
    qsort(predicted->frames, predicted->count, sizeof *predicted->frames, by_type_and_place);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        set->errors[label] = measure(spec, predicted->frames, predicted->count, label);
        LS_CHECK(plot(spec, predicted, label, pool, set));
        LS_CHECK(find_worst(spec, predicted, label, pool, set));
    }

    LS_CHECK(by_species(spec, predicted, pool, set));
    return by_config_type(spec, predicted, pool, set);
}
