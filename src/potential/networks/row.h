/* What the program knows of a network without building it. The config reader, the checks, the model file and
 * the export all go by this, so none of them names a network. */
#ifndef LS_POTENTIAL_NETWORKS_ROW_H
#define LS_POTENTIAL_NETWORKS_ROW_H

#include <stddef.h>

#include "base/safetensors.h"
#include "potential/spec.h"

struct ls_buffer_list;
struct ls_routines;
struct ls_weights;

typedef enum {
    LS_HOLDS_COUNT,        /* size_t */
    LS_HOLDS_COUNTS_BY_L,  /* size_t[LS_MAX_L + 1], of which l_max + 1 count */
    LS_HOLDS_FLAG,         /* bool */
    LS_HOLDS_NUMBER,       /* double */
    LS_HOLDS_NONLINEARITY, /* ls_nonlinearity */
    LS_HOLDS_VARIANT,      /* an enum that numbers the key's variants */
    LS_HOLDS_IRREPS,       /* ls_irreps[LS_MAX_LAYERS], of which num_layers count */
} ls_value_kind;

/* A model file has a variant's name, and its keys beside the others. A config nests them under its class.
 * Variants with no class have no keys, and a config names them as the file does. */
typedef struct {
    const char *name, *class_name;
} ls_variant;

enum { LS_MAX_VARIANTS = 6 };

typedef struct {
    const char *name;
    ls_value_kind kind;
    size_t offset;      /* in ls_model_spec */
    double least, most; /* of counts; a number has only the first */

    /* What a config that leaves the key out gets: an error, another key's first value, or the fallback. */
    bool is_required;
    const char *follows;
    double fallback;
    double (*choose_fallback)(const ls_model_spec *spec); /* if set, from the keys before this one */

    /* Of an MLP's width or nonlinearity: the key of its depth. At depth 0 this key shapes nothing. */
    const char *depth;

    ls_variant variants[LS_MAX_VARIANTS];
    /* If set, a model has this key only where that earlier one holds `variant`. */
    const char *within;
    unsigned variant;
} ls_network_key;

/* Shorthands for a table of keys. */
#define LS_KEY_AT(key, holds, member)                                                                        \
    .name = (key), .kind = LS_HOLDS_##holds, .offset = offsetof(ls_model_spec, member)
#define LS_COUNT_AT(key, member, from, to) LS_KEY_AT(key, COUNT, member), .least = (from), .most = (to)

/* Three keys. The last arguments give the width's default. */
// clang-format off
#define LS_MLP_KEYS(prefix, member, usual_depth, ...)                                                        \
    {LS_COUNT_AT(prefix "_hidden_layers_depth", member.depth, 0, LS_MAX_HIDDEN_LAYERS),                      \
     .fallback = (usual_depth)},                                                                             \
    {LS_COUNT_AT(prefix "_hidden_layers_width", member.width, 1, LS_MAX_WIDTH),                              \
     .depth = prefix "_hidden_layers_depth", __VA_ARGS__},                                                   \
    {LS_KEY_AT(prefix "_nonlinearity", NONLINEARITY, member.nonlinearity),                                   \
     .depth = prefix "_hidden_layers_depth"}

/* Three keys. The arguments say which models have them. */
#define LS_BESSEL_KEYS(...)                                                                                  \
    {LS_COUNT_AT("num_bessels", num_bessels, 1, LS_MAX_WIDTH), .fallback = 8, __VA_ARGS__},                  \
    {LS_KEY_AT("bessel_trainable", FLAG, bessel_trainable), .fallback = false, __VA_ARGS__},                 \
    {LS_KEY_AT("polynomial_cutoff_p", NUMBER, polynomial_cutoff_p), .least = 2, .fallback = 6, __VA_ARGS__}
// clang-format on

/* An argument of the network's class that we have at one value only, as YAML, or with NULL not at all. */
typedef struct {
    const char *name, *value;
} ls_fixed_key;

enum { LS_MAX_PRESET_KEYS = 8 };

/* Other defaults for some keys, under a name. */
typedef struct {
    const char *name;
    struct {
        const char *key;
        double values[LS_MAX_L + 1];
    } defaults[LS_MAX_PRESET_KEYS];
} ls_preset;

typedef struct {
    const char *name, *title;  /* in a model file, and in a sentence */
    const char *tensor_prefix; /* of the names of all its tensors */
    const char *class_name;    /* its `_target_` in a config */
    bool is_of_nequip;         /* nequip can build that class, so a model can be exported */

    /* In the order of a model file. Every network has num_layers and l_max. */
    const ls_network_key *keys;
    const ls_fixed_key *fixed_keys;
    size_t key_count, fixed_key_count;

    const char *preset_class; /* or NULL */
    const ls_preset *presets;
    size_t preset_count;

    /* The class that splits tensors between Muon and Adam, and its rule. */
    const char *muon_class;
    bool (*is_for_muon)(const ls_named_array *parameter);

    /* Optional: a pattern of lockstep.freeze for the MLPs that turn a distance into a convolution's weights.
     */
    const char *radial_mlps;

    /* Declares its weights, and lists its operations. */
    ls_status (*build)(struct ls_weights *weights, const ls_model_spec *spec, struct ls_routines *routines);

    /* Adds what nequip's files have beside its parameters. `shapes` are those of its routines. */
    ls_status (*list_buffers)(struct ls_buffer_list *list, const void *shapes);

    /* Optional: LS_ERR_INPUT for keys that are each in range, but do not go together. */
    ls_status (*check)(const ls_model_spec *spec);

    /* Optional: copies the values that shape nothing in `to`, other than those of an MLP with no depth. */
    void (*copy_idle_values)(const ls_model_spec *from, ls_model_spec *to);
} ls_network_row;

#endif
