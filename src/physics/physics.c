#include "physics/physics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fit/cohesion.h"
#include "fit/seen.h"
#include "physics/choice.h"
#include "physics/elastic.h"
#include "physics/eos.h"
#include "physics/holes.h"
#include "physics/hot_run.h"
#include "physics/relax.h"
#include "physics/verdict.h"

enum {
    MOST_RELAXING_STEPS = 500,
    SUPERCELL_ATOMS = 32,
    MOST_HOT_STEPS = 2000,
    LEAST_HOT_STEPS = 100,
};

static const double TOLERANCE = 1e-3;       /* eV/Å */
static const double COLLAPSE_STRETCH = 0.5; /* no bond is as short: that of Cr2 has 0.6 */
static const double LEAST_SHRINKING = 0.7;  /* of a bond, as the lowest training frame relaxes */
static const double SQUEEZED = 0.85;        /* a stretch at which a solid is under great pressure */
static const double HIGH_PRESSURE = 10;     /* GPa */
static const double ROOM_TEMPERATURE = 300;

typedef struct {
    const ls_physics_request *request;
    ls_physics *result;
    ls_lab lab;
    ls_frame given;
    ls_extent extent;
    ls_structure relaxed;
    double given_energy;    /* eV an atom */
    double tightness;       /* the least stretch of the given structure, or 1 */
    bool *was_bonded;       /* [atoms], in the given structure */
    bool is_under_pressure; /* in a cell that is held, so that its energy says nothing of cohesion */
} check;

static double pressure_of(const ls_lab *lab, const ls_frame *frame) {
    const double(*w)[3] = lab->last.by_strain;
    return -LS_GIGAPASCALS * (w[0][0] + w[1][1] + w[2][2]) / (3 * ls_frame_volume(frame));
}

static ls_status measure_given(check *c, const ls_sample *sample) {
    const ls_contact *closest = &c->lab.last.closest;
    ls_status status = ls_lab_measure(&c->lab, &sample->frame);
    if (status == LS_OK && closest->stretch < COLLAPSE_STRETCH)
        status = ls_fail(LS_ERR_INPUT,
                         "atoms of %s and %s are only %.2f Å apart, which is no structure to check on",
                         ls_element_symbol(closest->elements[0]), ls_element_symbol(closest->elements[1]),
                         closest->distance);
    return status == LS_OK ? LS_OK : ls_sample_blame(sample, LS_COUNT_LINE, status);
}

static ls_status take_structure(check *c) {
    const ls_subset *frames = c->request->frames;
    ls_physics *result = c->result;
    size_t index = 0;
    LS_CHECK(ls_choose_frame(&c->lab, frames, &index));
    const ls_sample sample = ls_subset_sample(frames, index);
    const size_t in_file = ls_subset_index(frames, index);
    LS_CHECK(ls_check_trained(c->request->model, &(ls_subset){frames->dataset, &in_file, 1}));
    c->given = sample.frame;
    if (ls_lab_allowance(&c->lab, &c->given, 1, LS_LEAST_CHECK_EVALUATIONS) < LS_LEAST_CHECK_EVALUATIONS)
        return ls_fail(LS_ERR_INPUT, "there is too little time for a structure of %zu atoms",
                       c->given.atom_count);

    LS_CHECK(measure_given(c, &sample));
    c->given_energy = c->lab.last.energy / (double)c->given.atom_count;
    c->tightness = fmin(c->lab.last.closest.stretch, 1);
    LS_CHECK(ls_find_extent(&c->given, &c->lab.neighbours, &c->extent));
    LS_CHECK(ls_find_bonded(&c->given, &c->lab.neighbours, &c->lab.pool, &c->was_bonded));

    /* If even the lowest frame is under pressure, the model has never seen matter that is not. */
    c->is_under_pressure = c->request->are_training_frames && c->extent.matter == LS_CRYSTAL &&
                           pressure_of(&c->lab, &c->given) > HIGH_PRESSURE;

    ls_write_formula(&c->given, result->formula, sizeof result->formula);
    snprintf(result->path, sizeof result->path, "%s", sample.path);
    result->frame = sample.number;
    result->atoms = c->given.atom_count;
    result->matter = c->extent.matter;
    return ls_structure_copy(&c->given, &c->lab.pool, &c->relaxed);
}

static ls_status relax_given(check *c, bool with_cell, ls_relax_outcome *outcome) {
    const size_t before = c->lab.evaluations;
    const size_t allowed = ls_max_size(ls_lab_allowance(&c->lab, &c->given, 0.35, MOST_RELAXING_STEPS), 1);
    ls_structure_reset(&c->relaxed, &c->given);
    c->lab.collapse_stretch =
        c->tightness * (c->request->are_training_frames ? LEAST_SHRINKING : COLLAPSE_STRETCH);
    LS_CHECK(ls_relax(&c->lab, &c->relaxed, (ls_relaxing){with_cell ? &c->extent : NULL, TOLERANCE, allowed},
                      outcome));
    c->lab.collapse_stretch = c->tightness * COLLAPSE_STRETCH;

    c->result->relaxed = (ls_relaxed){.is_converged = *outcome == LS_RELAX_CONVERGED,
                                      .is_cell_relaxed = with_cell,
                                      .steps = c->lab.evaluations - before - 1};
    return LS_OK;
}

static void record_relaxed(const check *c) {
    const ls_frame *frame = &c->relaxed.frame;
    ls_relaxed *relaxed = &c->result->relaxed;
    c->result->has_relaxed = true;
    relaxed->energy = c->lab.last.energy / (double)frame->atom_count;
    relaxed->largest_force = ls_largest_force(&c->lab, frame);
    memcpy(relaxed->cell, frame->cell, sizeof relaxed->cell);
    relaxed->volume_change = ls_extent_size(&c->extent, frame) / ls_extent_size(&c->extent, &c->given) - 1;
    if (c->extent.matter == LS_CRYSTAL) relaxed->pressure = pressure_of(&c->lab, frame);
}

