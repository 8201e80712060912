#include "support/models.h"

#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "base/random.h"
#include "potential/cpu/pair_tables.h"
#include "potential/irreps_list.h"
#include "potential/model_parts.h"

ls_model_spec *default_spec(ls_dtype dtype, const char *const *symbols) {
    ls_model_spec *spec = ls_alloc(1, sizeof *spec);
    assert_non_null(spec);
    spec->dtype = dtype;
    snprintf(spec->energy_unit, sizeof spec->energy_unit, "eV");

    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        spec->type_of_element[element] = LS_NO_TYPE;
    for (size_t type = 0; symbols[type]; spec->type_count = ++type) {
        snprintf(spec->type_names[type], LS_NAME_CAPACITY, "%s", symbols[type]);
        spec->zbl.atomic_numbers[type] = ls_element_number(symbols[type], strlen(symbols[type]));
        spec->type_of_element[spec->zbl.atomic_numbers[type]] = (int)type;
    }

    spec->r_max = 4;
    spec->num_bessels = 8;
    spec->polynomial_cutoff_p = spec->zbl.polynomial_cutoff_p = 6;
    spec->avg_num_neighbors = (ls_per_type){1, {12}};
    spec->nequip = (ls_nequip_spec){4, 1, true, {32, 32, 32, 32, 32}, 32, {1, 128, LS_SILU}, {0}};
    return spec;
}

bool use_isa(ls_isa isa) {
    return ls_isa_supported(isa) && setenv("LS_ISA", ls_isa_name(isa), 1) == 0;
}

/* As MACE draws them, some weights hardly reach the energy, and with a beta of 0 the density does not. */
static void draw(ls_model *model, uint64_t seed) {
    static const struct {
        const char *part;
        double factor, shift;
    } changes[] = {
        {"source_embedding", 1000, 0}, {"target_embedding", 1000, 0}, {".alpha", 0, 2}, {".beta", 0, 0.5}};
    ls_model_draw(model, seed);

    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *array = parameters; array < parameters + count; array++)
        for (size_t k = 0; k < LS_COUNT(changes); k++)
            for (size_t i = 0; strstr(array->name, changes[k].part) && i < array->count; i++)
                ls_real_set(array->dtype, array->values, i,
                            changes[k].shift +
                                changes[k].factor * (float)ls_real_get(array->dtype, array->values, i));
}

ls_model *drawn_model(const ls_model_spec *spec, uint64_t seed) {
    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    draw(model, seed);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    const bool is_weak_mace = spec->architecture == LS_MACE && !spec->mace.agnesi;
    const char *radial = is_weak_mace ? "conv_tp_weights.layer0" : "edge_mlp.mlp.0.";
    for (const ls_named_array *array = parameters; array < parameters + count; array++)
        for (size_t i = 0; strstr(array->name, radial) && i < array->count; i++)
            ls_real_set(array->dtype, array->values, i, 6 * ls_real_get(array->dtype, array->values, i));
    ls_model_prepare_all(model);
    return model;
}

void draw_sharpened(ls_model *model, uint64_t seed, const char *part, double sharpness) {
    draw(model, seed);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *array = parameters; array < parameters + count; array++) {
        const double factor = strstr(array->name, part) ? sharpness : 1;
        for (size_t i = 0; i < array->count; i++)
            ls_real_set(array->dtype, array->values, i,
                        factor * (float)ls_real_get(array->dtype, array->values, i));
    }
    ls_model_prepare_all(model);
}

/* The networks that list their layers' irreps. */
static const struct listed_form {
    ls_architecture architecture;
    size_t l_max;
    bool even_harmonics;
    const char *layers[4];
    ls_sevennet_spec sevennet;
} listed_forms[] = {
    {LS_SEVENNET,
     2,
     true,
     {"5x0e+3x1e+2x2e", "4x0e+2x1e+1x2e", "3x0e+2x1e", "4x0e"},
     {2.5, true, false, 2, 2, 2}},
    {LS_SEVENNET,
     1,
     false,
     {"17x0e+3x1o", "3x0e+2x1o+2x1e", "2x0o+3x0e+2x1o", "4x0e"},
     {.self_connection_by_type = true, .linear_2_modes = 3}},
    {LS_FULL_NEQUIP,
     1,
     false,
     {"3x0e+2x1o", "4x0e+2x1o+3x1e", "2x0o+2x0e+1x1o+3x1e", "5x0e"},
     {.xplor_start = 0}},
};

static void take_listed_form(const struct listed_form *form, ls_model_spec *spec) {
    spec->architecture = form->architecture;
    spec->nequip = (ls_nequip_spec){LS_COUNT(form->layers), form->l_max, .type_embed_num_features = 3,
                                    .radial_mlp = {2, 6, LS_SILU}};
    spec->sevennet = form->sevennet;
    spec->layers.even_harmonics = form->even_harmonics;
    for (size_t k = 0; k < LS_COUNT(form->layers); k++)
        assert_true(ls_irreps_parse(form->layers[k], &spec->layers.irreps[k]));
}

