/* The transforms of a data set. */
#include <string.h>

#include "plan/sources.h"

enum {
    TYPE_MAPPER,
    NEIGHBOUR_LIST,
    VIRIAL_TO_STRESS,
    SIGN_FLIP,
    NAN_STRESS,
    BOX,
    SORTED_LIST,
    PRUNING,
    KIND_COUNT
};

static const char *const classes[KIND_COUNT] = {
    [TYPE_MAPPER] = "nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper",
    [NEIGHBOUR_LIST] = "nequip.data.transforms.NeighborListTransform",
    [VIRIAL_TO_STRESS] = "nequip.data.transforms.VirialToStressTransform",
    [SIGN_FLIP] = "nequip.data.transforms.StressSignFlipTransform",
    [NAN_STRESS] = "nequip.data.transforms.AddNaNStressTransform",
    [BOX] = "nequip.data.transforms.NonPeriodicCellTransform",
    [SORTED_LIST] = "nequip.data.transforms.SortedNeighborListTransform",
    [PRUNING] = "nequip.data.transforms.NeighborListPruneTransform",
};

static void read_type_mapper(ls_section *mapper, const ls_model_spec *spec,
                             int type_of_element[LS_ELEMENT_COUNT]) {
    ls_reader *reader = mapper->reader;
    ls_node *older = ls_key(mapper, "chemical_symbols");
    ls_node *names = older ? ls_key(mapper, "model_type_names") : ls_required_key(mapper, "model_type_names");
    ls_check_type_names(reader, names, spec);
    ls_check_type_names(reader, older, spec);

    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        type_of_element[element] = LS_NO_TYPE;

    const char *types[LS_MAX_TYPES];
    for (size_t type = 0; type < spec->type_count; type++)
        types[type] = spec->type_names[type];

    const ls_node *map = ls_section_open(reader, ls_key(mapper, "chemical_species_to_atom_type_map")).map;
    if (map && spec->type_count) {
        LS_EACH_CHILD(entry, map) {
            const size_t type = ls_as_choice(reader, entry, types, spec->type_count, 0);
            type_of_element[ls_as_element(reader, entry, entry->key)] = (int)type;
        }
        return;
    }

    for (size_t type = 0; type < spec->type_count; type++)
        type_of_element[ls_as_element(reader, names ? names : older, types[type])] = (int)type;
}

static void read_neighbour_list(ls_section *list, ls_plan *plan) {
    ls_reader *reader = list->reader;
    const ls_model_spec *spec = &plan->model;
    const ls_node *r_max = ls_required_key(list, "r_max");
    if (ls_as_number(reader, r_max, LS_POSITIVE, spec->r_max) != spec->r_max)
        ls_refuse_mismatch(reader, r_max, "the data's cutoff is %s, but the model's r_max is %g", r_max->text,
                           spec->r_max);
    ls_check_type_names(reader, ls_key(list, "type_names"), spec);

    ls_node *node = ls_key(list, "per_edge_type_cutoff");
    double(*cutoffs)[LS_MAX_TYPES] = node ? ls_reader_alloc(reader, LS_MAX_TYPES, sizeof *cutoffs) : NULL;
    if (!cutoffs) return;

    plan->data_has_pair_cutoffs = true;
    ls_read_pair_cutoffs(reader, node, spec, cutoffs);
    for (size_t i = 0; i < spec->type_count; i++)
        for (size_t j = 0; j < spec->type_count; j++)
            if (cutoffs[i][j] != spec->pair_cutoffs[i][j])
                ls_refuse_mismatch(
                    reader, node, "the data's cutoff from %s to %s is %g, but the model's is %g",
                    spec->type_names[i], spec->type_names[j], cutoffs[i][j], spec->pair_cutoffs[i][j]);
}

static void adopt_types(ls_section *mapper, ls_plan *plan) {
    int types[LS_ELEMENT_COUNT];
    read_type_mapper(mapper, &plan->model, types);
    if (plan->source_count && memcmp(types, plan->model.type_of_element, sizeof types) != 0)
        ls_refuse_mismatch(mapper->reader, mapper->map,
                           "maps elements to types differently from another data set");
    memcpy(plan->model.type_of_element, types, sizeof types);
}

static void read_transform(ls_section *transform, size_t kind, ls_plan *plan, ls_transforms *out) {
    static const char OWN_SEARCH[] = "neighbours are found by Lockstep's own search";
    static const ls_lacked_key backend[] = {{"backend", NULL, OWN_SEARCH},
                                            {"backend_kwargs", NULL, OWN_SEARCH}};

    switch (kind) {
    case TYPE_MAPPER: adopt_types(transform, plan); break;
    case NEIGHBOUR_LIST:
    case SORTED_LIST:
        read_neighbour_list(transform, plan);
        ls_read_lacked(transform, backend, LS_COUNT(backend));
        break;
    case PRUNING: read_neighbour_list(transform, plan); break;
    case VIRIAL_TO_STRESS:
        out->stress_from_virial = true;
        out->flip_stress = false; /* the stress that an earlier one flipped is replaced */
        break;
    case SIGN_FLIP: out->flip_stress = !out->flip_stress; break;
    case NAN_STRESS: out->nan_stress = true; break;
    default:
        out->box = true;
        out->box_padding = ls_read_number(transform, "padding", LS_POSITIVE, 10);
        out->box_replaces_cell = ls_read_flag(transform, "override_cell", false);
    }
}

void ls_read_transforms(ls_section *section, ls_plan *plan, ls_transforms *transforms) {
    size_t counts[KIND_COUNT] = {0};
    bool all_known = true;
    ls_node *list = ls_required_key(section, "transforms");
    LS_EACH_ITEM(item, list) {
        ls_section transform = ls_section_open(section->reader, item);
        const size_t kind = ls_read_target(&transform, classes, KIND_COUNT);
        all_known &= transform.map != NULL;
        if (!transform.map) continue;

        counts[kind == SORTED_LIST ? NEIGHBOUR_LIST : kind]++;
        read_transform(&transform, kind, plan, transforms);
        ls_section_close(&transform);
    }

    for (size_t kind = 0; list && all_known && kind <= NEIGHBOUR_LIST; kind++)
        if (counts[kind] != 1)
            ls_refuse_mismatch(section->reader, list, "expected one %s, but found %zu", classes[kind],
                               counts[kind]);
}
