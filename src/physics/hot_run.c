#include "physics/hot_run.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "atoms/lattice.h"
#include "base/random.h"
#include "fit/cohesion.h"
#include "physics/verdict.h"

enum { SEED = 1 };

static const double MASS_UNIT = 103.6426965; /* 1 g/mol, in eV fs²/Å² */

/* The binding energy, in kT, beyond which a lost atom is a failure. Even with half of it, an atom would
 * leave only once in 30 ns. */
static const double SURE_BINDING = 25;

/* As a share of the heat that the run was given. */
static const double DOUBTFUL_DRIFT = 0.05;

typedef struct {
    ls_lab *lab;
    ls_physics *result;
    ls_structure atoms;
    size_t count;
    double *masses, *velocities; /* [atoms] in eV fs²/Å², and [atoms, 3] in Å/fs */
    const bool *was_bonded;      /* [result->atoms], in the given structure */
    bool *was_held, *is_held;    /* [atoms]: it has a neighbour at the start, and now */
    bool *is_lost;               /* [atoms]: it has had none at some step */
    double heat, first_potential;

    /* Sums over the steps, for the mean temperature and for a line through the total energy e(t). */
    double kinetic, n, t, tt, e, te;
} dynamics;

/* A multiple of 0.25 fs that resolves the lightest atom's vibration, and moves it by about 0.02 Å at most. */
static double choose_time_step(const ls_frame *frame, double temperature) {
    double mass = INFINITY;
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        mass = fmin(mass, ls_atom_mass(frame, atom));

    const double usual = fmin(fmax(0.4 * sqrt(mass), 0.5), 4);
    const double speed = sqrt(LS_BOLTZMANN * temperature / (MASS_UNIT * mass));
    return fmax(floor(4 * fmin(usual, 0.02 / speed)), 1) / 4;
}

static double kinetic_energy(const dynamics *d) {
    double sum = 0;
    for (size_t atom = 0; atom < d->count; atom++)
        sum += d->masses[atom] * ls_dot3(d->velocities + 3 * atom, d->velocities + 3 * atom);
    return sum / 2;
}

/* Draws Maxwell's velocities, with the centre of mass at rest and exactly the heat that is wanted. */
static void draw_velocities(const dynamics *d) {
    ls_random random;
    ls_random_seed(&random, SEED);
    double momentum[3] = {0}, mass = 0;
    for (size_t k = 0; k < 3 * d->count; k++) {
        d->velocities[k] = ls_random_normal(&random) / sqrt(d->masses[k / 3]);
        momentum[k % 3] += d->masses[k / 3] * d->velocities[k];
        mass += d->masses[k / 3] / 3;
    }
    for (size_t k = 0; k < 3 * d->count; k++)
        d->velocities[k] -= momentum[k % 3] / mass;

    const double factor = sqrt(d->heat / kinetic_energy(d));
    for (size_t k = 0; k < 3 * d->count; k++)
        d->velocities[k] *= factor;
}

static ls_status start(dynamics *d, const ls_frame *frame) {
    ls_pool *pool = &d->lab->pool;
    LS_CHECK(ls_structure_copy(frame, pool, &d->atoms));
    LS_CHECK(LS_POOL_ALLOC(pool, d->masses, 4 * d->count));
    LS_CHECK(LS_POOL_ALLOC(pool, d->is_held, 3 * d->count));
    d->velocities = d->masses + d->count;
    d->was_held = d->is_held + d->count;
    d->is_lost = d->was_held + d->count;

    for (size_t atom = 0; atom < d->count; atom++)
        d->masses[atom] = MASS_UNIT * ls_atom_mass(frame, atom);
    d->heat = 3 * (double)(d->count - 1) * LS_BOLTZMANN * d->result->temperature;
    draw_velocities(d);
    return LS_OK;
}

static void find_held(const dynamics *d, bool *is_held) {
    const ls_neighbours *list = &d->lab->neighbours;
    memset(is_held, 0, d->count * sizeof *is_held);
    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++) {
        const ls_contact contact = ls_contact_of(&d->atoms.frame, pair);
        if (contact.distance < ls_bond_reach(contact.elements[0], contact.elements[1]))
            is_held[pair->first] = is_held[pair->second] = true;
    }
}

/* An atom may have left as the structure relaxed. */
static void note_lost_atoms(const dynamics *d) {
    find_held(d, d->is_held);
    for (size_t atom = 0; atom < d->count; atom++)
        d->is_lost[atom] |=
            !d->is_held[atom] && (d->was_held[atom] || d->was_bonded[atom % d->result->atoms]);
}

/* Half of a step of velocity Verlet. */
static void kick(const dynamics *d, double time_step) {
    for (size_t k = 0; k < 3 * d->count; k++)
        d->velocities[k] += time_step / 2 * d->lab->last.forces[k] / d->masses[k / 3];
}