static const ls_mace_spec maces[] = {
    {3,
     2,
     3,
     2,
     2,
     LS_MACE_PLAIN,
     LS_MACE_RESIDUAL,
     3,
     2,
     {1, 6, LS_SILU},
     5,
     .apply_cutoff = true,
     .reduced_basis = true},
    {2,
     1,
     17,
     1,
     3,
     LS_MACE_DENSITY,
     LS_MACE_DENSITY_RESIDUAL,
     17,
     17,
     {2, 5, LS_SILU},
     18,
     .agnesi = true,
     .apply_cutoff = true,
     .float32_constants = true},
    {2,
     1,
     3,
     1,
     3,
     LS_MACE_RESIDUAL,
     LS_MACE_NONLINEAR,
     3,
     2,
     {1, 5, LS_SILU},
     4,
     .agnesi = true,
     .agnostic_product = true},
};

ls_model_spec *varied_spec(size_t index, ls_dtype dtype) {
    static const ls_nequip_spec nequips[] = {
        {1, 0, true, {5}, 3, {0}, {0}},
        {4, 1, true, {33, 17}, 20, {2, 19, LS_SILU}, {0}},
        {3, 2, false, {7, 20, 3}, 7, {1, 8, LS_SILU}, {2, 18, LS_TANH}},
        {4, 3, true, {2, 3, 2, 1}, 2, {1, 8, LS_SILU}, {0}},
        {3, 4, true, {3, 2, 2, 2, 2}, 3, {1, 8, LS_SILU}, {1, 4, LS_IDENTITY}},
    };
    static const ls_allegro_spec allegros[] = {
        {3,
         2,
         true,
         true,
         17,
         18,
         {1, 9, LS_SILU},
         {2, 20, LS_SILU},
         {1, 7, LS_TANH},
         34,
         LS_EMBED_BESSEL,
         0,
         0},
        {2, 4, false, false, 5, 2, {0}, {0}, {1, 6, LS_SILU}, 7, LS_EMBED_SPLINE, 6, 4},
        {1, 0, true, false, 4, 3, {1, 5, LS_IDENTITY}, {1, 5, LS_SILU}, {0}, 19, LS_EMBED_SPLINE, 18, 9},
    };
    const size_t first_listed = LS_COUNT(nequips) + LS_COUNT(allegros);
    const size_t first_mace = first_listed + LS_COUNT(listed_forms);
    if (index >= first_mace + LS_COUNT(maces)) return NULL;
    ls_model_spec *spec = default_spec(dtype, (const char *[]){"H", "C", "O", NULL});
    spec->architecture = index < LS_COUNT(nequips) ? LS_NEQUIP : index < first_mace ? LS_ALLEGRO : LS_MACE;
    if (spec->architecture == LS_NEQUIP)
        spec->nequip = nequips[index];
    else if (index < first_listed)
        spec->allegro = allegros[index - LS_COUNT(nequips)];
    else if (index < first_mace)
        take_listed_form(&listed_forms[index - first_listed], spec);
    else
        spec->mace = maces[index - first_mace];
    spec->r_max = 3.2;
    if (index % 2 == 0) return spec;

    spec->zbl.units = LS_ZBL_METAL;
    spec->num_bessels = 5;
    spec->polynomial_cutoff_p = 4.5;
    spec->avg_num_neighbors = (ls_per_type){3, {9, 12, 15}};
    spec->scales = (ls_per_type){3, {0.8, 1.1, 1.3}};
    spec->shifts = (ls_per_type){1, {-2}};
    spec->bessel_trainable = spec->scales_trainable = spec->shifts_trainable = spec->has_pair_cutoffs = true;
    for (size_t i = 0; i < 9; i++)
        spec->pair_cutoffs[i / 3][i % 3] = i < 3 ? 2.7 : spec->r_max;
    if (spec->architecture == LS_MACE) {
        spec->zbl.kind = LS_ZBL_OF_MACE;
        spec->scales_trainable = false;
    }
    return spec;
}

ls_model_spec *mace_of_many_types(ls_dtype dtype) {
    ls_model_spec *spec =
        default_spec(dtype, (const char *[]){"Li", "O", "N", "F", "H", "Na", "S", "C", NULL});
    spec->r_max = 3.2;
    spec->architecture = LS_MACE;
    spec->mace = (ls_mace_spec){
        2, 1, 3, 1, 3, LS_MACE_DENSITY, LS_MACE_NONLINEAR, 3, 2, {1, 4, LS_SILU}, 3, .agnesi = true};
    spec->zbl.units = LS_ZBL_METAL;
    spec->zbl.kind = LS_ZBL_OF_MACE;
    return spec;
}

