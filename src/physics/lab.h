/* A model under test. The lab gives its results in eV, notices a collapse, and counts the work that is
 * done. */
#ifndef LS_PHYSICS_LAB_H
#define LS_PHYSICS_LAB_H

#include "physics/structure.h"
#include "potential/evaluator.h"

/* Two atoms, and their distance over the sum of their covalent radii. */
typedef struct {
    int elements[2];
    double distance, stretch;
} ls_contact;

typedef enum { LS_SOUND, LS_COLLAPSED, LS_NOT_FINITE } ls_soundness;

/* What was measured of the last frame. Of one that has collapsed, only `closest` is known. */
typedef struct {
    ls_soundness soundness;
    ls_contact closest; /* the pair with the least stretch; with no pair, the stretch is infinite */
    double energy;
    double *forces;         /* [atoms, 3] */
    double by_strain[3][3]; /* dE/dstrain, which is the stress times the volume */
} ls_measurement;

typedef struct {
    ls_pool pool; /* for the check's own arrays too */
    const ls_model_spec *spec;
    ls_evaluator *evaluator;
    ls_neighbours neighbours; /* of the last frame */
    size_t threads, force_capacity;
    double energy_unit;      /* the model's, in eV */
    double collapse_stretch; /* below which a frame has collapsed; 0 at first */
    double work_left;        /* in atoms evaluated; may be INFINITY */
    size_t evaluations;
    ls_measurement last;
} ls_lab;

/* LS_ERR_INPUT if the model's unit is not known. Release it even if this fails. */
ls_status ls_lab_open(const ls_model *model, size_t threads, double work, ls_lab *lab);
void ls_lab_release(ls_lab *lab);

/* Sets lab->last. Whatever the model makes of the frame is no error, however absurd it is. A stop by a
 * signal is one. */
ls_status ls_lab_measure(ls_lab *lab, const ls_frame *frame);

/* The cohesive energy per atom of a frame with that total energy. */
ls_status ls_find_cohesion(ls_lab *lab, const ls_frame *frame, double energy, double *cohesion);

/* How many evaluations of that frame a share of the work that is left pays for, up to `most`. */
size_t ls_lab_allowance(const ls_lab *lab, const ls_frame *frame, double share, size_t most);

ls_contact ls_contact_of(const ls_frame *frame, const ls_pair *pair);

/* Adds the failure that the last frame shows, which must not be sound. `when` is a phrase such as "while
 * it relaxed". */
void ls_lab_report(const ls_lab *lab, const char *when, ls_physics *result);

#endif
