#include "potential/zbl.h"

#include "base/elementary.h"

/* The universal screening function and the Coulomb constants, with LAMMPS's digits. */
static const struct {
    double weight, decay;
} terms[] = {{0.02817, 0.20162}, {0.28022, 0.40290}, {0.50986, 0.94229}, {0.18175, 3.19980}};
static const double screening_length = 0.46850, screening_power = 0.23;
static const double coulomb[] = {[LS_ZBL_METAL] = 14.399645, [LS_ZBL_REAL] = 332.06371};

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec) {
    zbl->half_coulomb = 0.5 * coulomb[spec->zbl.units];
    zbl->polynomial_cutoff_p = spec->zbl.polynomial_cutoff_p;
    for (size_t type = 0; type < spec->type_count; type++) {
        zbl->charges[type] = spec->zbl.atomic_numbers[type];
        zbl->screenings[type] = ls_pow(zbl->charges[type], screening_power) / screening_length;
    }
}

ls_sloped ls_zbl_edge(const ls_zbl *zbl, const ls_graph *graph, size_t pair) {
    const ls_graph_pair *ends = &graph->pairs[pair];
    const int32_t a = graph->system.types[ends->atoms[0]], b = graph->system.types[ends->atoms[1]];
    const double screening = zbl->screenings[a] + zbl->screenings[b], inverse = 1 / ends->length;
    ls_sloped screened = {0};
    for (size_t i = 0; i < LS_COUNT(terms); i++) {
        const double rate = terms[i].decay * screening, term = terms[i].weight * ls_exp(-rate * ends->length);
        screened.value += term;
        screened.slope -= (rate + inverse) * term; /* with that of 1 / r */
    }
    const double bare = zbl->half_coulomb * zbl->charges[a] * zbl->charges[b] * inverse;
    const ls_sloped envelope = ls_envelope(zbl->polynomial_cutoff_p, graph->lengths[pair]);
    return (ls_sloped){
        bare * screened.value * envelope.value,
        bare * (screened.slope * envelope.value + screened.value * envelope.slope * ends->inverse_cutoff),
    };
}
