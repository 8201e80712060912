#include "physics/lab.h"

#include <math.h>

#include "atoms/lattice.h"
#include "atoms/units.h"
#include "data/meter.h"
#include "lockstep/stop.h"

enum { ATOMS_FOR_A_THREAD = 16 };

static const double SKIN = 0.6; /* Å */

ls_status ls_lab_open(const ls_model *model, size_t threads, double work, ls_lab *lab) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    *lab = (ls_lab){.spec = spec,
                    .neighbours.skin = SKIN,
                    .threads = threads,
                    .energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, spec->energy_unit),
                    .work_left = work};
    if (lab->energy_unit == 0)
        return ls_fail(
            LS_ERR_INPUT,
            "the model's unit of energy, '%s', is none that Lockstep knows: `lockstep import MODEL "
            "--energy-unit UNIT -o NEW` records one",
            spec->energy_unit);

    LS_CHECK(ls_evaluator_create(model, &lab->evaluator));
    ls_evaluator_keep_for_gradient(lab->evaluator, false);
    return LS_OK;
}

void ls_lab_release(ls_lab *lab) {
    ls_evaluator_destroy(lab->evaluator);
    ls_neighbours_release(&lab->neighbours);
    free(lab->last.forces);
    ls_pool_release(&lab->pool);
}

/* An element that the table lacks counts as a small one. */
static double radius_of(int element) {
    const double radius = ls_covalent_radius(element), small = 0.3;
    return radius > 0 ? radius : small;
}

ls_contact ls_contact_of(const ls_frame *frame, const ls_pair *pair) {
    const int first = frame->atomic_numbers[pair->first], second = frame->atomic_numbers[pair->second];
    const double distance = sqrt(ls_dot3(pair->vector, pair->vector));
    return (ls_contact){{first, second}, distance, distance / (radius_of(first) + radius_of(second))};
}

static ls_contact find_closest(const ls_frame *frame, const ls_neighbours *list) {
    ls_contact closest = {.stretch = INFINITY};
    for (size_t p = 0; p < list->count; p++) {
        const ls_contact contact = ls_contact_of(frame, &list->pairs[p]);
        if (contact.stretch < closest.stretch) closest = contact;
    }
    return closest;
}

static ls_status evaluate(ls_lab *lab, const ls_frame *frame) {
    ls_measurement *last = &lab->last;
    ls_prediction prediction;
    LS_CHECK(LS_RESERVE(last->forces, lab->force_capacity, 3 * frame->atom_count));
    ls_evaluator_set_threads(lab->evaluator,
                             ls_min_size(lab->threads, ls_divide_up(frame->atom_count, ATOMS_FOR_A_THREAD)));
    LS_CHECK(ls_evaluate_pairs(lab->evaluator, frame, &lab->neighbours, &prediction));

    last->energy = lab->energy_unit * prediction.energy;
    bool is_finite = isfinite(last->energy);
    for (size_t k = 0; k < 3 * frame->atom_count; k++) {
        last->forces[k] = lab->energy_unit * prediction.forces[k];
        is_finite &= isfinite(last->forces[k]);
    }
    for (size_t d = 0; d < 3; d++)
        for (size_t e = 0; e < 3; e++)
            last->by_strain[d][e] = -lab->energy_unit * prediction.virial[d][e];
    last->soundness = is_finite ? LS_SOUND : LS_NOT_FINITE;
    return LS_OK;
}

ls_status ls_lab_measure(ls_lab *lab, const ls_frame *frame) {
    if (ls_stop_signal()) return ls_fail(LS_ERR_INPUT, "stopped by a signal");
    LS_CHECK(ls_meter_report((ls_meter){.doing = "checking", .path = "physics", .done = lab->evaluations++}));
    lab->work_left -= (double)frame->atom_count;

    LS_CHECK(ls_neighbours_find(&lab->neighbours, frame, lab->spec->r_max));
    lab->last.closest = find_closest(frame, &lab->neighbours);
    if (lab->last.closest.stretch >= lab->collapse_stretch) return evaluate(lab, frame);
    lab->last.soundness = LS_COLLAPSED;
    return LS_OK;
}

/* A network may give a lone atom more than its shift, so each is evaluated. */
ls_status ls_find_cohesion(ls_lab *lab, const ls_frame *frame, double energy, double *cohesion) {
    size_t counts[LS_ELEMENT_COUNT];
    ls_count_elements(frame, counts);

    double apart = 0;
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++) {
        if (!counts[element]) continue;
        const uint8_t number = (uint8_t)element;
        const double origin[3] = {0};
        LS_CHECK(ls_lab_measure(
            lab, &(ls_frame){.atom_count = 1, .atomic_numbers = &number, .positions = origin}));
        apart += (double)counts[element] * lab->last.energy;
    }

    *cohesion = (apart - energy) / (double)frame->atom_count;
    return LS_OK;
}

size_t ls_lab_allowance(const ls_lab *lab, const ls_frame *frame, double share, size_t most) {
    return (size_t)fmin(fmax(share * lab->work_left / (double)frame->atom_count, 0), (double)most);
}

void ls_lab_report(const ls_lab *lab, const char *when, ls_physics *result) {
    const ls_contact *closest = &lab->last.closest;
    if (lab->last.soundness == LS_NOT_FINITE)
        ls_add_flaw(result, LS_FLAW_NOT_FINITE, LS_FAILURE, "The energy or a force was not finite %s.", when);
    else
        ls_add_flaw(result, LS_FLAW_COLLAPSE, LS_FAILURE,
                    "The structure collapsed %s: atoms of %s and %s came within %.2f Å.", when,
                    ls_element_symbol(closest->elements[0]), ls_element_symbol(closest->elements[1]),
                    closest->distance);
}
