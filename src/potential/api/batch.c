/* Many structures at a time: in waves on a device, or dealt to threads. */
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/team.h"
#include "potential/api/handles.h"
#include "potential/geometry/type_set.h"

enum { ATOMS_FOR_A_THREAD = 32 }; /* the fewest of a structure's atoms that keep a thread busy */

/* A structure, in the order of evaluation. */
typedef struct {
    size_t index;
    ls_type_set types;
    ls_typed_frame given;
} entry;

typedef struct {
    ls_workspace *workspace;
    size_t count, atom_count;
    ls_pool pool;
    entry *entries;
    ls_results *results;  /* the caller's, which lie `size` bytes apart */
    atomic_size_t blamed; /* the first entry that failed, or `count` */
} batch;

static ls_results *results_of(const batch *all, size_t index) {
    return (ls_results *)((char *)all->results + index * all->results->size);
}

/* Reading */

static ls_status read_entry(batch *all, const ls_atoms *first, size_t index) {
    const ls_atoms *given = (const ls_atoms *)((const char *)first + index * first->size);
    const ls_results *results = results_of(all, index);
    if (given->size != first->size || results->size != all->results->size)
        return ls_fail(LS_ERR_ARG, "its ls_atoms or its ls_results has another size than the first; start "
                                   "each from its _DEFAULTS macro");

    ls_atoms atoms = LS_ATOMS_DEFAULTS;
    int32_t *species = NULL;
    LS_CHECK(ls_options_read(&atoms, given, "ls_atoms"));
    LS_CHECK(ls_atoms_check(&atoms));
    if (!atoms.species) LS_CHECK(LS_POOL_ALLOC(&all->pool, species, atoms.atom_count));
    return ls_workspace_read_atoms(all->workspace, &atoms, species, &all->entries[index].given);
}

static int compare_types(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static int compare_entries(const void *a, const void *b) {
    const entry *one = a, *other = b;
    const int order = memcmp(one->types.at, other->types.at, sizeof one->types.at);
    return order ? order : (one->index > other->index) - (one->index < other->index);
}

/* A model of many elements may keep tables for only a few types at a time. So structures with the same few
 * types are put next to each other, after those that have many. */
static void order_by_types(batch *all) {
    for (entry *next = all->entries; next < all->entries + all->count; next++) {
        ls_type_set_add(&next->types, next->given.types, next->given.frame.atom_count);
        if (!ls_types_are_few(&next->types)) next->types = (ls_type_set){0};
        qsort(next->types.at, next->types.count, sizeof *next->types.at, compare_types);
        for (size_t k = 0; k < next->types.count; k++)
            next->types.at[k]++; /* 0 is then an empty place */
    }

    qsort(all->entries, all->count, sizeof *all->entries, compare_entries);
}

static ls_status read_batch(batch *all, const ls_atoms *atoms) {
    LS_CHECK(LS_POOL_ALLOC(&all->pool, all->entries, all->count));
    for (size_t k = 0; k < all->count; k++) {
        all->entries[k].index = k;
        const ls_status status = read_entry(all, atoms, k);
        if (status != LS_OK) all->blamed = k;
        LS_CHECK(status);
        all->atom_count += all->entries[k].given.frame.atom_count;
    }

    if (all->workspace->potential->spec->type_count > LS_FEW_TYPES) order_by_types(all);
    return LS_OK;
}

/* On the CPU */

/* If one thread ran this structure, the whole batch could keep (all atoms / its atoms) threads busy for
 * that time. The threads share the structure instead if it alone can keep more of them busy. */
static bool is_shared(const batch *all, size_t place) {
    const size_t atoms = all->entries[place].given.frame.atom_count;
    return ls_min_size(all->workspace->threads, atoms / ATOMS_FOR_A_THREAD) * atoms > all->atom_count;
}

static ls_status run_entry(batch *all, size_t place, ls_workspace *workspace) {
    const entry *next = &all->entries[place];
    const ls_status status = ls_workspace_run_on_cpu(workspace, &next->given,
                                                     &(ls_request){.results = results_of(all, next->index)});
    for (size_t first = all->blamed; status != LS_OK && place < first;)
        if (atomic_compare_exchange_weak(&all->blamed, &first, place)) break;
    return status;
}

static ls_status run_unless_shared(void *context, size_t place, size_t worker) {
    batch *all = context;
    return is_shared(all, place) ? LS_OK : run_entry(all, place, all->workspace->helpers[worker]);
}

static ls_status run_on_threads(batch *all) {
    ls_workspace *workspace = all->workspace;
    ls_workspace_options alone = LS_WORKSPACE_DEFAULTS;
    alone.skin = workspace->neighbours.skin;
    alone.device = "cpu";

    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    if (!workspace->helpers) LS_CHECK(LS_ALLOC(workspace->helpers, workspace->threads));
    for (size_t k = 0; k < workspace->threads; k++)
        if (!workspace->helpers[k])
            LS_CHECK(ls_workspace_create(workspace->potential, &alone, &workspace->helpers[k]));

    const ls_status status = ls_team_run(workspace->threads, all->count, run_unless_shared, all);

    /* The shared ones run even after a failure, so that the first faulty structure is blamed on any
     * threads. */
    for (size_t place = 0; place < all->blamed; place++)
        if (is_shared(all, place)) LS_CHECK(run_entry(all, place, workspace));
    return status;
}

/* On a device */

static ls_status run_in_waves(batch *all) {
    ls_typed_frame *frames;
    ls_request *requests;
    LS_CHECK(LS_POOL_ALLOC(&all->pool, frames, all->count));
    LS_CHECK(LS_POOL_ALLOC(&all->pool, requests, all->count));
    for (size_t k = 0; k < all->count; k++) {
        frames[k] = all->entries[k].given;
        requests[k].results = results_of(all, all->entries[k].index);
    }

    size_t blamed = all->count;
    const ls_status status =
        ls_workspace_run_on_device(all->workspace, frames, requests, all->count, &blamed);
    all->blamed = blamed;
    return status;
}

ls_status ls_workspace_evaluate_batch(ls_workspace *workspace, size_t count, const ls_atoms *atoms,
                                      ls_results *results, size_t *failed) {
    if (failed) *failed = count;
    if (count == 0) return LS_OK;
    LS_CHECK(ls_workspace_check(workspace, atoms, results));
    LS_CHECK(ls_workspace_occupy(workspace));

    const fenv_t modes = ls_float_modes_enter();
    batch all = {workspace, count, .results = results, .blamed = count};
    ls_status status = read_batch(&all, atoms);
    if (status == LS_OK) status = workspace->on_device ? run_in_waves(&all) : run_on_threads(&all);
    if (status != LS_OK && all.blamed < count) {
        const size_t index = all.entries[all.blamed].index;
        ls_prefix_error("structure %zu", index + 1);
        if (failed) *failed = index;
    }

    ls_pool_release(&all.pool);
    ls_float_modes_leave(&modes);
    workspace->is_in_use = false;
    return status;
}
