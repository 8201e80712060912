#include "exchange/mace/spec.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "exchange/mace/layers.h"
#include "exchange/mace/modules.h"

#define BESSEL "radial_embedding.bessel_fn"
#define CUTOFF "radial_embedding.cutoff_fn"
#define AGNESI "radial_embedding.distance_transform"
#define ZBL "pair_repulsion_fn"

static const ls_pickled *find_tensor(const ls_pickled *module, const char *name) {
    const ls_pickled *parameter = ls_pickled_get(ls_attribute(module, "_parameters"), name);
    return parameter ? parameter : ls_pickled_get(ls_attribute(module, "_buffers"), name);
}

/* A tensor of the module at `path`, as float64. */
static ls_status read_numbers(ls_torch_file *file, const char *path, const char *name, ls_named_array *out) {
    const ls_pickled *record = find_tensor(ls_submodule(file->root, path), name);
    const char *whole = ls_pool_format(file->pool, "%s%s%s", path, *path ? "." : "", name);
    if (!whole) return LS_ERR_MEMORY;
    if (!record) return ls_fail(LS_ERR_INPUT, "it has no tensor %s", whole);
    return ls_torch_numbers(file, record, whole, out);
}

static double at(const ls_named_array *numbers, size_t index) {
    return index < numbers->count ? ((const double *)numbers->values)[index] : NAN;
}

static ls_status read_number(ls_torch_file *file, const char *path, const char *name, double *out) {
    ls_named_array numbers;
    LS_CHECK(read_numbers(file, path, name, &numbers));
    *out = at(&numbers, 0);
    return numbers.count == 1 && isfinite(*out)
               ? LS_OK
               : ls_fail(LS_ERR_INPUT, "%s is not one finite number", numbers.name);
}

static ls_status expect(const ls_named_array *numbers, size_t index, double expected) {
    if (ls_constant_agrees(at(numbers, index), expected)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s has %.9g in the place of %.9g, which is not supported", numbers->name,
                   at(numbers, index), expected);
}

static ls_status read_elements(ls_torch_file *file, ls_model_spec *spec) {
    ls_named_array numbers;
    LS_CHECK(read_numbers(file, "", "atomic_numbers", &numbers));
    if (numbers.count < 1 || numbers.count > LS_MAX_TYPES)
        return ls_fail(LS_ERR_INPUT, "it has %zu elements, and the limits are 1 and %d", numbers.count,
                       LS_MAX_TYPES);
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        spec->type_of_element[element] = LS_NO_TYPE;

    for (size_t type = 0; type < numbers.count; type++) {
        const double z = at(&numbers, type);
        if (!(z >= 0 && z < LS_ELEMENT_COUNT) || z != floor(z) || spec->type_of_element[(int)z] != LS_NO_TYPE)
            return ls_fail(LS_ERR_INPUT, "atomic_numbers has %g, which is no element or is there twice", z);
        spec->type_of_element[(int)z] = (int)type;
        snprintf(spec->type_names[type], LS_NAME_CAPACITY, "%s", ls_element_symbol((int)z));
    }
    spec->type_count = numbers.count;
    return LS_OK;
}

/* Checks the constants of the module at `path` against ours. A model that began in float32 has them
 * rounded, and the spec then says so. */
static ls_status check_constants(ls_torch_file *file, const char *path, ls_model_spec *spec) {
    static const struct {
        const char *path, *name;
        size_t index;
        double value;
    } constants[] = {
        {AGNESI, "a", 0, 1.0805}, {AGNESI, "q", 0, 0.9183},        {AGNESI, "p", 0, 4.5791},
        {ZBL, "a_exp", 0, 0.3},   {ZBL, "a_prefactor", 0, 0.4543}, {ZBL, "c", 0, 0.1818},
        {ZBL, "c", 1, 0.5099},    {ZBL, "c", 2, 0.2802},           {ZBL, "c", 3, 0.02817},
    };
    ls_named_array numbers;
    for (size_t i = 0; i < LS_COUNT(constants); i++) {
        if (strcmp(constants[i].path, path) != 0) continue;
        LS_CHECK(read_numbers(file, path, constants[i].name, &numbers));
        LS_CHECK(expect(&numbers, constants[i].index, constants[i].value));
        spec->mace.float32_constants = at(&numbers, constants[i].index) != constants[i].value;
    }

    LS_CHECK(read_numbers(file, path, "covalent_radii", &numbers));
    for (size_t type = 0; type < spec->type_count; type++)
        LS_CHECK(
            expect(&numbers, (size_t)ls_model_spec_element(spec, type), ls_model_spec_radius(spec, type)));
    return LS_OK;
}

