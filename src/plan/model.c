/* The section training_module.model: its class, and the keys that every network has. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "plan/full_models.h"
#include "plan/network.h"
#include "plan/sections.h"

static const ls_lacked_key lacked_keys[] = {
    {"compile_mode", "eager", "nothing is compiled: the kernels are native code already"},
    {"do_derivatives", "true", "forces and stress are computed wherever they are asked for"},
};

int ls_as_element(ls_reader *reader, const ls_node *node, const char *symbol) {
    const int number = ls_element_number(symbol, strlen(symbol));
    if (number < 0) ls_refuse(reader, node, "'%s' is not the symbol of an element", symbol);
    return number < 0 ? 0 : number;
}

static bool is_type_name(const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at)) return false;
    return *name && strlen(name) < LS_NAME_CAPACITY;
}

static void read_type_names(ls_reader *reader, ls_node *node, ls_model_spec *spec) {
    if (node && (node->kind != LS_NODE_LIST || node->count == 0 || node->count > LS_MAX_TYPES)) {
        ls_refuse(reader, node, "expected a list of 1 to %d names, such as [H, C, O]", LS_MAX_TYPES);
        return;
    }

    LS_EACH_ITEM(item, node) {
        const char *name = ls_as_text(reader, item, "X");
        if (!is_type_name(name))
            ls_refuse(reader, item, "a type's name is 1 to %d letters and digits, not '%s'",
                      LS_NAME_CAPACITY - 1, name);
        for (size_t type = 0; type < spec->type_count; type++)
            if (strcmp(spec->type_names[type], name) == 0)
                ls_refuse(reader, item, "'%s' is listed twice", name);
        snprintf(spec->type_names[spec->type_count++], LS_NAME_CAPACITY, "%s", name);
    }
}

void ls_check_type_names(ls_reader *reader, const ls_node *node, const ls_model_spec *spec) {
    if (!node) return;
    bool same = node->kind == LS_NODE_LIST && node->count == spec->type_count;
    const char *names[LS_MAX_TYPES];
    const ls_node *item = node->first;
    for (size_t type = 0; type < spec->type_count; type++) {
        names[type] = spec->type_names[type];
        same = same && strcmp(item->text, names[type]) == 0;
        if (same) item = item->next;
    }

    if (!same)
        ls_refuse_mismatch(reader, node, "must list the model's type_names in the same order: %s",
                           ls_phrase_list(names, spec->type_count, "and").text);
}

double ls_as_type_value(ls_reader *reader, const ls_node *node, ls_range range, ls_plan *plan) {
    if (!node || node->kind != LS_NODE_PENDING) return ls_as_number(reader, node, range, 1);
    plan->pending_statistic = node;
    return 1;
}

/* In the order of type_names, as older releases of nequip had them. */
static ls_per_type read_type_list(ls_reader *reader, ls_node *list, ls_range range, ls_plan *plan) {
    ls_per_type result = {0};
    if (list->count != 1 && list->count != plan->model.type_count) {
        ls_refuse_mismatch(reader, list, "has %zu entries for %zu type_names", list->count,
                           plan->model.type_count);
        return result;
    }
    LS_EACH_CHILD(item, list) {
        result.values[result.count++] = ls_as_type_value(reader, item, range, plan);
    }
    return result;
}

/* A number for all types, or a map or list with one for each. */
static ls_per_type read_per_type(ls_reader *reader, ls_node *node, ls_range range, ls_plan *plan) {
    const ls_model_spec *spec = &plan->model;
    if (!node) return (ls_per_type){0};
    if (node->kind == LS_NODE_LIST) return read_type_list(reader, node, range, plan);
    if (node->kind != LS_NODE_MAP) return (ls_per_type){1, {ls_as_type_value(reader, node, range, plan)}};

    ls_per_type result = {.count = spec->type_count};
    ls_section types = ls_section_open(reader, spec->type_count ? node : NULL);
    for (size_t type = 0; type < spec->type_count; type++)
        result.values[type] =
            ls_as_type_value(reader, ls_required_key(&types, spec->type_names[type]), range, plan);
    ls_section_close(&types);
    return result;
}

