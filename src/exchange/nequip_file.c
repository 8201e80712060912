#include "exchange/nequip_file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "potential/file/buffers.h"
#include "potential/file/description.h"
#include "potential/file/model_file.h"
#include "potential/networks/nequip/features.h"

/* Earlier releases had other networks. */
enum { OLDEST_NEQUIP = 7, NEWEST_NEQUIP = 19, OLDEST_ALLEGRO = 5, NEWEST_ALLEGRO = 8 };

/* nequip's buffers were made in float32 at worst, and a table of another convention is off by far more. */
static const double BUFFER_TOLERANCE = 1e-6;

static ls_status check_release(const ls_node *versions, const char *package, unsigned oldest, unsigned newest,
                               unsigned *release) {
    const ls_node *version = ls_node_child(versions, package);
    if (!version || version->kind == LS_NODE_NULL)
        return ls_fail(LS_ERR_INPUT, "it does not say which release of %s made it", package);

    const unsigned long minor =
        ls_starts_with(version->text, "0.") ? strtoul(version->text + 2, NULL, 10) : 0;
    if (minor < oldest || minor > newest)
        return ls_fail(LS_ERR_INPUT, "it was made by %s %s, and this release reads models of %s 0.%u to 0.%u",
                       package, ls_node_quote(version).text, package, oldest, newest);
    *release = (unsigned)minor;
    return LS_OK;
}

ls_status ls_nequip_file_set_versions(ls_nequip_file *file, const ls_node *versions) {
    unsigned own;
    file->versions = versions;
    LS_CHECK(check_release(versions, "nequip", OLDEST_NEQUIP, NEWEST_NEQUIP, &own));
    if (!file->release) file->release = own;
    return LS_OK;
}

const ls_named_array *ls_nequip_file_find(const ls_nequip_file *file, const char *name) {
    return ls_find_array(file->tensors, file->tensor_count, name);
}

/* The tensor's name in today's nequip, or NULL if memory ran out. nequip 0.8 put each convolution's tensor
 * product into a module of its own. */
static const char *present_name(ls_pool *pool, const char *name) {
    const char *at = strstr(name, "_convnet.conv.tp.");
    if (!at) return name;
    return ls_pool_format(pool, "%.*s_convnet.conv.tp_scatter.%s", (int)(at - name), name,
                          at + strlen("_convnet.conv."));
}

ls_status ls_nequip_file_add(ls_nequip_file *file, const char *name, const ls_pickled *tensor) {
    name = present_name(&file->tree.pool, name);
    if (!name) return LS_ERR_MEMORY;
    if (file->tensor_count == LS_MAX_NEQUIP_TENSORS)
        return ls_fail(LS_ERR_INPUT, "it has more than the limit of %d tensors", LS_MAX_NEQUIP_TENSORS);
    if (ls_nequip_file_find(file, name)) return ls_fail(LS_ERR_INPUT, "it has the tensor %.300s twice", name);

    LS_CHECK(LS_RESERVE(file->tensors, file->tensor_capacity, file->tensor_count + 1));
    return ls_torch_tensor(&file->torch, tensor, name, &file->tensors[file->tensor_count++]);
}

ls_status ls_nequip_file_read(const ls_import *import, ls_nequip_file *file) {
    file->path = import->path;
    file->release = import->how.lineage.release;
    file->torch = import->torch;
    return file->torch.is_package ? ls_nequip_package_read(file) : ls_nequip_checkpoint_read(file);
}

void ls_nequip_file_release(ls_nequip_file *file) {
    free(file->tensors);
    ls_pool_release(&file->tree.pool);
}

static bool is_parameter(const ls_model_spec *spec, const ls_named_array *tensor) {
    const char *dot = strrchr(tensor->name, '.'), *last = dot ? dot + 1 : "";
    if (!tensor->count) return false;
    if (strcmp(last, "bessel_weights") == 0) return spec->bessel_trainable;
    if (strcmp(last, "scales") == 0) return spec->scales_trainable;
    if (strcmp(last, "shifts") == 0) return spec->shifts_trainable;
    return ls_is_among(last, " weight weights ") || strstr(tensor->name, ".mlp.weights.");
}

/* Puts the averages in place of the parameters. They have no names, but come in the order that the
 * parameters have in the state dict. */
static ls_status take_averages(ls_nequip_file *file) {
    size_t taken = 0;
    for (size_t i = 0; i < file->tensor_count; i++) {
        ls_named_array *tensor = &file->tensors[i];
        if (!is_parameter(&file->spec, tensor)) continue;

        const ls_named_array *average = &file->averages[taken];
        if (taken++ == file->average_count || !ls_same_shape(tensor, average))
            return ls_fail(LS_ERR_INPUT, "the moving average of %.300s is missing, or has another shape",
                           tensor->name);
        if (file->is_swapped) continue;
        tensor->dtype = average->dtype;
        tensor->values = average->values;
    }

    if (taken == file->average_count) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s is the average of no parameter", file->averages[taken].name);
}

/* The first node of that kind and key, at any depth. */
static const ls_node *find_node(const ls_node *node, ls_node_kind kind, const char *key) {
    if (!node || (node->kind == kind && node->key && strcmp(node->key, key) == 0)) return node;
    LS_EACH_CHILD(child, node) {
        const ls_node *found = find_node(child, kind, key);
        if (found) return found;
    }
    return NULL;
}

static void assign_element(ls_model_spec *spec, const char *symbol, const char *type_name) {
    const int element = ls_element_number(symbol, strlen(symbol));
    for (size_t type = 0; element >= 0 && type < spec->type_count; type++)
        if (strcmp(spec->type_names[type], type_name) == 0) spec->type_of_element[element] = (int)type;
}