static ls_status read_basis(ls_torch_file *file, ls_model_spec *spec) {
    ls_named_array numbers;
    LS_CHECK(read_number(file, "", "r_max", &spec->r_max));
    LS_CHECK(read_number(file, CUTOFF, "p", &spec->polynomial_cutoff_p));
    LS_CHECK(read_numbers(file, CUTOFF, "r_max", &numbers));
    LS_CHECK(expect(&numbers, 0, spec->r_max));
    LS_CHECK(read_numbers(file, BESSEL, "prefactor", &numbers));
    LS_CHECK(expect(&numbers, 0, sqrt(2 / spec->r_max)));

    const ls_pickled *parameters = ls_attribute(ls_submodule(file->root, BESSEL), "_parameters");
    LS_CHECK(read_numbers(file, BESSEL, "bessel_weights", &numbers));
    spec->num_bessels = numbers.count;
    spec->bessel_trainable = ls_pickled_get(parameters, "bessel_weights");

    const ls_pickled *embedding = ls_submodule(file->root, "radial_embedding");
    spec->mace.apply_cutoff =
        ls_pickled_number(ls_attribute(embedding, "apply_cutoff")) != 0; /* or it is absent */
    spec->mace.agnesi = ls_submodule(file->root, AGNESI);
    return spec->mace.agnesi ? check_constants(file, AGNESI, spec) : LS_OK;
}

/* mace-torch adds the repulsion if the attribute is there, whatever its value. */
static ls_status read_repulsion(ls_torch_file *file, ls_model_spec *spec) {
    if (!ls_attribute(file->root, "pair_repulsion")) return LS_OK;
    LS_CHECK(check_constants(file, ZBL, spec));

    for (size_t type = 0; type < spec->type_count; type++)
        spec->zbl.atomic_numbers[type] = ls_model_spec_element(spec, type);
    spec->zbl.units = LS_ZBL_METAL;
    spec->zbl.kind = LS_ZBL_OF_MACE;
    return read_number(file, ZBL, "p", &spec->zbl.polynomial_cutoff_p);
}

/* A NumPy scalar is pickled as a call with its type and its bytes. A type other than float32 or float64
 * gives NaN. */
static ls_status read_numpy_scalar(ls_pool *pool, const ls_pickled *scalar, double *out) {
    const ls_pickled *type = ls_pickled_item(scalar->arguments, 0);
    const unsigned char *bytes;
    size_t size;
    LS_CHECK(ls_pickled_bytes(pool, ls_pickled_item(scalar->arguments, 1), &bytes, &size));

    const char *code = ls_pickled_text(type ? ls_pickled_item(type->arguments, 0) : NULL);
    float single = NAN;
    if (strcmp(code, "f4") == 0 && size == sizeof single) memcpy(&single, bytes, size);
    *out = single;
    if (strcmp(code, "f8") == 0 && size == sizeof *out) memcpy(out, bytes, size);
    return LS_OK;
}

/* avg_num_neighbors is whatever the maker of the model passed: a Python number, a NumPy scalar or a
 * tensor. */
