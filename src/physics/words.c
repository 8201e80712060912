#include "physics/words.h"

#include <math.h>

#include "atoms/lattice.h"
#include "base/elementary.h"

#define SAY(...) ls_text_printf(text, __VA_ARGS__)

static const char NO_TIME[] = "left out of the quick check";

static void describe_structure(const ls_physics *result, ls_text *text) {
    SAY("%s, a %s: frame %zu of %s", result->formula, ls_matter_names[result->matter], result->frame,
        result->path);
}

static void describe_relaxed(const ls_physics *result, ls_text *text) {
    const ls_relaxed *relaxed = &result->relaxed;
    SAY("%.6f eV an atom, %s %zu step%s", relaxed->energy,
        relaxed->is_converged ? "after" : "not converged after", relaxed->steps,
        relaxed->steps == 1 ? "" : "s");
    if (!relaxed->is_converged) SAY(", with forces of up to %.2g eV/Å", relaxed->largest_force);
}

static void describe_cell(const ls_physics *result, ls_text *text) {
    static const char *const sizes[LS_MATTER_COUNT] = {"", "length", "area", "volume"};
    const ls_relaxed *relaxed = &result->relaxed;
    if (result->matter == LS_MOLECULE) return;

    double lengths[3];
    for (size_t axis = 0; axis < 3; axis++) {
        lengths[axis] = sqrt(ls_dot3(relaxed->cell[axis], relaxed->cell[axis]));
        SAY("%s%.4f", axis ? " × " : "", lengths[axis]);
    }
    SAY(" Å");
    for (size_t axis = 0; axis < 3; axis++) {
        const size_t b = (axis + 1) % 3, c = (axis + 2) % 3;
        const double cosine = ls_dot3(relaxed->cell[b], relaxed->cell[c]) / (lengths[b] * lengths[c]);
        if (!isnan(cosine)) SAY(", %.2f°", acos(cosine) * 180 / LS_PI);
    }

    if (relaxed->is_cell_relaxed)
        SAY("; its %s changed by %+.2f%%", sizes[result->matter], 100 * relaxed->volume_change);
    else
        SAY(", as given");
    if (!relaxed->is_cell_relaxed && result->matter == LS_CRYSTAL) SAY(", under %.3g GPa", relaxed->pressure);
}

static void describe_cohesion(const ls_physics *result, ls_text *text) {
    SAY("%.3f eV an atom; tables suggest %.1f", result->cohesion, result->usual_cohesion);
}

static void describe_eos(const ls_physics *result, ls_text *text) {
    const ls_eos *eos = &result->eos;
    if (eos->has_fit)
        SAY("V₀ = %.3f Å³ an atom, B = %.1f GPa, B′ = %.2f", eos->volume, eos->bulk_modulus,
            eos->bulk_modulus_slope);
    else if (result->matter == LS_CRYSTAL)
        SAY("no minimum within 6%% of this volume");
}

static void describe_elastic(const ls_physics *result, ls_text *text) {
    const ls_elastic *elastic = &result->elastic;
    if (result->matter != LS_CRYSTAL) return;
    if (!elastic->is_known)
        SAY("not known, since the atoms did not come to rest in the steps allowed");
    else if (elastic->is_stable)
        SAY("stable; a polycrystal has B = %.1f GPa and G = %.1f GPa", elastic->bulk_modulus,
            elastic->shear_modulus);
    else
        SAY("unstable");
}

static void describe_walls(const ls_physics *result, ls_text *text) {
    if (!result->approach_count) SAY("%s", NO_TIME);
    for (size_t i = 0; i < result->approach_count; i++) {
        const ls_approach *approach = &result->approaches[i];
        SAY(approach->wall < 100 ? "%s%s %.3g eV" : "%s%s %.0f eV", i ? "; " : "", approach->pair,
            approach->wall);
        if (approach->has_hole) SAY(", then a hole");
    }
}

static void describe_hot_run(const ls_physics *result, ls_text *text) {
    const ls_hot_run *run = &result->hot_run;
    if (!run->steps) {
        SAY("%s", NO_TIME);
        return;
    }

    SAY("%zu atoms for %.3g ps, in steps of %g fs", run->atoms, (double)run->steps * run->time_step / 1000,
        run->time_step);
    if (!run->is_complete)
        SAY(", until it failed");
    else
        SAY(", at a mean of %.0f K; the energy drifts by %.2g meV an atom and ps, and %s",
            run->mean_temperature, 1000 * run->drift, run->lost_atoms ? "atoms leave" : "no atom leaves");
}

static const struct {
    const char *title;
    void (*describe)(const ls_physics *result, ls_text *text);
} topics[LS_TOPIC_COUNT] = {
    {"Structure", describe_structure},   {"Relaxed energy", describe_relaxed},
    {"Relaxed cell", describe_cell},     {"Cohesive energy", describe_cohesion},
    {"Equation of state", describe_eos}, {"Elastic constants", describe_elastic},
    {"Repulsive walls", describe_walls}, {"Hot run", describe_hot_run},
};

const char *ls_topic_title(ls_topic topic) {
    return topics[topic].title;
}

void ls_describe_physics(const ls_physics *result, ls_topic topic, ls_text *text) {
    if (result->has_relaxed || topic == LS_TOPIC_STRUCTURE) topics[topic].describe(result, text);
}

double ls_tidy_constant(double constant) {
    return fabs(constant) < 0.05 ? 0 : constant;
}
