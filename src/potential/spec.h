/* Everything that defines a potential, except its weights. Names follow nequip's config keys. */
#ifndef LS_POTENTIAL_SPEC_H
#define LS_POTENTIAL_SPEC_H

#include <stdbool.h>
#include <stddef.h>

#include "atoms/elements.h"
#include "base/status.h"
#include "lockstep/dtype.h"
#include "potential/irreps.h"

enum {
    LS_MAX_TYPES = 128,
    LS_NAME_CAPACITY = 32, /* with the final NUL */
    LS_MAX_LAYERS = 64,
    LS_MAX_HIDDEN_LAYERS = 16,
    LS_MAX_WIDTH = 4096, /* of features, embeddings, hidden layers and the Bessel basis */
    LS_MAX_MEMBERS = 32, /* of a committee */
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

bool ls_per_type_equal(const ls_per_type *a, const ls_per_type *b);

typedef enum {
    LS_SILU,
    LS_TANH,
    LS_IDENTITY,
    LS_NONLINEARITY_COUNT, /* of those that a config can name */
    LS_SIGMOID = LS_NONLINEARITY_COUNT,
    /* These two need a positive number in every lane, the padding too. */
    LS_RECIPROCAL,
    LS_INVERSE_ROOT,
} ls_nonlinearity;

/* "silu", "tanh" and "none". */
extern const char *const ls_nonlinearity_names[LS_NONLINEARITY_COUNT];

/* An MLP's hidden layers. */
typedef struct {
    size_t depth, width;
    ls_nonlinearity nonlinearity;
} ls_mlp_spec;

typedef struct {
    size_t num_layers, l_max;
    bool parity;
    size_t num_features[LS_MAX_L + 1];
    size_t type_embed_num_features;
    ls_mlp_spec radial_mlp, readout_mlp;
} ls_nequip_spec;

/* A list of irreps, which irreps.h numbers. Each is there once at most. What it leaves unused is zero. */
typedef struct {
    size_t channels[2 * (LS_MAX_L + 1)]; /* by irrep */
    size_t count, order[2 * (LS_MAX_L + 1)];
} ls_irreps;

/* In place of NequIP's `parity` and `num_features`: what each layer puts out. */
typedef struct {
    bool even_harmonics; /* all count as even, so every path is kept and no mirror symmetry */
    ls_irreps irreps[LS_MAX_LAYERS];
} ls_layer_irreps;

/* What SevenNet has beside NequIP's sizes and its layers' irreps. */
typedef struct {
    double xplor_start;   /* the length from which XPLOR's envelope falls; 0 for the polynomial one */
    bool solid_harmonics; /* they are of an edge's vector, not of its direction */
    bool self_connection_by_type;
    size_t linear_1_modes, linear_2_modes, readout_modes; /* how many count in those maps' fan-in */
} ls_sevennet_spec;

typedef enum { LS_EMBED_BESSEL, LS_EMBED_SPLINE } ls_embedding_kind;

typedef struct {
    size_t num_layers, l_max;
    bool parity, tp_path_channel_coupling;
    size_t num_scalar_features, num_tensor_features;
    ls_mlp_spec scalar_embed_mlp, allegro_mlp, readout_mlp;
    size_t radial_chemical_embed_dim;
    ls_embedding_kind embedding;
    size_t num_splines, spline_span;
} ls_allegro_spec;

/* MACE's RealAgnostic...InteractionBlock classes. The last is ResidualNonLinear. */
typedef enum {
    LS_MACE_PLAIN,
    LS_MACE_RESIDUAL,
    LS_MACE_DENSITY,
    LS_MACE_DENSITY_RESIDUAL,
    LS_MACE_NONLINEAR,
} ls_mace_block;

enum { LS_MAX_CORRELATION = 3, LS_MAX_MACE_RADIAL_DEPTH = 5 };

typedef struct {
    size_t num_layers, l_max;           /* l_max is MACE's max_ell */
    size_t num_features, feature_l_max; /* its num_channels and max_L */
    size_t correlation;
    ls_mace_block first_block, block;
    size_t first_edge_features, edge_features; /* the channels of a convolution */
    ls_mlp_spec radial_mlp;
    size_t readout_width;

    bool agnesi;
    bool apply_cutoff;      /* the envelope multiplies the basis; if not, it multiplies the radial weights */
    bool agnostic_product;  /* all types share the product's weights */
    bool reduced_basis;     /* the product has a weight only for each independent coupling */
    bool float32_constants; /* the covalent radii and ZBL's constants are rounded to float32 */
} ls_mace_spec;

static inline ls_mace_block ls_mace_block_of(const ls_mace_spec *mace, size_t layer) {
    return layer == 0 ? mace->first_block : mace->block;
}

/* Whether messages are divided by a learnt density of neighbours, and not by their mean count. */
static inline bool ls_mace_has_density(ls_mace_block block) {
    return block >= LS_MACE_DENSITY;
}

/* Numbers the rows of networks/table.h. */
typedef enum {
    LS_NEQUIP,
    LS_ALLEGRO,
    LS_FULL_NEQUIP,
    LS_SEVENNET,
    LS_MACE,
    LS_ARCHITECTURE_COUNT
} ls_architecture;

typedef enum { LS_ZBL_NONE, LS_ZBL_METAL, LS_ZBL_REAL } ls_zbl_units;

/* MACE's has other constants, ends at the sum of two covalent radii, and is multiplied by the scale. */
typedef enum { LS_ZBL_OF_NEQUIP, LS_ZBL_OF_MACE } ls_zbl_kind;

typedef struct {
    ls_zbl_units units;
    ls_zbl_kind kind;
    double polynomial_cutoff_p;
    int atomic_numbers[LS_MAX_TYPES];
} ls_zbl_spec;

/* Plain data, copied by assignment. It takes 150 kB: keep it off the stack of a worker thread. */
typedef struct {
    ls_dtype dtype;
    char energy_unit[LS_NAME_CAPACITY]; /* recorded, never converted */
    size_t members; /* of a committee. 0 is one model, or as many as the weights to start from have */

    size_t type_count;
    char type_names[LS_MAX_TYPES][LS_NAME_CAPACITY];
    int type_of_element[LS_ELEMENT_COUNT]; /* or LS_NO_TYPE */
    size_t fan_in_types; /* 0, unless it is a part of a model: then the types that the fan-ins count */

    double r_max;
    bool has_pair_cutoffs;
    double pair_cutoffs[LS_MAX_TYPES][LS_MAX_TYPES]; /* [centre][neighbour], at most r_max */

    size_t num_bessels;
    bool bessel_trainable;
    double polynomial_cutoff_p;

    ls_per_type avg_num_neighbors, scales, shifts;
    bool scales_trainable, shifts_trainable;

    ls_zbl_spec zbl;
    ls_architecture architecture; /* says which of the next ones count */
    ls_nequip_spec nequip;
    ls_layer_irreps layers;
    ls_sevennet_spec sevennet;
    ls_allegro_spec allegro;
    ls_mace_spec mace;
} ls_model_spec;

static inline double ls_model_spec_cutoff(const ls_model_spec *spec, size_t centre, size_t neighbour) {
    return spec->has_pair_cutoffs ? spec->pair_cutoffs[centre][neighbour] : spec->r_max;
}

/* 1 / sqrt(avg_num_neighbors) for each type. */
void ls_model_spec_neighbour_scales(const ls_model_spec *spec, double *scales);

/* The element that ZBL gives the type, or that it is named for, or else the first that maps to it, or 0. */
int ls_model_spec_element(const ls_model_spec *spec, size_t type);

/* That element's covalent radius, as MACE has it. */
double ls_model_spec_radius(const ls_model_spec *spec, size_t type);

/* One of MACE's constants, as the model holds it. */
static inline double ls_mace_constant(const ls_model_spec *spec, double exact) {
    return spec->mace.float32_constants ? (double)(float)exact : exact;
}

/* The rest are answered from the network's table of keys, in networks/. They are not for inner loops. */

size_t ls_model_spec_l_max(const ls_model_spec *spec);
size_t ls_model_spec_layers(const ls_model_spec *spec);
bool ls_model_spec_has_bessels(const ls_model_spec *spec);

/* LS_ERR_INPUT, naming the config key, if a value is out of range. */
ls_status ls_model_spec_check(const ls_model_spec *spec);

#endif
