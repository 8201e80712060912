/* Everything that defines a potential, except its weights. Names follow nequip's config keys. */
#ifndef LS_POTENTIAL_SPEC_H
#define LS_POTENTIAL_SPEC_H

#include <stdbool.h>
#include <stddef.h>

#include "atoms/elements.h"
#include "base/status.h"
#include "lockstep/dtype.h"

enum {
    LS_MAX_TYPES = 128,
    LS_NAME_CAPACITY = 32, /* with the final NUL */
    LS_MAX_L = 4,
    LS_MAX_LAYERS = 64,
    LS_MAX_HIDDEN_LAYERS = 16,
    LS_MAX_WIDTH = 4096, /* of features, embeddings, hidden layers and the Bessel basis */
    LS_NO_TYPE = -1,
};

/* count is 0 if the config gave nothing, 1 for one number that all types share, else the type count. */
typedef struct {
    size_t count;
    double values[LS_MAX_TYPES];
} ls_per_type;

static inline double ls_per_type_get(const ls_per_type *given, size_t type) {
    return given->values[given->count > 1 ? type : 0];
}

typedef struct {
    size_t num_layers, l_max;
    bool parity;
    size_t num_features[LS_MAX_L + 1];
    size_t type_embed_num_features;
    size_t radial_mlp_depth, radial_mlp_width;
    size_t readout_mlp_depth, readout_mlp_width;
} ls_nequip_spec;

typedef enum { LS_ZBL_NONE, LS_ZBL_METAL, LS_ZBL_REAL } ls_zbl_units;

typedef struct {
    ls_zbl_units units;
    double polynomial_cutoff_p;
    int atomic_numbers[LS_MAX_TYPES];
} ls_zbl_spec;

/* Plain data, copied by assignment. It takes 140 kB: keep it off the stack of a worker thread. */
typedef struct {
    ls_dtype dtype;
    char energy_unit[LS_NAME_CAPACITY]; /* recorded, never converted */

    size_t type_count;
    char type_names[LS_MAX_TYPES][LS_NAME_CAPACITY];
    int type_of_element[LS_ELEMENT_COUNT]; /* or LS_NO_TYPE */

    double r_max;
    bool has_pair_cutoffs;
    double pair_cutoffs[LS_MAX_TYPES][LS_MAX_TYPES]; /* [centre][neighbour], at most r_max */

    size_t num_bessels;
    bool bessel_trainable;
    double polynomial_cutoff_p;

    ls_per_type avg_num_neighbors, scales, shifts;
    bool scales_trainable, shifts_trainable;

    ls_zbl_spec zbl;
    ls_nequip_spec nequip;
} ls_model_spec;

static inline double ls_model_spec_cutoff(const ls_model_spec *spec, size_t centre, size_t neighbour) {
    return spec->has_pair_cutoffs ? spec->pair_cutoffs[centre][neighbour] : spec->r_max;
}

/* LS_ERR_INPUT, naming the config key, if a value is out of range. */
ls_status ls_model_spec_check(const ls_model_spec *spec);

#endif