/* A model of nequip's records neither its elements nor its unit. They come from the notes of our own
 * export, or else from the run's config and the types' names. */
static void take_notes(ls_nequip_file *file) {
    static const char MAP[] = "chemical_species_to_atom_type_map";
    ls_model_spec *spec = &file->spec;
    const ls_node *notes = ls_node_child(file->info, "lockstep"), *map = find_node(notes, LS_NODE_MAP, MAP);

    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        spec->type_of_element[element] = LS_NO_TYPE;
    for (size_t type = 0; !map && type < spec->type_count; type++)
        assign_element(spec, spec->type_names[type], spec->type_names[type]);

    const ls_node *data = ls_node_child(file->info, "data");
    if (!map) map = find_node(data, LS_NODE_MAP, MAP);
    for (const ls_node *entry = map ? map->first : NULL; entry; entry = entry->next)
        assign_element(spec, entry->key, entry->text);

    /* Before nequip 0.16, a list gave the element of each type. */
    const ls_node *list = map ? NULL : find_node(data, LS_NODE_LIST, "chemical_symbols");
    for (size_t type = 0; list && type < list->count && type < spec->type_count; type++)
        assign_element(spec, ls_node_item(list, type)->text, spec->type_names[type]);

    const ls_node *unit = ls_node_child(notes, "energy_unit");
    if (unit || !*spec->energy_unit)
        snprintf(spec->energy_unit, LS_NAME_CAPACITY, "%s", unit ? unit->text : ls_usual_energy_unit(spec));
}

static bool values_agree(const ls_named_array *a, const ls_named_array *b) {
    bool agree = ls_same_shape(a, b);
    for (size_t i = 0; agree && i < a->count; i++) {
        const double x = ls_real_get(a->dtype, a->values, i), y = ls_real_get(b->dtype, b->values, i);
        agree = fabs(x - y) <= BUFFER_TOLERANCE * fmax(1, fabs(y));
    }
    return agree;
}

/* Every tensor of the file must be the model's, or else a buffer with the values that the spec implies. */
static ls_status account_for_tensors(ls_nequip_file *file, const ls_model *model) {
    const ls_named_array *buffers;
    size_t count;
    LS_CHECK(ls_model_buffers(model, &file->tree.pool, &buffers, &count));

    for (size_t i = 0; i < file->tensor_count; i++) {
        const ls_named_array *tensor = &file->tensors[i];
        if (ls_model_find_tensor(model, tensor->name)) continue;
        const ls_named_array *buffer = ls_find_array(buffers, count, tensor->name);
        if (!buffer)
            return ls_fail(LS_ERR_INPUT, "it has the tensor %.300s, which is no part of such a model here%s",
                           tensor->name,
                           file->builder ? ". If a GPU library added it, give the model's package" : "");
        if (!values_agree(tensor, buffer))
            return ls_fail(LS_ERR_INPUT, "%s differs from what the model's architecture implies",
                           tensor->name);
    }
    return LS_OK;
}

static const ls_named_array *find_tensor(const void *file, const char *name) {
    return ls_nequip_file_find(file, name);
}

/* Before nequip 0.16, NequIPGNNModel asked for all the even irreps and then the odd ones. Without parity
 * it had only the even ones, in the harmonics too. */
static void take_early_irreps(ls_model_spec *spec) {
    const ls_nequip_spec *nequip = &spec->nequip;
    ls_irreps wanted = {0};
    for (size_t odd = 0; odd <= nequip->parity; odd++)
        for (size_t l = 0; l <= nequip->l_max; l++)
            ls_irreps_add(&wanted, 2 * l + odd, nequip->num_features[l]);

    spec->architecture = LS_FULL_NEQUIP;
    spec->layers.even_harmonics = !nequip->parity;
    for (size_t k = 0; k + 1 < nequip->num_layers; k++) {
        const ls_irreps in = ls_layer_input(spec, k);
        spec->layers.irreps[k] = ls_layer_output(spec, &in, &wanted);
    }
    ls_irreps_add(&spec->layers.irreps[nequip->num_layers - 1], LS_EVEN_SCALARS, nequip->num_features[0]);
    ls_simplify_full_nequip(spec);
}

ls_status ls_nequip_file_model(ls_nequip_file *file, const ls_model_spec *wanted, ls_model **out) {
    *out = NULL;
    unsigned allegro;
    if (file->has_early_irreps && file->spec.architecture == LS_NEQUIP) take_early_irreps(&file->spec);
    if (file->spec.architecture == LS_ALLEGRO &&
        ls_node_child(file->versions, "allegro")) /* early files do not say */
        LS_CHECK(check_release(file->versions, "allegro", OLDEST_ALLEGRO, NEWEST_ALLEGRO, &allegro));

    take_notes(file);
    LS_CHECK(ls_model_spec_check(&file->spec));
    if (file->averages) LS_CHECK(take_averages(file));

    ls_status status;
    char *description = NULL;
    ls_model *model = NULL;
    LS_TRY(ls_spec_describe(&file->spec, &description));
    const ls_stored_model stored = {.description = description, .context = file, .find = find_tensor};
    LS_TRY(ls_model_from_stored(&stored, NULL, &model));
    LS_TRY(account_for_tensors(file, model));
    /* The file was checked against its own spec. A caller that wants another gets a second model. */
    if (wanted) {
        status = ls_model_from_stored(&stored, wanted, out);
    } else {
        *out = model;
        model = NULL;
    }
done:
    ls_model_destroy(model);
    free(description);
    return status;
}