/* Adds a step to the sums, and returns the change of the total energy so far. */
static double observe(dynamics *d, double time, bool is_plotted) {
    const double kinetic = kinetic_energy(d), potential = d->lab->last.energy - d->first_potential;
    const double total = (kinetic + potential) / (double)d->count;
    d->kinetic += kinetic;
    d->n++;
    d->t += time;
    d->tt += time * time;
    d->e += total;
    d->te += time * total;

    note_lost_atoms(d);

    ls_hot_run *run = &d->result->hot_run;
    if (is_plotted) {
        run->times[run->count] = time;
        run->totals[run->count] = total;
        run->potentials[run->count++] = potential / (double)d->count;
    }
    return kinetic + potential - d->heat;
}

/* It ends early at a collapse, or when the energy is off by all the heat that the run was given. */
static ls_status integrate(dynamics *d, size_t steps) {
    ls_hot_run *run = &d->result->hot_run;
    const size_t stride = ls_divide_up(steps, LS_HOT_RUN_POINTS);
    while (run->steps < steps) {
        kick(d, run->time_step);
        for (size_t k = 0; k < 3 * d->count; k++)
            d->atoms.positions[k] += run->time_step * d->velocities[k];
        LS_CHECK(ls_lab_measure(d->lab, &d->atoms.frame));

        const double time = (double)++run->steps * run->time_step / 1000;
        char when[64];
        snprintf(when, sizeof when, "after %.3g ps at %.0f K", time, d->result->temperature);
        if (d->lab->last.soundness != LS_SOUND) {
            ls_lab_report(d->lab, when, d->result);
            return LS_OK;
        }

        kick(d, run->time_step);
        const double change = observe(d, time, run->steps % stride == 0);
        if (!(fabs(change) < d->heat)) {
            ls_add_flaw(d->result, LS_FLAW_DRIFT, LS_FAILURE,
                        "The run blew up %s: its total energy changed by %.3g eV an atom.", when,
                        change / (double)d->count);
            return LS_OK;
        }
    }
    run->is_complete = true;
    return LS_OK;
}

static void judge_lost_atoms(const dynamics *d) {
    ls_physics *result = d->result;
    double strongest = -1;
    int element = 0;

    for (size_t atom = 0; atom < d->count; atom++) {
        if (!d->is_lost[atom]) continue;
        result->hot_run.lost_atoms++;
        const int own = d->atoms.frame.atomic_numbers[atom];
        const double binding = d->was_bonded[atom % result->atoms] ? ls_sure_binding(own, result->matter) : 0;
        if (binding > strongest) element = own;
        strongest = fmax(strongest, binding);
    }
    if (!result->hot_run.lost_atoms) return;

    ls_add_flaw(result, LS_FLAW_LOST_ATOM,
                strongest > SURE_BINDING * LS_BOLTZMANN * result->temperature ? LS_FAILURE : LS_DOUBT,
                "In the run at %.0f K, %zu of the %zu atoms left all their neighbours, such as one of %s.",
                result->temperature, result->hot_run.lost_atoms, d->count, ls_element_symbol(element));
}

static void conclude(const dynamics *d) {
    ls_hot_run *run = &d->result->hot_run;
    if (!run->is_complete) return;
    judge_lost_atoms(d);
    run->mean_temperature = 2 * d->kinetic / d->n / d->heat * d->result->temperature;
    run->drift = (d->n * d->te - d->t * d->e) / (d->n * d->tt - d->t * d->t);

    const double change = run->drift * (double)run->steps * run->time_step / 1000 * (double)d->count;
    if (fabs(change) > DOUBTFUL_DRIFT * d->heat)
        ls_add_flaw(
            d->result, LS_FLAW_DRIFT, LS_DOUBT,
            "The total energy drifts by %.3g meV an atom and ps, at a time step of %g fs. The model is "
            "rough, or needs a shorter step.",
            1000 * run->drift, run->time_step);
}

ls_status ls_run_hot(ls_lab *lab, const ls_frame *frame, const bool *was_bonded, size_t steps,
                     ls_physics *result) {
    dynamics d = {.lab = lab, .result = result, .count = frame->atom_count, .was_bonded = was_bonded};
    LS_CHECK(start(&d, frame));
    LS_CHECK(ls_lab_measure(lab, frame));
    if (lab->last.soundness != LS_SOUND) return LS_OK;
    d.first_potential = lab->last.energy;
    find_held(&d, d.was_held);

    result->hot_run.atoms = d.count;
    result->hot_run.time_step = choose_time_step(frame, result->temperature);
    LS_CHECK(integrate(&d, steps));
    conclude(&d);
    return LS_OK;
}