static double as_pair_cutoff(ls_reader *reader, const ls_node *node, double r_max) {
    const double cutoff = ls_as_number(reader, node, LS_POSITIVE, r_max);
    if (cutoff > r_max) ls_refuse_mismatch(reader, node, "%g is beyond the model's r_max, %g", cutoff, r_max);
    return cutoff;
}

void ls_read_pair_cutoffs(ls_reader *reader, ls_node *node, const ls_model_spec *spec,
                          double cutoffs[LS_MAX_TYPES][LS_MAX_TYPES]) {
    ls_section centres = ls_section_open(reader, spec->type_count ? node : NULL);
    for (size_t i = 0; i < spec->type_count; i++) {
        ls_node *row = ls_key(&centres, spec->type_names[i]);
        const bool by_neighbour = row && row->kind == LS_NODE_MAP;
        ls_section neighbours = ls_section_open(reader, by_neighbour ? row : NULL);
        for (size_t j = 0; j < spec->type_count; j++)
            cutoffs[i][j] = as_pair_cutoff(
                reader, by_neighbour ? ls_key(&neighbours, spec->type_names[j]) : row, spec->r_max);
        ls_section_close(&neighbours);
    }
    ls_section_close(&centres);
}

static void read_pair_potential(ls_reader *reader, ls_node *node, ls_model_spec *spec) {
    static const char *const units[] = {"metal", "real"};
    static const char *const classes[] = {
        [LS_ZBL_OF_NEQUIP] = "nequip.nn.pair_potential.ZBL", [LS_ZBL_OF_MACE] = "lockstep.nn.MACEZBL"};
    if (!node) return;

    ls_section zbl = ls_section_open(reader, node);
    spec->zbl.kind = (ls_zbl_kind)ls_read_target(&zbl, classes, LS_COUNT(classes));
    const size_t unit = ls_as_choice(reader, ls_required_key(&zbl, "units"), units, LS_COUNT(units), 0);
    spec->zbl.units = unit == 0 ? LS_ZBL_METAL : LS_ZBL_REAL;
    spec->zbl.polynomial_cutoff_p =
        ls_read_number(&zbl, "polynomial_cutoff_p", LS_POSITIVE, spec->zbl.kind == LS_ZBL_OF_MACE ? 5 : 6);

    ls_node *species = ls_required_key(&zbl, "chemical_species");
    if (species && ls_item_count(species) != spec->type_count) {
        ls_refuse_mismatch(reader, species, "expected one element for each of the %zu type_names",
                           spec->type_count);
        species = NULL;
    }

    size_t type = 0;
    LS_EACH_ITEM(item, species) {
        const char *name = spec->type_names[type];
        const int named = ls_element_number(name, strlen(name)),
                  given = ls_as_element(reader, item, item->text);
        if (named > 0 && named != given)
            ls_refuse(reader, item,
                      "'%s' stands in the place of the type '%s': follow the order of type_names", item->text,
                      name);
        spec->zbl.atomic_numbers[type++] = given;
    }

    ls_section_close(&zbl);
}

static void read_normalisation(ls_section *model, ls_plan *plan) {
    ls_model_spec *spec = &plan->model;
    ls_reader *reader = model->reader;
    spec->avg_num_neighbors =
        read_per_type(reader, ls_required_key(model, "avg_num_neighbors"), LS_POSITIVE, plan);
    spec->scales = read_per_type(reader, ls_key(model, "per_type_energy_scales"), LS_ANY_FINITE, plan);
    spec->shifts = read_per_type(reader, ls_key(model, "per_type_energy_shifts"), LS_ANY_FINITE, plan);
    spec->scales_trainable = ls_read_flag(model, "per_type_energy_scales_trainable", false);
    spec->shifts_trainable = ls_read_flag(model, "per_type_energy_shifts_trainable", false);

    if (model->map && !spec->shifts.count && plan->shift_source == LS_SHIFTS_AS_CONFIGURED)
        ls_remark_on(reader, LS_LOG_WARNING, model->map,
                     "has no per_type_energy_shifts, so the network must learn the atoms' own energies");
}

