#include "potential/allegro/passes.h"

#include <math.h>

#include "base/dtype.h"
#include "potential/allegro/two_body.h"

static void lay_out_first_unit(ls_allegro_block_work *work, const ls_layout *layout) {
    const ls_allegro *network = work->network;
    const size_t edges = work->block.edge_count;
    if (work->tabulated) {
        const size_t width = ls_two_body_width(network);
        ls_quantity_lay_out(&work->two_body, layout, edges, width);
        work->two_body.data[LS_TANGENT] = ls_take_reals(layout, edges * width);
        work->units[0].mlp.exit = work->two_body;
        work->tensor_weights = ls_slice(work->two_body, ls_two_body_column(network, 0), 0);
        return;
    }
    ls_embedding_lay_out(&work->embedding, layout, &network->embedding, edges);
    ls_allegro_unit_lay_out(&work->units[0].mlp, layout, &network->units[0], edges);
    ls_quantity_lay_out(&work->tensor_weights, layout, edges, (network->l_max + 1) * network->tensor_width);
}

void ls_allegro_lay_out_block(ls_allegro_block_work *work, ls_scratch *scratch, bool for_gradient) {
    const ls_allegro *network = work->network;
    const ls_layout layout = {scratch, network->weights->kernels.element_size, for_gradient,
                              work->forces_only};
    const size_t edges = work->block.edge_count, atoms = work->block.atom_count,
                 harmonics = ls_harmonic_count(network->l_max);
    lay_out_first_unit(work, &layout);
    ls_quantity_lay_out(&work->tensors, &layout, edges, harmonics * network->tensor_width);
    ls_fixed_lay_out(&work->receiver_scales, &layout, atoms, 1);
    for (size_t k = 0; k < network->layer_count + 2; k++) {
        ls_allegro_unit_work *unit = &work->units[k];
        if (k > 0) ls_allegro_unit_lay_out(&unit->mlp, &layout, &network->units[k], edges);
        if (k >= network->layer_count) continue;
        ls_tensor_product_lay_out(&unit->product, &layout, &network->layers[k].product, &work->block);
        if (network->layers[k].to_environment)
            ls_quantity_lay_out(&unit->sums, &layout, atoms, harmonics * network->units[k].exit_width);
        else
            unit->sums = unit->product.environment;
    }
}

static bool is_forward(const ls_allegro_block_work *work) {
    return ls_is_forward(work->block.pass);
}

static void apply_chain(const ls_allegro_block_work *work, const ls_chain *chain, ls_rows rows,
                        ls_quantity in, ls_quantity out, bool accumulate) {
    ls_apply_matrix(
        ls_sweep_of(work->block.kernels, work->block.pass, rows, work->block.gradients, &chain->packed),
        &chain->packed, chain->matrix, in, out, accumulate);
}

static ls_rows all_edges(const ls_allegro_block_work *work) {
    return ls_block_sweep(&work->block, work->block.edge_count, NULL).rows;
}

static ls_quantity of_degree(ls_quantity whole, size_t l, size_t width) {
    return ls_slice(whole, l * l * width, width);
}

/* out[m] = Y[l, m] in, for some edges. If `in` is `shared` with other steps, a reverse pass adds to it. */
static void weigh_harmonics(const ls_allegro_block_work *work, ls_sweep edges, size_t l, size_t width,
                            ls_quantity in, ls_quantity out, bool shared) {
    const ls_block_pass *block = &work->block;
    const size_t count = block->geometry->harmonics.row_stride;
    ls_quantity harmonics = ls_slice(block->geometry->harmonics, block->first_edge * count + l * l, 1);
    if (l == 0) harmonics.data[LS_TANGENT] = NULL;
    edges.rows.components = ls_components(l);
    ls_apply_weights(edges, width, in, harmonics, out, shared && !is_forward(work));
    if (block->pass == LS_ADJOINT && l > 0)
        block->kernels->pointwise->add_dots(
            edges.rows, width, (ls_factors){ls_view_of(&in, LS_VALUE), ls_view_of(&out, LS_ADJOINT)},
            ls_block_edge_adjoints(block, 0) + l * l, count);
}

/* Steps. Each is given the number of a unit. */

static void embed(const ls_allegro_block_work *work, size_t k) {
    ls_apply_embedding(&work->block, &work->network->embedding, &work->embedding, work->units[k].mlp.entry);
}

/* In place of unit 0's embedding, MLP and chains. */
static void look_up(const ls_allegro_block_work *work, size_t k) {
    (void)k;
    const ls_block_pass *block = &work->block;
    const ls_quantity *rows = &work->two_body;
    if (is_forward(work))
        ls_two_body_look_up(work->network, block, rows);
    else
        block->kernels->pointwise->add_dots(
            all_edges(work), rows->row_stride,
            (ls_factors){ls_view_of(rows, LS_TANGENT), ls_view_of(rows, LS_ADJOINT)},
            ls_block_edge_adjoints(block, 0), block->geometry->harmonics.row_stride);
}

/* In reverse the readout comes first, and so sets what the others add to. */
static void enter_unit(const ls_allegro_block_work *work, size_t k) {
    const ls_allegro_unit *unit = &work->network->units[k];
    const size_t layers = work->network->layer_count;
    const size_t first = work->tabulated;
    const ls_quantity entry = work->units[k].mlp.entry;
    for (size_t from = first; from < k; from++)
        apply_chain(work, &unit->from_units[from], all_edges(work), work->units[from].mlp.exit, entry,
                    is_forward(work) ? from > first : k <= layers);
    if (k <= layers)
        apply_chain(work, &unit->from_tensors, all_edges(work), work->units[k - 1].product.out, entry,
                    is_forward(work) ? k > first : k < layers);
    if (work->tabulated)
        ls_apply_scaled(ls_block_sweep(&work->block, work->block.edge_count, NULL),
                        ls_padded(unit->from_units[0].matrix.outputs), 1,
                        ls_slice(work->two_body, ls_two_body_column(work->network, k), 0), entry);
}

