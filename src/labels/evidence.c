#include "labels/evidence.h"

#include <math.h>
#include <string.h>

#include "atoms/units.h"
#include "base/elementary.h"
#include "base/random.h"
#include "labels/bonds.h"
#include "labels/energy_slope.h"

enum { PROBED_FRAMES = 24, PROBED_ATOMS = 3000 }; /* of the excerpt, for lengths and for the stiffness */

enum { HYDROGEN = 1, CARBON = 6, OXYGEN = 8, FLUORINE = 9 };

/* Nearly all bonds have a stretch between these. */
static const double shortest_bond = 0.72, longest_bond = 1.3;

typedef struct {
    ls_pool pool;
    ls_excerpt excerpt;
    ls_force_model model;
    ls_basis_terms terms;
    ls_bond *bonds;    /* [atoms of the excerpt] */
    double *positions; /* [atoms of the excerpt, 3] */
    double *row;       /* [terms] */
} inquiry;

static bool is_light(int element) {
    return element == HYDROGEN || (element >= CARBON && element <= FLUORINE);
}

static size_t probe_stride(const ls_excerpt *excerpt) {
    const size_t fewest_frames = 3,
                 stride = ls_min_size(excerpt->atoms / PROBED_ATOMS, excerpt->count / fewest_frames);
    return ls_max_size(ls_divide_up(excerpt->count, PROBED_FRAMES), stride);
}

/* Hydrogen lattices, beads of water and models named X or Ar are spaced as their makers please. */
static bool has_real_bonds(const ls_frame *frame) {
    bool has_hydrogen = false, has_oxygen = false;
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        const int element = frame->atomic_numbers[atom];
        has_hydrogen |= element == HYDROGEN;
        has_oxygen |= element == OXYGEN;
        if (ls_makes_bonds(element) && element != HYDROGEN && element != OXYGEN) return true;
    }
    return has_hydrogen && has_oxygen;
}

/* Counts of atoms that make bonds. After all of them come those whose nearest neighbour is no further than
 * the longest bond, is at a bond's length, is at the length of a bond that is not squeezed, and is beyond
 * the usual length. */
typedef struct {
    double atoms, near, bonded, relaxed, slack;
} census;

/* Takes the census as if the file's unit of length were `unit` Å. */
static ls_status count_bonds(inquiry *in, double unit, census *counts) {
    *counts = (census){0};
    for (size_t k = 0; k < in->excerpt.count; k += probe_stride(&in->excerpt)) {
        const ls_frame *frame = &in->excerpt.frames[k].sample.frame;
        if (!has_real_bonds(frame)) continue;
        const ls_status status =
            ls_neighbours_find(&in->terms.list, frame, longest_bond * 2 * ls_largest_radius(frame) / unit);
        if (status == LS_ERR_INPUT) continue;
        LS_CHECK(status);
        if (frame->atom_count <= 2 && in->terms.list.count <= 1) continue; /* a dimer has any length */

        ls_find_bonds(frame, &in->terms.list, in->bonds);
        for (size_t atom = 0; atom < frame->atom_count; atom++) {
            if (!ls_makes_bonds(frame->atomic_numbers[atom])) continue;
            const double stretch = unit * in->bonds[atom].stretch;
            counts->atoms++;
            counts->near += stretch < longest_bond;
            counts->bonded += stretch < longest_bond && stretch > shortest_bond;
            counts->relaxed += stretch < longest_bond && stretch > 0.93;
            counts->slack += stretch > 1.03;
        }
    }
    return LS_OK;
}

/* The largest unit in which some atoms touch is the only one that can be right. */
static ls_status measure_lengths(inquiry *in, ls_evidence *evidence) {
    static const char *const units[] = {"nm", "Angstrom", "Bohr", "pm"};
    const double fewest_atoms = 12;
    for (size_t k = 0; k < LS_COUNT(units); k++) {
        const double unit = ls_unit_size(LS_QUANTITY_LENGTH, units[k]);
        census counts;
        LS_CHECK(count_bonds(in, unit, &counts));
        if (counts.near <= 0.02 * counts.atoms) continue;
        if (counts.atoms < fewest_atoms || (unit != 1 && counts.bonded < 0.75 * counts.atoms)) return LS_OK;

        evidence->bonded_share = counts.bonded / counts.atoms;
        evidence->relaxed_share = counts.relaxed / counts.atoms;
        evidence->is_stretched = counts.slack > 0.6 * counts.atoms;
        if (unit == 1) return LS_OK;
        evidence->length_unit = units[k];
        return ls_scale_lengths(&in->excerpt, unit, &in->pool);
    }
    return LS_OK;
}

/* Moves each bonded atom at random, as far as would raise the energy of a usual one by `energy` eV.
 * Returns how many were moved. The others stay, because a squeezed or stretched bond can have any
 * stiffness. */