static ls_status read_neighbours(ls_torch_file *file, const ls_pickled *block, double *out) {
    static const char NAME[] = "avg_num_neighbors";
    const ls_pickled *value =
        ls_attribute(block, NAME) ? ls_attribute(block, NAME) : find_tensor(block, NAME);
    *out = ls_pickled_number(value);
    if (!value || value->kind != LS_PICKLED_OBJECT) return LS_OK;
    if (strcmp(ls_short_name(value), "scalar") == 0) return read_numpy_scalar(file->pool, value, out);

    ls_named_array numbers;
    LS_CHECK(ls_torch_numbers(file, value, NAME, &numbers));
    *out = numbers.count == 1 ? at(&numbers, 0) : NAN;
    return LS_OK;
}

/* All blocks that use avg_num_neighbors must agree on it. A block with a density has the number too, but
 * does not use it. */
static ls_status read_common_neighbours(ls_torch_file *file, ls_model_spec *spec) {
    bool is_settled = false;
    for (size_t k = 0; k < spec->mace.num_layers; k++) {
        const bool is_used = !ls_mace_has_density(ls_mace_block_of(&spec->mace, k));
        double count;
        LS_CHECK(read_neighbours(file, ls_mace_item(file->root, "interactions", k), &count));
        const bool is_sound = count > 0 && isfinite(count);
        if (is_used && (!is_sound || (is_settled && count != spec->avg_num_neighbors.values[0])))
            return ls_fail(LS_ERR_INPUT,
                           "avg_num_neighbors must be one positive number for all interactions");
        if (!is_settled) spec->avg_num_neighbors = (ls_per_type){1, {is_sound ? count : 1}};
        is_settled |= is_used;
    }
    return LS_OK;
}

static ls_status read_for_head(ls_import *import, const char *name, double *out) {
    ls_named_array numbers;
    LS_CHECK(read_numbers(&import->torch, "scale_shift", name, &numbers));
    if (numbers.count != 1 && numbers.count != import->origin.head_count)
        return ls_fail(LS_ERR_INPUT, "%s must have one value for each head", numbers.name);
    *out = at(&numbers, numbers.count > 1 ? import->origin.head : 0);
    return LS_OK;
}

/* An atom's energy is scale * (the network's + ZBL) + shift + atomic_energies[head, element]. */
static ls_status read_scale_and_shifts(ls_import *import, ls_model_spec *spec) {
    double scale = 1, shift = 0;
    if (strcmp(ls_short_name(import->torch.root), "ScaleShiftMACE") == 0) {
        LS_CHECK(read_for_head(import, "scale", &scale));
        LS_CHECK(read_for_head(import, "shift", &shift));
    }

    const size_t types = spec->type_count, heads = import->origin.head_count;
    ls_named_array energies;
    LS_CHECK(read_numbers(&import->torch, "atomic_energies_fn", "atomic_energies", &energies));
    if (energies.count != heads * types || (heads > 1 && energies.shape[0] != heads))
        return ls_fail(LS_ERR_INPUT, "%s must have a row for each head, with a value for each element",
                       energies.name);

    spec->scales = (ls_per_type){1, {scale}};
    spec->shifts.count = types;
    for (size_t type = 0; type < types; type++)
        spec->shifts.values[type] = shift + at(&energies, import->origin.head * types + type);
    return LS_OK;
}

ls_status ls_mace_read_spec(ls_import *import, ls_model_spec *spec) {
    ls_torch_file *file = &import->torch;
    spec->architecture = LS_MACE;
    snprintf(spec->energy_unit, sizeof spec->energy_unit, "eV");

    ls_named_array embedding;
    const ls_pickled *record = find_tensor(ls_submodule(file->root, "node_embedding.linear"), "weight");
    LS_CHECK(ls_torch_tensor(file, record, "node_embedding.linear.weight", &embedding));
    spec->dtype = embedding.dtype;

    LS_CHECK(read_elements(file, spec));
    LS_CHECK(ls_mace_read_layers(file->root, import->origin.head_count, &spec->mace));
    LS_CHECK(read_basis(file, spec));
    LS_CHECK(read_repulsion(file, spec));
    LS_CHECK(read_common_neighbours(file, spec));
    return read_scale_and_shifts(import, spec);
}
