/* docs/labels.md has these rules as a table. A comparison with NaN is false, so what was not measured never
 * counts against a file. */
#include "labels/verdict.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "labels/units.h"

/* A guess with a larger misfit is not offered. */
static const double worst_misfit = 9;

typedef struct {
    const ls_evidence *evidence;
    const ls_label_claims *claims;
    ls_verdict verdict;
    ls_unit_guess units;
    bool reverses_forces, converts; /* the second: all labels are to be brought to eV */
} trial;

/* Begins the phrase of a new fault, and returns the text to write it to. */
static ls_text *fault(trial *t) {
    if (t->verdict.faults.length) ls_text_printf(&t->verdict.faults, "; ");
    return &t->verdict.faults;
}

/* The estimate without its sign. */
static ls_estimate size_of(ls_estimate e) {
    return e.value < 0 ? (ls_estimate){-e.value, -e.high, -e.low} : e;
}

/* NULL for the unit that needs no conversion. */
static const char *unless_plain(ls_quantity quantity, const char *name) {
    return ls_unit_size(quantity, name) == 1 ? NULL : name;
}

static void judge_lengths(trial *t) {
    const char *found = t->evidence->length_unit, *given = t->claims->mending.units[LS_QUANTITY_LENGTH];
    if (!found) return;
    ls_text_printf(fault(t), "the lengths are in %s, to judge by the distances between atoms", found);
    t->verdict.mending.units[LS_QUANTITY_LENGTH] = given ? NULL : found;
    t->verdict.has_other_lengths = t->converts = true;
}

/* Whether the forces push atoms away from their places. A crystal that is stretched far enough is unstable
 * too, but only slightly. */
static bool drives_atoms_away(const ls_evidence *e) {
    return e->bonded_share > 0.5 && e->stiffness < (e->is_stretched ? -0.5 : 0);
}

static void judge_direction(trial *t) {
    const ls_evidence *e = t->evidence;
    const ls_estimate slope = e->energy_slope;
    const bool is_uphill = slope.high < (e->stiffness < 0 ? 0 : slope.value / 2) && slope.value < 0;
    if (is_uphill && e->stiffness > 0) {
        ls_text_printf(fault(t),
                       "the energies have the wrong sign: they rise along forces that hold atoms in place");
        t->verdict.drops[LS_ENERGY] = true;
        return;
    }

    if (!is_uphill && !(drives_atoms_away(e) && !(slope.low > 0))) return;
    ls_text_printf(fault(t), "the forces are reversed, as gradients are: they %s",
                   is_uphill ? "point to higher energies" : "push atoms away from their places");
    t->reverses_forces = true;
    t->verdict.mending.negate_forces ^= true;
}

/* Whether no real bonds are so stiff or so soft, or bear such forces, if the unit of energy is `unit` eV. */
static bool is_implausible(const ls_evidence *e, double unit) {
    const double stiffness = e->unexplained < 0.55 ? fabs(e->stiffness) * unit : NAN;
    const double force = e->force_size * unit;

    if (stiffness > LS_STIFFEST ||
        (stiffness < LS_SOFTEST && force < 0.3 && e->bonded_share > 0.5 && !e->is_stretched))
        return true;
    return !(stiffness < 5) && force > 15 && e->bonded_share > 0.98;
}

/* Slopes of correct labels are mostly between 0.8 and 1.25. A slope near those counts only if it is the
 * ratio of two units for which there is other evidence too, as with Hartree and Hartree/Bohr. */
static bool energies_disagree(const trial *t) {
    const ls_evidence *e = t->evidence;
    const ls_estimate slope = size_of(e->energy_slope);
    const double named = t->units.forces.size / t->units.energy.size;
    const bool is_in_ev = !unless_plain(LS_QUANTITY_ENERGY, t->units.energy.name);
    const double margin = named > slope.low && named < slope.high && !is_in_ev ? 1.25 : 2.5;
    if (slope.low > margin || (slope.high < 1 / margin && slope.low > 0) || slope.high < 0.2) return true;

    /* Too few frames for a slope may still show both units. */
    const double stiffness = fabs(e->stiffness) * ls_all_electron_unit(e);
    return isnan(slope.value) && e->unexplained < 0.4 &&
           (stiffness > LS_STIFFEST || stiffness < LS_SOFTEST / 2);
}