static size_t shake(inquiry *in, const ls_frame *frame, double energy, uint64_t seed) {
    size_t moved = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        const int element = frame->atomic_numbers[atom];
        const ls_bond bond = in->bonds[atom];
        const bool is_bonded = ls_makes_bonds(element) && bond.stretch > 0.83 && bond.stretch < 1.07;
        const double step =
            is_bonded ? bond.length * sqrt(2 * energy / (3 * ls_usual_stiffness(element))) : 0;
        const uint64_t signs = ls_random_derive(seed, atom);
        for (size_t c = 0; c < 3; c++)
            in->positions[3 * atom + c] = frame->positions[3 * atom + c] + (signs >> c & 1 ? step : -step);
        moved += is_bonded;
    }
    return moved;
}

/* Measures the stiffness by a second difference: E(x + d) + E(x - d) - 2 E(x) = d' H d. It leaves
 * *stiffness alone unless the forces decide it. */
static ls_status probe_stiffness(inquiry *in, size_t k, double *stiffness) {
    const double energy = 1e-3;
    const ls_frame *frame = &in->excerpt.frames[k].sample.frame;
    const ls_regression *fit = &in->model.fit;
    ls_frame shaken = *frame;
    shaken.positions = in->positions;

    LS_CHECK(ls_neighbours_find(&in->terms.list, frame, longest_bond * 2 * ls_largest_radius(frame)));
    ls_find_bonds(frame, &in->terms.list, in->bonds);
    const size_t moved = shake(in, frame, energy, k);
    if (moved < 2 || 2 * moved < frame->atom_count) return LS_OK;

    for (size_t term = 0; term < fit->size; term++)
        in->row[term] = -2 * in->model.terms[k][term];
    for (size_t side = 0; side < 2; side++) {
        LS_CHECK(
            ls_basis_evaluate(&in->model.basis, &shaken, (ls_atom_choice){0, frame->atom_count}, &in->terms));
        for (size_t term = 0; term < fit->size; term++)
            in->row[term] += in->terms.energy[term];
        for (size_t i = 0; i < 3 * frame->atom_count; i++)
            in->positions[i] = 2 * frame->positions[i] - in->positions[i];
    }

    const double rise = ls_regression_predict(fit, in->row);
    if (fabs(rise) > 0.15 * ls_regression_doubt(fit, in->row))
        *stiffness = rise / (2 * energy * (double)moved);
    return LS_OK;
}

static ls_status measure_stiffness(inquiry *in, ls_evidence *evidence) {
    double values[PROBED_FRAMES];
    size_t count = 0, tried = 0;
    LS_CHECK(LS_POOL_ALLOC(&in->pool, in->row, in->model.basis.size));
    for (size_t k = 0; k < in->excerpt.count; k += probe_stride(&in->excerpt)) {
        if (!in->model.terms[k] || !in->excerpt.frames[k].sample.has[LS_FORCES]) continue;
        values[count] = NAN;
        if (probe_stiffness(in, k, &values[count]) == LS_ERR_MEMORY) return LS_ERR_MEMORY;
        count += !isnan(values[count]);
        tried++;
    }

    /* It must be that of most frames, and from a fit that follows the forces. */
    const double low = ls_quantile(values, count, 0.2), high = ls_quantile(values, count, 0.8);
    const bool is_typical =
        count >= 3 && (2 * count > tried || count >= 8) && low / high > 0.2 && low / high < 5;
    evidence->stiffness = is_typical && ls_follows_labels(&in->model) ? ls_quantile(values, count, 0.5) : NAN;
    return LS_OK;
}

/* A free atom's energy in Hartree, by Thomas and Fermi's formula with the terms of Scott and Schwinger. It
 * is within 1% from lithium on. */
static double free_atom_energy(int atomic_number) {
    const double z = atomic_number;
    if (atomic_number <= 1) return -0.57 * z; /* with its share of a bond */
    const double root = ls_pow(z, 1.0 / 3);
    return -z * z * (0.7687 * root - 0.5 + 0.2699 / root);
}

/* Compares the energies with those of the free atoms. Only frames of mostly light elements count, since
 * among heavier ones valence energies in eV may pass for total ones in Hartree. */