void sharpen_until_some_pairs_have_no_table(ls_model *model) {
    const int *type_of = model->spec.type_of_element;
    const ls_type_set types = {3, {type_of[1], type_of[6], type_of[8]}};
    ls_pool pool = {0};
    ls_pair_tables *tables;
    assert_ok(ls_pair_tables_create(&pool, &model->cpu, &tables));

    size_t made = 9;
    for (int step = 0; made == 9 && step < 40; step++) {
        draw_sharpened(model, 1, "interactions.0.conv_tp_weights.layer0", pow(1.3, step));
        assert_ok(ls_pair_tables_hold(tables, &types));
        made = 0;
        for (size_t k = 0; k < 9; k++)
            made +=
                ls_pair_table_of(tables, 0, (size_t)types.at[k / 3], (size_t)types.at[k % 3])->intervals > 0;
    }
    assert_in_range(made, 1, 8);
    ls_pool_release(&pool);
}

void deal_types(crystal *target, const ls_model_spec *spec, size_t first, size_t count) {
    for (size_t atom = 0; atom < target->frame.atom_count; atom++)
        target->atomic_numbers[atom] =
            (uint8_t)spec->zbl.atomic_numbers[(first + atom % count) % spec->type_count];
}

void make_crystal(crystal *out, size_t nx, size_t ny, size_t nz, uint64_t seed) {
    static const uint8_t elements[] = {1, 6, 8};
    const double spacing = 1.8;
    const size_t sizes[3] = {nx, ny, nz}, count = nx * ny * nz;
    assert_true(count <= CRYSTAL_CAPACITY);
    out->frame =
        (ls_frame){count, out->atomic_numbers, (double *)out->positions, .periodic = {true, true, true}};

    ls_random random;
    ls_random_seed(&random, seed);
    for (size_t atom = 0; atom < count; atom++) {
        const size_t site[3] = {atom % nx, atom / nx % ny, atom / nx / ny};
        out->atomic_numbers[atom] = elements[(atom + atom / 4) % 3];
        for (size_t d = 0; d < 3; d++)
            out->positions[atom][d] = spacing * ((double)site[d] + 0.4 * ls_random_uniform(&random));
    }

    for (size_t d = 0; d < 3; d++)
        out->frame.cell[d][d] = spacing * (double)sizes[d];
    deform(out, (double[3][3]){{1, 0.2, -0.1}, {0.05, 1.1, 0.15}, {0, -0.1, 0.95}});
}

static void transform(double matrix[3][3], double v[3]) {
    const double old[3] = {v[0], v[1], v[2]};
    for (size_t d = 0; d < 3; d++)
        v[d] = matrix[d][0] * old[0] + matrix[d][1] * old[1] + matrix[d][2] * old[2];
}

void deform(crystal *target, double matrix[3][3]) {
    for (size_t atom = 0; atom < target->frame.atom_count; atom++)
        transform(matrix, target->positions[atom]);
    for (size_t axis = 0; axis < 3; axis++)
        transform(matrix, target->frame.cell[axis]);
}

static void drop_degrees_above(size_t most_degree, ls_irreps *list) {
    const ls_irreps whole = *list;
    *list = (ls_irreps){0};
    for (const size_t *irrep = whole.order; irrep < whole.order + whole.count; irrep++)
        if (ls_degree(*irrep) <= most_degree) ls_irreps_add(list, *irrep, whole.channels[*irrep]);
}

void limit_degrees(ls_model_spec *spec, size_t most_degree) {
    if (most_degree == LS_MAX_L) return;
    spec->nequip.l_max = spec->allegro.l_max = most_degree;
    spec->nequip.num_layers = 4;
    spec->mace.l_max = spec->mace.feature_l_max = most_degree;
    spec->nequip.num_features[1] += !spec->nequip.num_features[1];
    spec->nequip.parity = true;
    for (size_t k = 0; k < spec->nequip.num_layers; k++)
        drop_degrees_above(most_degree, &spec->layers.irreps[k]);
}

void for_each_varied_model(ls_dtype dtype, void (*check)(ls_model *model, ls_evaluator *evaluator)) {
    ls_model_spec *spec;
    for (size_t index = 0; (spec = varied_spec(index, dtype)); index++) {
        ls_model *model = drawn_model(spec, index);
        ls_evaluator *evaluator;
        assert_ok(ls_evaluator_create(model, &evaluator));
        check(model, evaluator);
        ls_evaluator_destroy(evaluator);
        ls_model_destroy(model);
        free(spec);
    }
}

