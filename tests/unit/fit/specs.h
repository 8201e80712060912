/* Small models and worlds for the tests of fitting. */
#ifndef LS_TESTS_SPECS_H
#define LS_TESTS_SPECS_H

#include "fit/survey.h"
#include "unit/data/reading.h"

#define CRYSTALS FIXTURES "/nequip/l2_parity_mixed_pbc/frames.xyz" /* 4 frames; one stress is NaN */

static const ls_label_choice all_labels = {.uses = {true, true, true}, .ignore_nan = {[LS_STRESS] = true}};

/* A float64 model of the elements named, such as "Cu Al". It lasts until the next call. */
static inline ls_model_spec *spec_of(const char *symbols, double r_max) {
    static ls_model_spec spec;
    memset(&spec, 0, sizeof spec);
    spec.dtype = LS_F64;
    spec.r_max = r_max;
    spec.num_bessels = 4;
    spec.polynomial_cutoff_p = 6;
    spec.avg_num_neighbors = (ls_per_type){1, {15}};
    spec.nequip = (ls_nequip_spec){.num_layers = 2,
                                   .l_max = 1,
                                   .num_features = {4, 4},
                                   .type_embed_num_features = 4,
                                   .radial_mlp = {.depth = 1, .width = 8}};
    for (int number = 0; number < LS_ELEMENT_COUNT; number++)
        spec.type_of_element[number] = LS_NO_TYPE;
    while (*symbols) {
        const size_t length = strcspn(symbols, " ");
        spec.type_of_element[ls_element_number(symbols, length)] = (int)spec.type_count;
        memcpy(spec.type_names[spec.type_count++], symbols, length);
        symbols += length + (symbols[length] == ' ');
    }
    return &spec;
}

static inline ls_world *world_of(size_t threads) {
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.threads = threads;
    ls_world *world;
    assert_ok(ls_world_create(&options, &world));
    return world;
}

#endif