static void judge_energies(trial *t) {
    if (!energies_disagree(t)) return;
    const ls_unit_guess *units = &t->units;
    const ls_estimate slope = size_of(t->evidence->energy_slope);
    const double named = units->forces.size / units->energy.size;
    if (named == 1 || ls_misfit(named / slope.value, ls_relative_error(slope, 0.05)) > worst_misfit) {
        ls_text_printf(fault(t),
                       "the energies change %.2g times as much as the forces say, which no two units explain",
                       slope.value);
        t->verdict.drops[LS_ENERGY] = true;
        return;
    }

    ls_text_printf(fault(t),
                   "energies and forces disagree by a factor of %.*f, as energies in %s and forces in %s do",
                   fmax(named, 1 / named) < 10 ? 2 : fmax(named, 1 / named) < 100, fmax(named, 1 / named),
                   units->energy.name, units->forces.name);
    if (!isnan(slope.value))
        ls_text_printf(&t->verdict.faults, " (a fit to the forces finds %.3g)",
                       named > 1 ? slope.value : 1 / slope.value);
    t->converts = true;
}

/* Writes to `reason` why no plausible data in the claimed unit look like these. It writes nothing if they
 * could. */
static void doubt_unit(const trial *t, ls_text *reason) {
    const ls_evidence *e = t->evidence;
    const double claimed = ls_unit_size(LS_QUANTITY_ENERGY, t->claims->energy_unit),
                 all_electron = ls_all_electron_unit(e);
    if (all_electron == claimed) return;

    /* Valence energies in eV may be twice the total ones in Hartree, as those in Rydberg are. */
    if (!isnan(all_electron) && fabs(e->atom_energy - 2) > 0.1)
        ls_text_printf(reason, "the energies are those of these atoms in %s", t->units.energy.name);
    else if (is_implausible(e, claimed) && isnan(e->stiffness))
        ls_text_printf(reason, "bonds of usual lengths would have forces of %.2g eV/Å",
                       e->force_size * claimed);
    else if (is_implausible(e, claimed))
        ls_text_printf(reason, "the bonds would be %.2g times as stiff as such bonds are",
                       fabs(e->stiffness) * claimed);
}

static void judge_unit(trial *t) {
    const ls_label_claims *claims = t->claims;
    const bool is_converted =
        claims->mending.units[LS_QUANTITY_ENERGY] || claims->mending.units[LS_QUANTITY_FORCE];
    ls_text *reason = &t->verdict.unit_reason;

    if (t->converts || ls_unit_size(LS_QUANTITY_ENERGY, claims->energy_unit) == 0) return;
    if (is_converted || claims->unit_source != LS_UNIT_STATED) doubt_unit(t, reason);
    if (!reason->length) {
        t->units = ls_claimed_units(&claims->mending, claims->energy_unit);
        return;
    }

    t->verdict.other_unit = t->units.energy.name;
    t->converts = is_converted || !t->units.agree;
    if (is_converted || claims->unit_source == LS_UNIT_WANTED)
        ls_text_printf(fault(t), "the %slabels are not in %s, but probably in %s: %s",
                       is_converted ? "converted " : "", claims->energy_unit, t->verdict.other_unit,
                       ls_text_string(reason));
}

/* The fit is cruder for shear than for energies: the slopes of correct labels lie between 0.5 and 1.3. */
static bool is_wrong_size(ls_estimate slope) {
    const ls_estimate size = size_of(slope);
    return size.low > 4 || (size.high < 0.1 && size.low > size.high / 4);
}