static void run_unit(const ls_allegro_block_work *work, size_t k) {
    const ls_mlp *mlp = &work->network->units[k].mlp;
    const ls_packed *packed = mlp->first < mlp->end ? &mlp->linear.packed : NULL;
    ls_apply_mlp(ls_block_sweep(&work->block, work->block.edge_count, packed), mlp, &work->units[k].mlp.tape,
                 work->units[k].mlp.entry, work->units[k].mlp.exit);
}

static void weigh_tensors(const ls_allegro_block_work *work, size_t k) {
    apply_chain(work, &work->network->to_tensors, all_edges(work), work->units[k].mlp.exit,
                work->tensor_weights, !is_forward(work));
}

static void embed_tensors(const ls_allegro_block_work *work, size_t k) {
    (void)k;
    const size_t width = work->network->tensor_width;
    for (size_t l = 0; l <= work->network->l_max; l++)
        weigh_harmonics(work, ls_block_sweep(&work->block, work->block.edge_count, NULL), l, width,
                        ls_slice(work->tensor_weights, l * width, 0), of_degree(work->tensors, l, width),
                        false);
}

static void sum_edges(const ls_allegro_block_work *work, size_t k) {
    const ls_allegro *network = work->network;
    const bool folded = network->layers[k].to_environment;
    const size_t width = folded ? network->units[k].exit_width : network->tensor_width;
    for (size_t atom = 0; atom < work->block.atom_count; atom++)
        for (size_t l = 0; l <= network->l_max; l++)
            weigh_harmonics(
                work, ls_atom_sweep(&work->block, atom), l, width,
                ls_slice(work->units[k].mlp.exit, folded ? 0 : network->scalar_width + l * width, 0),
                of_degree(ls_one_row(work->units[k].sums, atom), l, width), folded);
}

static void form_environment(const ls_allegro_block_work *work, size_t k) {
    const ls_allegro *network = work->network;
    for (size_t l = 0; network->layers[k].to_environment && l <= network->l_max; l++)
        apply_chain(work, &network->layers[k].to_environment[l],
                    (ls_rows){.count = work->block.atom_count, .components = ls_components(l)},
                    of_degree(work->units[k].sums, l, network->units[k].exit_width),
                    of_degree(work->units[k].product.environment, l, network->tensor_width), false);
}

static void multiply_tensors(const ls_allegro_block_work *work, size_t k) {
    ls_apply_tensor_product(&work->block, &work->network->layers[k].product, &work->units[k].product,
                            work->receiver_scales, k ? work->units[k - 1].product.out : work->tensors);
}

/* Each pair of atoms has two edges, hence the root of 2. */
static void sum_energies(const ls_allegro_block_work *work, size_t k) {
    const ls_block_pass *block = &work->block;
    const ls_quantity *energies = &work->units[k].mlp.exit;
    ls_sweep cleared = ls_block_sweep(block, is_forward(work) ? block->atom_count : block->edge_count, NULL);
    if (is_forward(work)) cleared.rows.first = block->first_atom;
    ls_clear(cleared, is_forward(work) ? &work->outputs : energies);
    for (size_t atom = 0; atom < block->atom_count; atom++)
        ls_apply_scaled(ls_atom_sweep(block, atom), LS_LANES,
                        M_SQRT1_2 * work->network->receiver_scales[ls_block_type(block, atom)], *energies,
                        ls_one_row(work->outputs, block->first_atom + atom));
}

/* The steps that go with a unit, in order. */
static void run_steps(const ls_allegro_block_work *work, size_t k) {
    const bool first = k == 0, looked_up = first && work->tabulated,
               has_layer = k < work->network->layer_count;
    void (*const steps[])(const ls_allegro_block_work *, size_t) = {
        looked_up ? look_up
        : first   ? embed
                  : enter_unit,
        looked_up ? NULL : run_unit,
        first && !looked_up ? weigh_tensors : NULL,
        first ? embed_tensors : NULL,
        has_layer ? sum_edges : NULL,
        has_layer ? form_environment : NULL,
        has_layer ? multiply_tensors : NULL,
        k > work->network->layer_count ? sum_energies : NULL,
    };
    for (size_t i = 0; i < LS_COUNT(steps); i++) {
        const size_t step = is_forward(work) ? i : LS_COUNT(steps) - 1 - i;
        if (steps[step]) steps[step](work, k);
    }
}

void ls_allegro_run_pass(ls_allegro_block_work *work, ls_pass pass, const ls_gradients *gradients) {
    ls_block_pass *block = &work->block;
    block->pass = pass;
    block->gradients = gradients;
    for (size_t atom = 0; pass == LS_VALUE && atom < block->atom_count; atom++)
        ls_real_set(block->kernels->dtype, work->receiver_scales.data[LS_VALUE], atom,
                    work->network->receiver_scales[ls_block_type(block, atom)]);
    if (work->tabulated && pass == LS_ADJOINT)
        ls_clear(ls_block_sweep(block, block->edge_count, NULL), &work->two_body);
    const size_t units = work->network->layer_count + 2;
    for (size_t i = 0; i < units; i++)
        run_steps(work, is_forward(work) ? i : units - 1 - i);
}