void predict(ls_evaluator *evaluator, const ls_frame *frame, kept_prediction *kept) {
    ls_prediction prediction;
    assert_ok(ls_evaluate(evaluator, frame, &prediction));
    *kept = (kept_prediction){.energy = prediction.energy};
    memcpy(kept->forces, prediction.forces, frame->atom_count * sizeof *kept->forces);
    memcpy(kept->stress, prediction.stress, sizeof kept->stress);
}

static void *zeros(gradient_sum *sum, size_t count, size_t size) {
    void *memory = ls_pool_alloc(&sum->pool, count, size);
    assert_non_null(memory);
    return memory;
}

gradient_sum gradient_start(ls_model *model) {
    gradient_sum sum = {.model = model};
    size_t derived_count, parameter_count;
    ls_model_derived(model, &derived_count);
    const ls_named_array *parameters = ls_model_parameters(model, &parameter_count);
    sum.derived = zeros(&sum, derived_count, sizeof *sum.derived);
    sum.parameters = zeros(&sum, parameter_count, sizeof *sum.parameters);
    for (size_t k = 0; k < parameter_count; k++)
        sum.parameters[k] = zeros(&sum, parameters[k].count, sizeof(double));
    return sum;
}

static void add_array(double *sum, ls_dtype dtype, const void *terms, size_t count) {
    for (size_t i = 0; i < count; i++)
        sum[i] += ls_real_get(dtype, terms, i);
}

void gradient_add(gradient_sum *sum, ls_evaluator *evaluator, const ls_loss_slopes *slopes) {
    const void *const *terms;
    assert_ok(ls_evaluate_gradient(evaluator, slopes, &terms));
    size_t count;
    const ls_derived_tensor *derived = ls_model_derived(sum->model, &count);
    for (size_t k = 0; k < count; k++) {
        if (!terms[k]) continue;
        if (!sum->derived[k]) sum->derived[k] = zeros(sum, derived[k].count, sizeof(double));
        add_array(sum->derived[k], derived[k].dtype, terms[k], derived[k].count);
    }
}

/* Pulls the group back again, and takes its first gradient in runs. That must change no bit. */
static void check_deferred(gradient_sum *sum, size_t group, const ls_named_array *first,
                           const void *const *values, const void *const *summed, void **gradients) {
    enum { RUN = 1000 };
    const char *expected = gradients[0];
    gradients[0] = NULL;
    ls_model_pullback(sum->model, group, values, summed, gradients);
    gradients[0] = (void *)expected;

    const double bound = ls_model_bound_deferred(sum->model, group);
    const size_t size = ls_dtype_size(first->dtype);
    for (size_t done = 0; done < first->count; done += RUN) {
        const size_t count = ls_min_size(RUN, first->count - done);
        double run[RUN];
        memset(run, 0xff, sizeof run);
        ls_model_write_deferred(sum->model, group, done, count, run);
        assert_memory_equal(run, expected + done * size, count * size);
        for (size_t i = 0; i < count; i++)
            assert_true(fabs(ls_real_get(first->dtype, run, i)) <= bound);
    }
}

static void pull_group_back(gradient_sum *sum, size_t index, const ls_weight_group *group) {
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(sum->model, &count);
    const ls_derived_tensor *derived = ls_model_derived(sum->model, &count) + group->first_derived;
    void **summed = zeros(sum, group->derived_count, sizeof *summed);
    bool has_sums = false;
    for (size_t k = 0; k < group->derived_count; k++) {
        const double *total = sum->derived[group->first_derived + k];
        if (!total) continue;
        has_sums = true;
        summed[k] = zeros(sum, derived[k].count, sizeof(double));
        ls_real_convert(derived[k].dtype, summed[k], LS_F64, total, derived[k].count);
    }
    const void *values[LS_MAX_GROUP_PARAMETERS];
    void *gradients[LS_MAX_GROUP_PARAMETERS];
    for (size_t k = 0; k < group->parameter_count; k++) {
        const ls_named_array *parameter = &parameters[group->parameters[k]];
        values[k] = parameter->values;
        /* NaN, to show any entry that is not written. */
        gradients[k] =
            memset(zeros(sum, parameter->count, sizeof(double)), 0xff, parameter->count * sizeof(double));
    }
    ls_model_pullback(sum->model, index, values, (const void *const *)summed, gradients);
    if (has_sums && ls_model_can_defer(sum->model, index))
        check_deferred(sum, index, &parameters[group->parameters[0]], values, (const void *const *)summed,
                       gradients);

    for (size_t k = 0; k < group->parameter_count; k++) {
        const ls_named_array *parameter = &parameters[group->parameters[k]];
        add_array(sum->parameters[group->parameters[k]], parameter->dtype, gradients[k], parameter->count);
    }
}

void gradient_finish(gradient_sum *sum) {
    size_t count;
    const ls_weight_group *groups = ls_model_groups(sum->model, &count);
    for (size_t g = 0; g < count; g++)
        pull_group_back(sum, g, &groups[g]);
}
