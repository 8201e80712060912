/* What a check finds of a model's physics. It is plain data of a bounded size, in eV, Å, GPa, ps and K
 * whatever the model's unit. */
#ifndef LS_PHYSICS_RESULT_H
#define LS_PHYSICS_RESULT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

#define LS_GIGAPASCALS 160.2176634  /* in 1 eV/Å³ */
#define LS_BOLTZMANN 8.617333262e-5 /* eV/K */

enum {
    LS_EOS_POINTS = 7,
    LS_APPROACH_POINTS = 20,
    LS_MOST_APPROACHES = 24,
    LS_HOT_RUN_POINTS = 100,
    LS_MOST_FLAWS = 16,
};

/* Numbered by the directions in which the matter goes on for ever. A molecule in a periodic box has none. */
typedef enum { LS_MOLECULE, LS_WIRE, LS_SLAB, LS_CRYSTAL, LS_MATTER_COUNT } ls_matter;

/* "molecule", "wire", "slab" and "crystal". */
extern const char *const ls_matter_names[LS_MATTER_COUNT];

typedef struct {
    bool is_converged, is_cell_relaxed;
    size_t steps;
    double energy; /* per atom, with the model's own zero */
    double cell[3][3];
    double volume_change; /* as a share of the given volume; of a slab its area, and of a wire its length */
    double pressure;      /* of a crystal */
    double largest_force;
} ls_relaxed;

/* Per atom, with the energies counted from the relaxed one. */
typedef struct {
    size_t count; /* 0 if it was not measured */
    double volumes[LS_EOS_POINTS], energies[LS_EOS_POINTS];
    bool has_fit;
    double volume, energy, bulk_modulus, bulk_modulus_slope;
} ls_eos;

typedef struct {
    bool is_known, is_stable;
    double constants[6][6];             /* in Voigt's order: xx, yy, zz, yz, xz, xy */
    double bulk_modulus, shear_modulus; /* Hill's means, if it is stable */
} ls_elastic;

/* Two neighbours that are pushed together. The energies count from that of the start. */
typedef struct {
    char pair[8]; /* such as "Cu-Au" */
    size_t count;
    double distances[LS_APPROACH_POINTS], energies[LS_APPROACH_POINTS];
    double wall; /* the highest energy before the hole, or on the whole way */
    bool has_hole;
    double hole; /* the distance at which the energy is first below that of the start */
} ls_approach;

typedef struct {
    size_t atoms, steps; /* the steps that were taken; 0 if there was no run */
    double time_step;    /* in fs */
    bool is_complete;    /* nothing went wrong that would end it early */
    double mean_temperature;
    double drift; /* of the total energy, in eV an atom and ps */
    size_t lost_atoms;
    size_t count;
    double times[LS_HOT_RUN_POINTS];
    double totals[LS_HOT_RUN_POINTS], potentials[LS_HOT_RUN_POINTS]; /* per atom, from the first potential */
} ls_hot_run;

typedef enum {
    LS_FLAW_NOT_FINITE,
    LS_FLAW_COLLAPSE,
    LS_FLAW_UNBOUND,
    LS_FLAW_OVERBOUND,
    LS_FLAW_HOLE,
    LS_FLAW_LOST_ATOM,
    LS_FLAW_DRIFT,
    LS_FLAW_NO_MINIMUM,
    LS_FLAW_DISTORTED,
    LS_FLAW_UNSTABLE,
    LS_FLAW_KIND_COUNT
} ls_flaw_kind;

/* As in JSON. */
extern const char *const ls_flaw_names[LS_FLAW_KIND_COUNT];

/* No good model has a failure. A doubt may be the structure's fault, or lie beyond any simulation's reach. */
typedef enum { LS_DOUBT, LS_FAILURE } ls_severity;

typedef struct {
    ls_flaw_kind kind;
    ls_severity severity;
    char text[400];
} ls_flaw;

typedef struct {
    char formula[96], path[512];
    size_t frame, atoms; /* the frame's number in that file, from 1 */
    ls_matter matter;
    double temperature; /* of the hot run, which also says how high a wall must be */

    bool has_relaxed; /* if not, nothing below is known but the flaws */
    ls_relaxed relaxed;
    double cohesion, usual_cohesion; /* per atom: the model's, and the estimate from tables */
    ls_eos eos;
    ls_elastic elastic;
    size_t approach_count;
    ls_approach approaches[LS_MOST_APPROACHES];
    ls_hot_run hot_run;

    size_t flaw_count;
    ls_flaw flaws[LS_MOST_FLAWS];
} ls_physics;

/* Adds a sentence. No check finds as many as there is room for. */
void ls_add_flaw(ls_physics *result, ls_flaw_kind kind, ls_severity severity, const char *format, ...)
    LS_PRINTF(4);

size_t ls_count_flaws(const ls_physics *result, ls_severity severity);

#endif