/* The keys that every network has. */
static void read_new_model(ls_section *model, ls_plan *plan) {
    static const char *const dtypes[] = {[LS_F32] = "float32", [LS_F64] = "float64"};
    ls_model_spec *spec = &plan->model;
    ls_reader *reader = model->reader;
    plan->model_seed = ls_read_seed(model);
    spec->dtype = (ls_dtype)ls_as_choice(reader, ls_required_key(model, "model_dtype"), dtypes,
                                         LS_COUNT(dtypes), LS_F32);
    read_type_names(reader, ls_required_key(model, "type_names"), spec);

    spec->r_max = ls_as_number(reader, ls_required_key(model, "r_max"), LS_POSITIVE, 1);
    ls_node *pair_cutoffs = ls_key(model, "per_edge_type_cutoff");
    spec->has_pair_cutoffs = pair_cutoffs != NULL;
    ls_read_pair_cutoffs(reader, pair_cutoffs, spec, spec->pair_cutoffs);

    read_normalisation(model, plan);
    read_pair_potential(reader, ls_key(model, "pair_potential"), spec);
}

/* The classes of a model: those of the table of networks, and then these. */
enum { FULL_ALLEGRO, FROM_CHECKPOINT, FROM_PACKAGE, MODIFIED, OTHER_CLASS_COUNT };

typedef struct {
    size_t count, network_count;
    const char *names[2 * LS_ARCHITECTURE_COUNT + OTHER_CLASS_COUNT];
    ls_architecture architectures[2 * LS_ARCHITECTURE_COUNT];
} class_list;

static class_list list_classes(void) {
    static const char *const others[OTHER_CLASS_COUNT] = {
        [FULL_ALLEGRO] = "allegro.model.allegro_models.FullAllegroModel",
        [FROM_CHECKPOINT] = "nequip.model.ModelFromCheckpoint",
        [FROM_PACKAGE] = "nequip.model.ModelFromPackage",
        [MODIFIED] = "nequip.model.modify",
    };
    class_list list = {0};
    for (ls_architecture row = 0; row < LS_ARCHITECTURE_COUNT; row++) {
        const char *const names[] = {ls_networks[row]->class_name, ls_networks[row]->preset_class};
        for (size_t i = 0; i < LS_COUNT(names) && names[i]; i++) {
            list.architectures[list.count] = row;
            list.names[list.count++] = names[i];
        }
    }

    list.network_count = list.count;
    for (size_t i = 0; i < OTHER_CLASS_COUNT; i++)
        list.names[list.count++] = others[i];
    return list;
}

static void read_other_class(ls_section *model, size_t class, ls_plan *plan) {
    switch (class) {
    case FROM_CHECKPOINT: ls_read_saved_model(model, "checkpoint_path", plan); break;
    case FROM_PACKAGE: ls_read_saved_model(model, "package_path", plan); break;
    case MODIFIED: ls_read_modified_model(model, plan); break;
    default: ls_read_full_allegro(model, &plan->model); read_new_model(model, plan);
    }
}

void ls_read_model(ls_reader *reader, ls_node *node, ls_plan *plan) {
    const class_list classes = list_classes();
    ls_section model = ls_section_open(reader, node);
    const size_t class = ls_read_target(&model, classes.names, classes.count);

    if (class < classes.network_count) {
        plan->model.architecture = classes.architectures[class];
        const ls_network_row *network = ls_network_of(&plan->model);
        const bool has_preset = classes.names[class] == network->preset_class;
        if (plan->model.architecture == LS_FULL_NEQUIP)
            ls_read_full_nequip(&model, &plan->model);
        else
            ls_read_network(&model, has_preset ? ls_read_preset(&model, network) : NULL, "", &plan->model);
        read_new_model(&model, plan);
    } else {
        read_other_class(&model, class - classes.network_count, plan);
    }

    ls_read_lacked(&model, lacked_keys, LS_COUNT(lacked_keys));
    ls_section_close(&model);
}
