#include "potential/networks/allegro/network.h"

static size_t mlp_count(const ls_allegro *network) {
    return network->layer_count + 2;
}

static void apply_chain(ls_net *net, ls_slice in, size_t components, const ls_chain *chain, ls_slice out) {
    ls_net_linear(net, in, components, chain->packed, chain->matrix, LS_NO_KEY, out);
}

static ls_slice of_degree(ls_slice whole, size_t l, size_t width) {
    return ls_part(whole, l * l * width, width);
}

/* About half of the products act on what follows from an edge's length and two types alone: MLP 0's exit,
 * and the chains that start there. A row of those has the exit, and then a part for each MLP. That part is
 * the tensors' weights for MLP 0, and for each later one, MLP 0's term in its entry. */

static const ls_chain *two_body_chain(const ls_allegro *network, size_t index) {
    return index ? &network->mlps[index].from_mlps[0] : &network->to_tensors;
}

static size_t two_body_width(const ls_allegro *network, size_t index) {
    return ls_padded(two_body_chain(network, index)->matrix.outputs);
}

static size_t two_body_column(const ls_allegro *network, size_t index) {
    size_t column = network->mlps[0].exit_width;
    for (size_t k = 0; k < index; k++)
        column += two_body_width(network, k);
    return column;
}

static ls_slice run_first_mlp(ls_net *net, const ls_allegro *network, ls_row_space space) {
    return ls_net_mlp(net, &network->mlps[0].mlp, ls_net_embedding(net, space, &network->embedding), NULL);
}

static ls_net list_two_body(const ls_allegro *network) {
    ls_net net = ls_net_of_lengths(two_body_column(network, mlp_count(network)));
    const ls_slice exit = run_first_mlp(&net, network, LS_POINTS);
    ls_net_add(&net, exit, network->mlps[0].exit_width, ls_net_output());
    for (size_t k = 0; k < mlp_count(network); k++)
        apply_chain(&net, exit, 1, two_body_chain(network, k),
                    ls_part(ls_net_output(), two_body_column(network, k), 0));
    return net;
}

/* The whole network */

typedef struct {
    ls_net net;
    const ls_allegro *network;
    bool is_tabulated; /* then exits[0] is the start of a whole two-body row */
    ls_slice exits[LS_MAX_LAYERS + 2];
    ls_slice tensors; /* the latest */
} builder;

static void embed_tensors(builder *b) {
    const ls_allegro *network = b->network;
    const size_t width = network->tensor_width;
    const ls_slice weights = b->is_tabulated ? ls_part(b->exits[0], two_body_column(network, 0), 0)
                                             : ls_net_rows(&b->net, LS_EDGES, two_body_width(network, 0));
    if (!b->is_tabulated) apply_chain(&b->net, b->exits[0], 1, &network->to_tensors, weights);

    b->tensors = ls_net_rows(&b->net, LS_EDGES, ls_harmonic_count(network->l_max) * width);
    for (size_t l = 0; l <= network->l_max; l++)
        ls_net_harmonics(&b->net, ls_part(weights, l * width, 0), l, width, of_degree(b->tensors, l, width));
}

/* If the MLP's exit is a hidden layer, its chains come after the sum over edges. */
static ls_slice sum_environment(builder *b, size_t k) {
    const ls_allegro *network = b->network;
    const ls_chain *chains = network->layers[k].to_environment;
    const size_t harmonics = ls_harmonic_count(network->l_max);
    const size_t width = chains ? network->mlps[k].exit_width : network->tensor_width;
    const ls_slice sums = ls_net_rows(&b->net, LS_ATOMS, harmonics * width);
    for (size_t l = 0; l <= network->l_max; l++)
        ls_net_harmonics(&b->net, ls_part(b->exits[k], chains ? 0 : network->scalar_width + l * width, 0), l,
                         width, of_degree(sums, l, width));
    if (!chains) return sums;

    const ls_slice environment = ls_net_rows(&b->net, LS_ATOMS, harmonics * network->tensor_width);
    for (size_t l = 0; l <= network->l_max; l++)
        apply_chain(&b->net, of_degree(sums, l, width), ls_components(l), &chains[l],
                    of_degree(environment, l, network->tensor_width));
    return environment;
}

/* A later MLP takes in the exits of all before it, and but for the readout, the tensors' even scalars. */
static void run_mlp(builder *b, size_t k) {
    const ls_allegro *network = b->network;
    const ls_allegro_mlp *own = &network->mlps[k];
    const size_t width = two_body_width(network, k);
    const ls_slice entry = ls_net_rows(&b->net, LS_EDGES, width);
    if (b->is_tabulated)
        ls_net_add(&b->net, ls_part(b->exits[0], two_body_column(network, k), 0), width, entry);
    for (size_t from = b->is_tabulated; from < k; from++)
        apply_chain(&b->net, b->exits[from], 1, &own->from_mlps[from], entry);
    if (k <= network->layer_count) apply_chain(&b->net, b->tensors, 1, &own->from_tensors, entry);

    b->exits[k] = ls_net_mlp(&b->net, &own->mlp, entry, NULL);
}

static ls_net list_operations(const ls_allegro *network, bool is_tabulated) {
    builder b = {ls_net_of_atoms(network->l_max), network, .is_tabulated = is_tabulated};
    const size_t readout = network->layer_count + 1;
    b.exits[0] = is_tabulated ? ls_net_look_up(&b.net, two_body_column(network, mlp_count(network)))
                              : run_first_mlp(&b.net, network, LS_EDGES);
    embed_tensors(&b);

    const ls_slice scales = ls_net_by_type(&b.net, network->receiver_scales, 1);
    for (size_t k = 0; k < network->layer_count; k++) {
        const ls_slice environment = sum_environment(&b, k);
        b.tensors =
            ls_net_tensor_product(&b.net, &network->layers[k].product, b.tensors, environment, scales);
        run_mlp(&b, k + 1);
    }

    run_mlp(&b, readout);
    ls_net_scale(&b.net, b.exits[readout], LS_LANES, ls_net_by_type(&b.net, network->energy_scales, 1),
                 ls_net_output());
    return b.net;
}

ls_status ls_allegro_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines) {
    ls_allegro *network;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network, 1));
    LS_CHECK(ls_allegro_declare(weights, spec, network));
    *routines = (ls_routines){.shapes = network};

    ls_net net = list_operations(network, false);
    LS_CHECK(ls_routines_take(&weights->pool, &net, routines));

    /* Bumps have kinks in their fourth derivative, which a table's check is not made for. */
    if (spec->allegro.embedding != LS_EMBED_BESSEL) return LS_OK;
    routines->two_body_width = two_body_column(network, mlp_count(network));
    net = list_two_body(network);
    LS_CHECK(ls_routines_take_two_body(&weights->pool, &net, routines));
    net = list_operations(network, true);
    return ls_routines_take_tabulated(&weights->pool, &net, routines);
}
