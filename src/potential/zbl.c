#include "potential/zbl.h"

#include "base/elementary.h"

/* The universal screening function and the Coulomb constants, with LAMMPS's digits. */
static const struct {
    double weight, decay;
} terms[] = {{0.02817, 0.20162}, {0.28022, 0.40290}, {0.50986, 0.94229}, {0.18175, 3.19980}};
static const double screening_length = 0.46850, screening_power = 0.23;
static const double coulomb[] = {[LS_ZBL_METAL] = 14.399645, [LS_ZBL_REAL] = 332.06371};

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec, ls_isa isa) {
    zbl->kernels = ls_pointwise_kernels_for(isa, LS_F64);
    zbl->half_coulomb = 0.5 * coulomb[spec->zbl.units];
    zbl->polynomial_cutoff_p = spec->zbl.polynomial_cutoff_p;
    for (size_t type = 0; type < spec->type_count; type++) {
        zbl->charges[type] = spec->zbl.atomic_numbers[type];
        zbl->screenings[type] = ls_pow(zbl->charges[type], screening_power) / screening_length;
    }
}

static double screening_of(const ls_zbl *zbl, const ls_graph *graph, size_t pair) {
    const int32_t *atoms = graph->pairs[pair].atoms, *types = graph->system.types;
    return zbl->screenings[types[atoms[0]]] + zbl->screenings[types[atoms[1]]];
}

static ls_sloped edge_energy(const ls_zbl *zbl, const ls_graph *graph, size_t pair,
                             const double *exponentials) {
    const ls_graph_pair *ends = &graph->pairs[pair];
    const int32_t a = graph->system.types[ends->atoms[0]], b = graph->system.types[ends->atoms[1]];
    const double screening = screening_of(zbl, graph, pair), inverse = 1 / ends->length;
    ls_sloped screened = {0};
    for (size_t i = 0; i < LS_COUNT(terms); i++) {
        const double rate = terms[i].decay * screening, term = terms[i].weight * exponentials[i];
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

void ls_zbl_edges(const ls_zbl *zbl, const ls_graph *graph, size_t first, size_t count, ls_sloped *energies) {
    double exponentials[LS_PAIR_BLOCK][LS_COUNT(terms)] = {{0}};
    for (size_t n = 0; n < count; n++) {
        const double reduced = screening_of(zbl, graph, first + n) * graph->pairs[first + n].length;
        for (size_t i = 0; i < LS_COUNT(terms); i++)
            exponentials[n][i] = -terms[i].decay * reduced;
    }
    zbl->kernels->exponentiate(exponentials, ls_padded(count * LS_COUNT(terms)));
    for (size_t n = 0; n < count; n++)
        energies[n] = edge_energy(zbl, graph, first + n, exponentials[n]);
}
