/* Evaluation from a host's own neighbour list. */
#include <math.h>

#include "atoms/lattice.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/team.h"
#include "potential/api/handles.h"

static ls_status check_domain(const ls_workspace *workspace, const ls_domain *domain) {
    if (domain->owned_count > LS_MAX_ATOMS || domain->ghost_count > LS_MAX_ATOMS - domain->owned_count)
        return ls_fail(LS_ERR_INPUT, "%zu atoms and %zu ghosts in a domain: the limit is %d in all",
                       domain->owned_count, domain->ghost_count, LS_MAX_ATOMS);
    const size_t atom_count = domain->owned_count + domain->ghost_count;
    if ((atom_count && !domain->species) || (domain->pair_count && !(domain->pairs && domain->vectors)))
        return ls_fail(LS_ERR_ARG, "ls_domain needs species, pairs and vectors");
    if (domain->ghost_count && !domain->exchange && workspace->potential->exchange_size)
        return ls_fail(LS_ERR_ARG, "the domain has ghosts but no exchange, which this model needs");
    return ls_workspace_check_species(workspace, domain->species, atom_count);
}

/* A full list has a pair of owned atoms twice. Of an atom's opposite images, this takes the one ahead: a
 * host's rounding may differ between the two, so a component near zero does not decide. */
static bool is_second_mention(const ls_pair *pair) {
    if (pair->first != pair->second) return pair->first > pair->second;
    int c = 0;
    while (c < 2 && fabs(pair->vector[c]) < LS_MIN_DISTANCE / 2)
        c++;
    return pair->vector[c] < 0;
}

static ls_status collect_pairs(ls_workspace *workspace, const ls_domain *domain, size_t *count) {
    const size_t atom_count = domain->owned_count + domain->ghost_count;
    const double cutoff = workspace->potential->spec->r_max;
    *count = 0;
    for (size_t p = 0; p < domain->pair_count; p++) {
        const double *v = domain->vectors + 3 * p, square = ls_dot3(v, v);
        const ls_pair pair = {domain->pairs[2 * p], domain->pairs[2 * p + 1], .vector = {v[0], v[1], v[2]}};
        if ((size_t)pair.first >= atom_count || (size_t)pair.second >= atom_count)
            return ls_fail(LS_ERR_ARG, "pairs[%zu] is (%d, %d), but the domain has %zu atoms with its ghosts",
                           p, pair.first, pair.second, atom_count);
        if (!isfinite(square))
            return ls_fail(LS_ERR_INPUT, "vectors[%zu] is (%g, %g, %g), expected a finite length", p, v[0],
                           v[1], v[2]);
        const bool from_ghost = (size_t)pair.first >= domain->owned_count;
        if (square >= cutoff * cutoff || (from_ghost && (size_t)pair.second >= domain->owned_count)) continue;
        if (square < LS_MIN_DISTANCE * LS_MIN_DISTANCE)
            return ls_fail(LS_ERR_INPUT, "the atoms of pairs[%zu], (%d, %d), are on the same spot", p,
                           pair.first, pair.second);
        if (domain->full && is_second_mention(&pair)) continue;
        if (*count == workspace->pair_capacity)
            LS_CHECK(LS_RESERVE(workspace->pairs, workspace->pair_capacity, *count + 1));
        workspace->pairs[(*count)++] = pair;
    }
    return LS_OK;
}

typedef struct {
    const ls_domain *domain;
    ls_status status;
} exchanges;

static void exchange(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width) {
    exchanges *host = context;
    if (host->status == LS_OK)
        host->status = host->domain->exchange(host->domain->exchange_context, reverse, dtype, rows, width);
}

static ls_status evaluate(ls_workspace *workspace, const ls_domain *domain, const ls_request *request) {
    LS_CHECK(check_domain(workspace, domain));
    exchanges host = {domain, LS_OK};
    ls_system system = {
        .atom_count = domain->owned_count + domain->ghost_count,
        .owned_count = domain->owned_count,
        .types = domain->species,
        .exchange = domain->exchange ? exchange : NULL,
        .exchange_context = &host,
    };
    LS_CHECK(ls_request_velocities(request, &system));
    LS_CHECK(collect_pairs(workspace, domain, &system.pair_count));
    system.pairs = workspace->pairs;
    ls_prediction prediction;
    LS_CHECK(ls_evaluate_system(workspace->evaluator, &system, 0, &prediction));
    if (host.status != LS_OK) return ls_fail(host.status, "the host's exchange of ghosts failed");
    prediction.energy_std = NAN; /* the spreads of the domains do not add up to that of the whole */
    return ls_workspace_deliver(workspace, &system, &prediction, request);
}

static ls_status evaluate_alone(ls_workspace *workspace, const ls_domain *domain, ls_request request) {
    LS_CHECK(ls_workspace_check(workspace, domain, request.results));
    ls_domain given = LS_DOMAIN_DEFAULTS;
    LS_CHECK(ls_options_read(&given, domain, "ls_domain"));
    LS_CHECK(ls_workspace_occupy(workspace));

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = evaluate(workspace, &given, &request);
    ls_float_modes_leave(&modes);
    workspace->is_in_use = false;
    return status;
}

ls_status ls_workspace_evaluate_domain(ls_workspace *workspace, const ls_domain *domain,
                                       ls_results *results) {
    return evaluate_alone(workspace, domain, (ls_request){.results = results});
}

ls_status ls_workspace_domain_heat_flux(ls_workspace *workspace, const ls_domain *domain,
                                        const double *velocities, ls_results *results, double flux[3]) {
    if (!flux) return ls_fail(LS_ERR_ARG, "the place for the heat flux is NULL");
    return evaluate_alone(workspace, domain, (ls_request){results, .velocities = velocities, .flux = flux});
}
