#include "data/weighing.h"

#include <math.h>

#include "atoms/composition.h"
#include "base/log.h"

/* An isolated atom gives its element's energy, whatever it weighs in the loss. */
static bool is_weightless(const ls_record *record, ls_label label) {
    if (!record->has[label] || (record->weight != 0 && record->label_weights[label] != 0)) return false;

    const ls_frame frame = ls_record_sample(record).frame;
    return label != LS_ENERGY || !ls_is_isolated_atom(&frame);
}

typedef struct {
    size_t kept, labels[LS_LABEL_COUNT]; /* the second are those hidden in the frames that are kept */
    size_t most_atoms;
} tally;

static void weigh_frame(const ls_record *record, size_t index, size_t *kept, tally *t) {
    size_t given = 0, hidden = 0;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        given += record->has[label];
        hidden += is_weightless(record, label);
    }
    if (hidden && hidden == given) return;

    kept[t->kept++] = index;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        t->labels[label] += is_weightless(record, label);
    if (is_weightless(record, LS_FORCES)) t->most_atoms = ls_max_size(t->most_atoms, record->atom_count);
}

ls_status ls_dataset_weigh(struct ls_dataset *dataset) {
    const size_t total = dataset->size;
    size_t *kept;
    tally t = {0};
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, kept, total));
    for (size_t index = 0; index < total; index++) {
        const size_t place = ls_dataset_place(dataset, index);
        weigh_frame(ls_contents_record(&dataset->contents, place), place, kept, &t);
    }

    dataset->weighs_nothing = t.kept == 0;
    if (dataset->weighs_nothing) return LS_OK;

    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, dataset->no_forces, 3 * t.most_atoms + 1));
    for (size_t k = 0; k < 3 * t.most_atoms; k++)
        dataset->no_forces[k] = NAN;
    dataset->kept = kept;
    dataset->size = t.kept;

    if (t.kept < total)
        ls_log(LS_LOG_NOTICE, "%s: leaving out %zu of %zu frames, which weigh 0", dataset->path,
               total - t.kept, total);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (t.labels[label])
            ls_log(LS_LOG_NOTICE, "%s: leaving out the %s of %zu frames, where the weight is 0",
                   dataset->path, ls_label_name(label), t.labels[label]);
    return LS_OK;
}

void ls_hide_weightless(const struct ls_dataset *dataset, const ls_record *record, ls_sample *sample) {
    if (!dataset->no_forces) return;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sample->has[label] &= !is_weightless(record, label);

    if (!sample->has[LS_ENERGY]) sample->energy = NAN;
    if (is_weightless(record, LS_FORCES)) sample->forces = dataset->no_forces;
    for (int k = 0; k < 9 && !sample->has[LS_STRESS]; k++)
        sample->stress[k / 3][k % 3] = NAN;
}