static ls_status measure_atom_energy(inquiry *in, ls_evidence *evidence) {
    double *ratios;
    size_t count = 0;
    LS_CHECK(LS_POOL_ALLOC(&in->pool, ratios, in->excerpt.count));
    for (size_t k = 0; k < in->excerpt.count; k += probe_stride(&in->excerpt)) {
        const ls_sample *sample = &in->excerpt.frames[k].sample;
        double total = 0, light = 0;
        for (size_t atom = 0; atom < sample->frame.atom_count; atom++) {
            const int element = sample->frame.atomic_numbers[atom];
            total += free_atom_energy(element);
            light += is_light(element) && element != HYDROGEN ? free_atom_energy(element) : 0;
        }
        if (sample->has[LS_ENERGY] && light < total / 2) ratios[count++] = sample->energy / total;
    }

    const double least = ls_quantile(ratios, count, 0), most = ls_quantile(ratios, count, 1);
    evidence->atom_energy = count >= 3 && least > 0.97 * most ? (least + most) / 2 : NAN;
    return LS_OK;
}

/* No potential gives a stress whose components are mixed up, so the right order is fitted far better. */
static ls_status find_order(inquiry *in, const char **order) {
    const double fewest_spare_rows = 30;
    const ls_regression *fit = &in->model.fit;
    LS_CHECK(ls_refit_to_stress(&in->excerpt, NULL, &in->pool, &in->model));
    if (fit->unexplained < 0.01 || (double)fit->rows - fit->decided < fewest_spare_rows) return LS_OK;

    double least = fit->unexplained / 8;
    for (size_t k = 0; k < LS_OTHER_ORDERS; k++) {
        LS_CHECK(ls_refit_to_stress(&in->excerpt, ls_other_order(k), &in->pool, &in->model));
        if (fit->unexplained >= least) continue;
        least = fit->unexplained;
        *order = ls_other_order(k);
    }
    return LS_OK;
}

/* Forces say little of the stress of small or perfect cells, but the stress still predicts their energies. */
static ls_status measure_stress_alone(inquiry *in, ls_evidence *evidence) {
    size_t count = 0;
    double *volumes = in->positions;
    for (size_t k = 0; k < in->excerpt.count; k++)
        if (in->excerpt.frames[k].sample.has[LS_STRESS])
            volumes[count++] = ls_frame_volume(&in->excerpt.frames[k].sample.frame);

    evidence->volume = ls_quantile(volumes, count, 0.5);
    evidence->stress_size = NAN;
    evidence->energy_on_stress = (ls_estimate){NAN, NAN, NAN};
    if (count == 0) return LS_OK;

    const char *order = evidence->stress.order;
    if (!order) LS_CHECK(find_order(in, &order));
    if (order != evidence->stress.order)
        evidence->stress = (ls_stress_fit){order, {NAN, NAN, NAN}, {NAN, NAN, NAN}};

    LS_CHECK(ls_refit_to_stress(&in->excerpt, order, &in->pool, &in->model));
    evidence->stress_size = in->model.label_size;
    return ls_measure_energy_slope(&in->excerpt, &in->model, &in->pool, &evidence->energy_on_stress);
}

static ls_status gather(const ls_subset *frames, ls_scope scope, bool doubts_lengths, ls_evidence *evidence) {
    *evidence = (ls_evidence){0};
    inquiry in = {0};
    ls_status status;
    LS_TRY(ls_choose_frames(frames, scope, &in.pool, &in.excerpt));
    LS_TRY(LS_POOL_ALLOC(&in.pool, in.bonds, in.excerpt.atoms));
    LS_TRY(LS_POOL_ALLOC(&in.pool, in.positions, 3 * in.excerpt.atoms));
    if (doubts_lengths) LS_TRY(measure_lengths(&in, evidence));
    LS_TRY(measure_atom_energy(&in, evidence));

    LS_TRY(ls_fit_forces(&in.excerpt, &in.pool, &in.model));
    evidence->force_size = in.model.label_size;
    evidence->unexplained = in.model.fit.unexplained;
    LS_TRY(measure_stiffness(&in, evidence));
    LS_TRY(ls_measure_energy_slope(&in.excerpt, &in.model, &in.pool, &evidence->energy_slope));
    LS_TRY(ls_measure_stress(&in.excerpt, &in.model, &in.pool, &evidence->stress));
    status = measure_stress_alone(&in, evidence);
done:
    ls_basis_terms_release(&in.terms);
    ls_pool_release(&in.pool);
    return status;
}

/* Atoms that are far apart may just be a gas, and not be in a smaller unit. So if they have forces that do
 * not follow from the shorter lengths, the evidence is gathered again with the lengths as they are. */
ls_status ls_gather_evidence(const ls_subset *frames, ls_scope scope, ls_evidence *evidence) {
    const double most_noise = 0.01;
    LS_CHECK(gather(frames, scope, true, evidence));
    const bool are_shorter =
        evidence->length_unit && ls_unit_size(LS_QUANTITY_LENGTH, evidence->length_unit) < 1;
    const bool is_denied = evidence->force_size > most_noise && evidence->unexplained >= LS_MOST_UNEXPLAINED;
    return are_shorter && is_denied ? gather(frames, scope, false, evidence) : LS_OK;
}
