#include "potential/footprint.h"

#include <string.h>

#include "base/memory.h"
#include "base/quota.h"

enum {
    SEARCH_ATOM_BYTES = 100, /* about what a neighbour search keeps beside its pairs */
    SEARCH_PAIR_BYTES = 32,
    UNCHECKED_BYTES = 16 << 20, /* asking the system takes as long as a small frame */
    MOST_DIGITS = 9,
};

ls_status ls_large_frame_bytes(size_t usual, size_t *bytes) {
    const char *given = getenv("LS_LARGE_FRAME_MB");
    *bytes = usual;
    if (!given || !*given) return LS_OK;

    if (given[strspn(given, "0123456789")] || strlen(given) > MOST_DIGITS)
        return ls_fail(LS_ERR_INPUT, "LS_LARGE_FRAME_MB is '%s', expected a whole number of megabytes",
                       given);
    *bytes = (size_t)strtoull(given, NULL, 10) * 1000000;
    return LS_OK;
}

size_t ls_outline_graph(ls_graph *graph, const ls_model_spec *spec, const ls_system *system) {
    bool has_two_types = false;
    for (size_t atom = 1; atom < system->atom_count && !has_two_types; atom++)
        has_two_types = system->types[atom] != system->types[0];
    const bool may_split = has_two_types && (spec->has_pair_cutoffs || graph->is_directed);

    graph->system = *system;
    graph->edge_count = 2 * system->pair_count;
    graph->pair_count = may_split ? graph->edge_count : system->pair_count;

    const size_t list =
        system->atom_count * SEARCH_ATOM_BYTES + system->pair_count * (SEARCH_PAIR_BYTES + sizeof(ls_pair));
    return graph->pair_count * (sizeof *graph->pairs + sizeof *graph->lengths) +
           2 * (graph->edge_count * sizeof(ls_link) + system->atom_count * sizeof(int32_t)) +
           (system->pairs ? 0 : list);
}

size_t ls_safe_atom_count(double atoms) {
    const size_t most = (size_t)(0.9 * atoms);
    size_t step = 1;
    while (most / step >= 100)
        step *= 10;
    return most / step * step;
}

ls_status ls_check_memory(ls_footprint need, size_t held_bytes) {
    const size_t needed_bytes = need.growing_bytes + need.fixed_bytes;
    if (needed_bytes <= held_bytes + UNCHECKED_BYTES) return LS_OK;
    const size_t left = ls_memory_left("");
    if (needed_bytes - held_bytes <= left) return LS_OK;

    const size_t room = left + held_bytes - ls_min_size(left + held_bytes, need.fixed_bytes);
    return ls_fail(LS_ERR_MEMORY,
                   "%zu atoms need %.0f MB of memory, and this process can have %.0f MB for them: about %zu "
                   "atoms at that density would fit",
                   need.atoms, (double)needed_bytes / 1e6, (double)(left + held_bytes) / 1e6,
                   ls_safe_atom_count((double)need.atoms * (double)room / (double)need.growing_bytes));
}