/* If the cell runs away, the atoms relax in the given cell instead. If they collapse, the rest of the
 * check uses the unrelaxed structure. */
static ls_status relax(check *c) {
    ls_physics *result = c->result;
    ls_relax_outcome outcome;
    LS_CHECK(relax_given(c, c->extent.matter != LS_MOLECULE && !c->is_under_pressure, &outcome));
    if (outcome == LS_RELAX_RAN_AWAY) {
        const bool grew =
            ls_extent_size(&c->extent, &c->relaxed.frame) > ls_extent_size(&c->extent, &c->given);
        ls_add_flaw(result, LS_FLAW_NO_MINIMUM, LS_DOUBT,
                    "The cell %s and found no minimum, so the given one was kept. Do not use the model at "
                    "constant pressure before it has trained on other volumes.",
                    grew ? "grew to twice its size" : "shrank to half its size");
        c->is_under_pressure = c->tightness < SQUEEZED;
        LS_CHECK(relax_given(c, false, &outcome));
    }

    if (outcome == LS_RELAX_UNSOUND) {
        ls_lab_report(&c->lab, "as it relaxed", result);
        result->relaxed = (ls_relaxed){0};
        ls_structure_reset(&c->relaxed, &c->given);
        LS_CHECK(ls_lab_measure(&c->lab, &c->given));
    }
    record_relaxed(c);
    if (c->request->are_training_frames) ls_judge_cell(result, &c->given);
    return LS_OK;
}

/* No model can be asked to stand much more than twice the temperature of its data. */
static double choose_temperature(const check *c) {
    const ls_physics_request *request = c->request;
    if (request->temperature > 0) return request->temperature;

    double temperature = ls_usual_temperature(&c->given, c->extent.matter);
    if (request->are_training_frames) {
        const double of_data =
            ls_data_temperature(&c->lab, request->frames, &c->given, c->result->relaxed.energy);
        if (!isnan(of_data)) temperature = fmin(temperature, fmax(2 * of_data, ROOM_TEMPERATURE));
    }
    return 10 * round(temperature / 10);
}

/* Call this right after the relaxation, whose neighbours the lab still has. */
static ls_status weigh_cohesion(check *c) {
    ls_physics *result = c->result;
    bool *is_bonded, is_intact = true;
    LS_CHECK(ls_find_bonded(&c->relaxed.frame, &c->lab.neighbours, &c->lab.pool, &is_bonded));
    for (size_t atom = 0; atom < result->atoms; atom++)
        is_intact &= is_bonded[atom] || !c->was_bonded[atom];

    const double atoms = (double)result->atoms;
    LS_CHECK(ls_find_cohesion(&c->lab, &c->given, atoms * result->relaxed.energy, &result->cohesion));
    result->usual_cohesion = ls_atomization_energy(&c->given) / atoms;
    if (c->request->are_training_frames) ls_judge_fall(result, c->given_energy - result->relaxed.energy);
    if (!c->is_under_pressure)
        ls_judge_cohesion(result, ls_least_cohesion(&c->given, c->was_bonded, result->matter), is_intact);
    return LS_OK;
}

/* Looks for holes, and makes the hot run. Both need a supercell, so that atoms do not move in step with
 * their own images. */
static ls_status try_supercell(check *c) {
    ls_lab *lab = &c->lab;
    ls_structure supercell;
    LS_CHECK(ls_structure_repeat(&c->relaxed.frame, &c->extent, SUPERCELL_ATOMS, &lab->pool, &supercell));
    const ls_frame *frame = &supercell.frame;

    const size_t points = ls_lab_allowance(lab, frame, 0.5, (size_t)LS_MOST_APPROACHES * LS_APPROACH_POINTS);
    LS_CHECK(ls_find_holes(lab, frame, points / LS_APPROACH_POINTS, c->result));
    ls_judge_holes(c->result);

    if (frame->atom_count < 2) return LS_OK;
    const size_t steps =
        ls_lab_allowance(lab, frame, c->extent.matter == LS_CRYSTAL ? 0.7 : 0.99, MOST_HOT_STEPS);
    return steps < LEAST_HOT_STEPS ? LS_OK : ls_run_hot(lab, frame, c->was_bonded, steps, c->result);
}

/* The steps that can show a failure come first, so that they get the work if there is little. */
static ls_status run_check(check *c) {
    ls_physics *result = c->result;
    LS_CHECK(take_structure(c));
    if (c->lab.last.soundness != LS_SOUND) {
        ls_lab_report(&c->lab, "on the given structure", result);
        return LS_OK;
    }

    LS_CHECK(relax(c));
    LS_CHECK(weigh_cohesion(c));
    result->temperature = choose_temperature(c);
    const bool is_crystal = c->extent.matter == LS_CRYSTAL;
    if (is_crystal)
        LS_CHECK(ls_measure_eos(&c->lab, &c->relaxed.frame, result->relaxed.energy, &result->eos));
    LS_CHECK(try_supercell(c));

    if (is_crystal && result->relaxed.is_converged)
        LS_CHECK(ls_measure_elastic(&c->lab, &c->relaxed.frame, &result->elastic));
    ls_judge_elastic(result);
    return LS_OK;
}

ls_status ls_check_physics(const ls_physics_request *request, ls_physics *result) {
    *result = (ls_physics){0};
    check c = {.request = request, .result = result};
    ls_status status = ls_lab_open(request->model, request->threads, request->work, &c.lab);
    if (status == LS_OK) status = run_check(&c);
    ls_lab_release(&c.lab);
    return status;
}