/* The labels' stress over that which the forces or the energies predict. */
typedef struct {
    ls_estimate slope;
    double as_virial; /* the same, were the labels virials */
    double error;     /* relative */
    double unit;      /* of the prediction */
    bool is_by_forces;
} stress_witness;

/* Chooses whether the forces or the energies judge the stress. A DFT basis that changes with the cell can
 * put stress and energies apart by any small factor. So the energies count only if the slope's size is
 * either far from 1 or close to it. */
static stress_witness best_witness(const trial *t) {
    const ls_evidence *e = t->evidence;
    const ls_estimate s = e->energy_on_stress, size = size_of(s);
    const stress_witness forces = {e->stress.slope, e->stress.as_virial.value,
                                   ls_relative_error(e->stress.slope, 0.2), t->units.forces.size, true},
                         energies = {{1 / s.value, 1 / s.high, 1 / s.low},
                                     -1 / s.value / e->volume,
                                     ls_relative_error(s, 0.07),
                                     t->units.energy.size,
                                     false};

    const bool has_forces = size_of(forces.slope).low > 0;
    const bool has_energies = size.high < 4 * size.low && !t->verdict.drops[LS_ENERGY] &&
                              (size.low > 4 || size.high < 0.1 || fabs(size.value - 1) < 0.3);
    if (has_energies && !(has_forces && forces.error < energies.error)) return energies;
    return has_forces ? forces : (stress_witness){.slope.value = NAN};
}

/* The key goes into a command, so it must be a plain word. */
static bool can_name_virial(const char *key) {
    const char *end = key;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > key && !*end && !strcasestr(key, "virial");
}

/* A virial is the stress times minus the volume, which may well be near 160 or 1602. */
static double misfit_as_virial(const trial *t, const stress_witness *w) {
    if (t->claims->mending.units[LS_QUANTITY_STRESS] || !can_name_virial(t->claims->stress_key) ||
        isnan(w->as_virial))
        return INFINITY;
    const double rarity = (w->as_virial > 0) != (w->is_by_forces && t->reverses_forces) ? 2 : 4;
    return rarity + ls_misfit(w->as_virial * t->units.energy.size / w->unit, w->error);
}

static void name_stress_unit(trial *t, const stress_witness *w) {
    ls_verdict *verdict = &t->verdict;
    const double factor = fabs(w->slope.value), virial_misfit = misfit_as_virial(t, w), close = 3;
    double misfit;
    const ls_label_unit unit = ls_guess_stress_unit(w->unit / factor, w->error, &t->claims->mending, &misfit);

    verdict->stress_is_virial = virial_misfit < fmin(misfit, worst_misfit);
    verdict->drops[LS_STRESS] = !verdict->stress_is_virial && misfit >= worst_misfit;
    if (!verdict->stress_is_virial && !verdict->drops[LS_STRESS]) {
        verdict->mending.units[LS_QUANTITY_STRESS] = unless_plain(LS_QUANTITY_STRESS, unit.name);
        t->converts = true;
        if (!is_wrong_size(w->slope)) return; /* it only has to follow the others */
    }

    ls_text *text = fault(t);
    ls_text_printf(text, "the stress is about %.3g times what the %s say, ", factor,
                   w->is_by_forces ? "forces" : "energies");
    if (verdict->drops[LS_STRESS])
        ls_text_printf(text, "which no unit explains");
    else if (fabs(virial_misfit - misfit) < close)
        ls_text_printf(text, "so it is either a virial or in another unit, %s, and more likely the %s",
                       unit.name, verdict->stress_is_virial ? "first" : "second");
    else if (verdict->stress_is_virial)
        ls_text_printf(text, "so it is a virial");
    else
        ls_text_printf(text, "so it is in another unit, %s", unit.name);
}

/* Judges a stress that nothing predicts, by its size alone. 2 eV/Å³ is the pressure in the Earth's core,
 * where no bond has its usual length. */
