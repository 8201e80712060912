#include "data/overview.h"

#include <math.h>

#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "data/meter.h"

/* Returns whether the value counted. */
static bool add(ls_spread *spread, double value) {
    if (isnan(value)) return false;
    if (spread->count == 0 || value < spread->least) spread->least = value;
    if (spread->count == 0 || value > spread->most) spread->most = value;
    spread->sum += value;
    spread->count++;
    return true;
}

static void add_sample(ls_overview *o, const ls_sample *sample) {
    const ls_frame *frame = &sample->frame;
    add(&o->atoms, (double)frame->atom_count);
    o->frames_by_periodic_axes[frame->periodic[0] + frame->periodic[1] + frame->periodic[2]]++;
    if (sample->has_weight) add(&o->weights, sample->weight);

    bool has_forces = false;
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        o->atoms_of[frame->atomic_numbers[atom]]++;
        for (size_t c = 0; c < 3; c++)
            has_forces |= add(&o->force_sizes, fabs(sample->forces[3 * atom + c]));
    }

    o->labelled[LS_FORCES] += has_forces;
    o->labelled[LS_ENERGY] += add(&o->energies, sample->energy);
    add(&o->energies_per_atom, sample->energy / (double)frame->atom_count);
    o->labelled[LS_STRESS] +=
        add(&o->stress_traces, sample->stress[0][0] + sample->stress[1][1] + sample->stress[2][2]);
    add(&o->stress_xy, sample->stress[0][1]);
}

ls_status ls_overview_take(const ls_dataset *dataset, double cutoff, ls_overview *overview) {
    *overview = (ls_overview){0};
    ls_neighbours list = {0};
    ls_status status = LS_OK;

    for (size_t index = 0; index < ls_dataset_size(dataset) && status == LS_OK; index++) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        add_sample(overview, &sample);
        if (cutoff > 0) status = ls_neighbours_find(&list, &sample.frame, cutoff);
        if (status != LS_OK) ls_sample_blame(&sample, LS_COUNT_LINE, status);
        for (size_t n = 0; n < list.count; n++)
            add(&overview->distances, sqrt(ls_dot3(list.pairs[n].vector, list.pairs[n].vector)));

        if (status == LS_OK)
            status = ls_meter_report(
                (ls_meter){"surveying", ls_dataset_path(dataset), index, .total = ls_dataset_size(dataset)});
    }

    ls_neighbours_release(&list);
    return status;
}
