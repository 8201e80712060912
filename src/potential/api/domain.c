/* Evaluation from a host's own neighbour list. */
#include <math.h>

#include "base/options.h"
#include "base/team.h"
#include "potential/api/handles.h"

static ls_status check_domain(const ls_workspace *workspace, const ls_domain *domain) {
    if (domain->owned_count > LS_MAX_ATOMS || domain->ghost_count > LS_MAX_ATOMS - domain->owned_count)
        return ls_fail(LS_ERR_INPUT, "%zu atoms and %zu ghosts in a domain: the limit is %d in all",
                       domain->owned_count, domain->ghost_count, LS_MAX_ATOMS);
    if (domain->pair_count >= INT32_MAX || domain->position_count >= INT32_MAX)
        return ls_fail(LS_ERR_INPUT, "%zu pairs and %zu positions in a domain: the limit is %d of each",
                       domain->pair_count, domain->position_count, INT32_MAX - 1);

    const size_t atom_count = domain->owned_count + domain->ghost_count;
    if ((atom_count && !domain->species) ||
        (domain->pair_count && (!domain->pairs || !domain->vectors == !domain->positions)))
        return ls_fail(LS_ERR_ARG, "ls_domain needs species, pairs, and either vectors or positions");
    if (domain->inner_count > domain->owned_count)
        return ls_fail(LS_ERR_ARG, "inner_count is %zu, but the domain owns %zu atoms", domain->inner_count,
                       domain->owned_count);
    if (domain->ghost_count && !domain->exchange && workspace->potential->exchange_size)
        return ls_fail(LS_ERR_ARG, "the domain has ghosts but no exchange, which this model needs");
    return ls_workspace_check_species(workspace, domain->species, atom_count);
}

/* The first failure of the host's exchange. The executors cannot stop for one, so it is reported at the
 * end. */
typedef struct {
    const ls_domain *domain;
    ls_status status;
} exchanges;

static void exchange(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width) {
    exchanges *host = context;
    if (host->status == LS_OK)
        host->status = host->domain->exchange(host->domain->exchange_context, reverse, dtype, rows, width);
}

static ls_status run_on_cpu(ls_workspace *workspace, const ls_domain *domain, ls_system *system,
                            ls_prediction *prediction) {
    ls_host_list *list = &workspace->host_list;
    ls_evaluator_make_way(workspace->evaluator);
    LS_CHECK(ls_host_list_measure(list, domain, workspace->potential->spec->r_max));

    system->pairs = list->pairs;
    system->pair_count = list->pair_count;
    ls_evaluator_lend_pairs(workspace->evaluator, list->pairs);
    return ls_evaluate_system(workspace->evaluator, system, 0, prediction);
}

static ls_status run_on_device(ls_workspace *workspace, const ls_domain *domain, const ls_system *system,
                               ls_request *request, ls_prediction *prediction) {
    ls_host_list *list = &workspace->host_list;
    const ls_listed_domain listed = {
        .system = *system,
        .inner_count = domain->inner_count,
        .pairs = list->listed,
        .pair_count = list->listed_count,
        .version = list->version,
        .points = domain->positions ? domain->positions : domain->vectors,
        .point_count = domain->positions ? domain->position_count : domain->pair_count,
    };

    const ls_want want = request->results->atom_virials ? LS_WANT_ATOM_VIRIALS : LS_WANT_FORCES;
    const ls_status status = ls_device_evaluator_run_domain(workspace->on_device, &listed, want, prediction);

    /* The device does not say which pair is at fault, so the CPU measures them too. */
    if (status == LS_ERR_INPUT) LS_CHECK(ls_host_list_measure(list, domain, 0));
    if (status == LS_OK && want == LS_WANT_ATOM_VIRIALS)
        request->found_virials = ls_device_evaluator_atom_virials(workspace->on_device, 0);
    return status;
}

static ls_status evaluate(ls_workspace *workspace, const ls_domain *domain, ls_request *request) {
    ls_host_list *list = &workspace->host_list;
    if (!domain->same_pairs) ls_host_list_forget(list); /* even if this domain is then refused */
    LS_CHECK(check_domain(workspace, domain));

    exchanges host = {domain, LS_OK};
    ls_system system = {
        .atom_count = domain->owned_count + domain->ghost_count,
        .owned_count = domain->owned_count,
        .types = domain->species,
        .exchange = domain->exchange ? exchange : NULL,
        .exchange_context = &host,
    };
    LS_CHECK(ls_request_velocities(request, system.atom_count, &system.velocities));
    LS_CHECK(ls_host_list_take(list, domain));

    ls_prediction prediction;
    LS_CHECK(workspace->on_device ? run_on_device(workspace, domain, &system, request, &prediction)
                                  : run_on_cpu(workspace, domain, &system, &prediction));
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
