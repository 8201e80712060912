/* Tries a model as a scientist would before trusting it. docs/check.md describes the steps.
 * It is local, and its result depends on neither the threads nor the clock. */
#ifndef LS_PHYSICS_PHYSICS_H
#define LS_PHYSICS_PHYSICS_H

#include "data/dataset.h"
#include "physics/result.h"
#include "potential/model.h"

enum { LS_LEAST_CHECK_EVALUATIONS = 40 }; /* of the structure, for a check to be worth beginning */

typedef struct {
    const ls_model *model;    /* prepared */
    const ls_subset *frames;  /* of which the lowest is taken */
    bool are_training_frames; /* they then also say at what pressure and temperature the model is at home */
    double temperature;       /* in K, or 0 to choose one */
    double work;              /* the atoms that may be evaluated in all, or INFINITY for the whole check */
    size_t threads;
} ls_physics_request;

/* A model that fails is no error. LS_ERR_INPUT is for one that cannot be checked on these frames, or with so
 * little work. */
ls_status ls_check_physics(const ls_physics_request *request, ls_physics *result);

#endif