static void judge_crushing(trial *t) {
    const ls_evidence *e = t->evidence;
    const double size = e->stress_size * t->units.energy.size, most_gigapascals = 20;
    if (!(size > 2 && e->relaxed_share > 0.5)) return;

    const char *unit = size < most_gigapascals ? "GPa" : "kbar";
    ls_text_printf(
        fault(t),
        "the stress is in another unit, perhaps %s: most frames have %.3g eV/Å³, which would crush them",
        unit, size);
    t->verdict.mending.units[LS_QUANTITY_STRESS] = unit;
    t->converts = true;
}

static void judge_order(trial *t) {
    const char *found = t->evidence->stress.order, *given = t->claims->mending.stress_order;
    if (!found) return;
    ls_text_printf(fault(t), "the stress's components are in another order%s%s", given ? "" : ", ",
                   given ? "" : found);
    t->verdict.mending.stress_order = given ? NULL : found;
}

static void judge_stress(trial *t) {
    const stress_witness w = best_witness(t);
    if (isnan(w.slope.value)) {
        judge_crushing(t);
        return;
    }

    /* A stress that agreed with the other labels may no longer agree once those are converted to eV. */
    const double unit = t->converts ? w.unit : 1;
    const bool is_wrong =
        is_wrong_size((ls_estimate){w.slope.value / unit, w.slope.low / unit, w.slope.high / unit});
    if (is_wrong) name_stress_unit(t, &w);

    const bool is_negative = ((t->verdict.stress_is_virial ? w.as_virial : w.slope.value) < 0) !=
                             (w.is_by_forces && t->reverses_forces);
    const bool is_faint = !is_wrong && fabs(w.slope.value) < 0.3 * unit;
    if (!is_negative || is_faint || t->verdict.drops[LS_STRESS]) return;

    ls_text_printf(fault(t), "the stress has the wrong sign, where tension must be positive");
    if (w.is_by_forces && isnan(t->evidence->stiffness) && !(size_of(t->evidence->energy_slope).low > 0))
        ls_text_printf(&t->verdict.faults, ", unless it is the forces that are reversed (--negate-forces)");
    t->verdict.mending.negate_stress ^= true;
}

/* Labels in eV need no conversion, unless the model is in another unit. */
static void name_conversions(trial *t) {
    const ls_label_claims *claims = t->claims;
    const char **units = t->verdict.mending.units;
    const bool names_all = claims->is_unit_fixed && unless_plain(LS_QUANTITY_ENERGY, claims->energy_unit);
    units[LS_QUANTITY_ENERGY] =
        names_all ? t->units.energy.name : unless_plain(LS_QUANTITY_ENERGY, t->units.energy.name);
    units[LS_QUANTITY_FORCE] =
        names_all ? t->units.forces.name : unless_plain(LS_QUANTITY_FORCE, t->units.forces.name);
    if (names_all && !units[LS_QUANTITY_STRESS] && claims->stress_key && *claims->stress_key &&
        !t->verdict.stress_is_virial)
        units[LS_QUANTITY_STRESS] = "eV/Angstrom^3";
}

ls_verdict ls_judge(const ls_evidence *evidence, const ls_label_claims *claims) {
    trial t = {.evidence = evidence,
               .claims = claims,
               .verdict.mending = claims->mending,
               .units = ls_guess_units(evidence, &claims->mending, claims->energy_unit)};
    t.verdict.stiffness =
        evidence->unexplained < 0.4 && !evidence->is_stretched ? fabs(evidence->stiffness) : NAN;

    judge_lengths(&t);
    judge_direction(&t);
    judge_energies(&t);
    judge_unit(&t);
    judge_order(&t);
    judge_stress(&t);

    if (t.converts) name_conversions(&t);
    t.verdict.names_unit = !t.converts && t.verdict.other_unit && claims->unit_source == LS_UNIT_WANTED;
    return t.verdict;
}

void ls_verdict_release(ls_verdict *verdict) {
    ls_text_release(&verdict->faults);
    ls_text_release(&verdict->unit_reason);
}
