/* Cuts a frame into blocks, and shares them among threads. Each block's weight gradients start from zero and
 * are added in order to the first's, which are the frame's. So the cut is part of the arithmetic, and looks
 * at the frame alone. */
#include <string.h>

#include "base/team.h"
#include "potential/allegro/passes.h"
#include "potential/allegro/two_body.h"
#include "potential/architecture.h"

enum {
    BLOCK_EDGES = 100,
    BLOCK_ATOMS = 64,        /* a block ends at either count */
    BLOCKS_FOR_A_THREAD = 4, /* between two additions to the frame's gradients */
};

/* A frame whose VALUE and ADJOINT arrays need more than this keeps none for a gradient, and computes them
 * again. The bits are the same. */
enum { KEPT_BYTES = 256 << 20 };

typedef struct {
    ls_block_pass block;
    size_t kept_offset;
} placed_block;

typedef struct {
    const ls_allegro *network;
    const ls_geometry *geometry;
    ls_allegro_unit_work *measured_units;

    size_t block_count;
    placed_block *blocks;
    bool forces_only, tabulated, keeps;
    ls_scratch kept;
    ls_worker_rooms rooms;
    ls_gradient_parts parts;

    /* This pass. */
    ls_quantity outputs;
    const ls_gradients *gradients;
    size_t first_block;
} allegro_work;

static ls_status create_work(ls_pool *pool, const void *network, const ls_geometry *geometry, void **out) {
    allegro_work *work;
    LS_CHECK(LS_POOL_ALLOC(pool, work, 1));
    *out = work;
    work->network = network;
    work->geometry = geometry;
    return LS_POOL_ALLOC(pool, work->measured_units, work->network->layer_count + 2);
}

static ls_block_pass before_first(const allegro_work *work) {
    return (ls_block_pass){.kernels = &work->network->weights->kernels, .geometry = work->geometry};
}

static bool next_block(ls_block_pass *block) {
    const ls_graph *graph = block->geometry->graph;
    block->first_atom += block->atom_count;
    block->first_edge += block->edge_count;
    block->atom_count = block->edge_count = 0;
    while (block->first_atom + block->atom_count < graph->system.owned_count &&
           block->atom_count < BLOCK_ATOMS && block->edge_count < BLOCK_EDGES)
        block->edge_count =
            (size_t)graph->by_receiver.starts[block->first_atom + ++block->atom_count] - block->first_edge;
    return block->atom_count > 0;
}

static ls_allegro_block_work arrays_of(const allegro_work *work, ls_block_pass block,
                                       ls_allegro_unit_work *units) {
    return (ls_allegro_block_work){work->network,     block,           work->outputs,
                                   work->forces_only, work->tabulated, .units = units};
}

static size_t bytes_of(const allegro_work *work, ls_block_pass block, bool for_gradient) {
    ls_scratch measure = {0};
    ls_allegro_block_work arrays = arrays_of(work, block, work->measured_units);
    ls_allegro_lay_out_block(&arrays, &measure, for_gradient);
    return measure.used;
}

static ls_allegro_unit_work *take_units(const allegro_work *work, ls_scratch *room) {
    return ls_scratch_take(room, work->network->layer_count + 2, sizeof(ls_allegro_unit_work));
}

static void lay_out(void *context, const ls_layout *layout) {
    allegro_work *work = context;
    size_t total = 0;
    ls_block_pass largest = before_first(work);
    work->forces_only = layout->forces_only;
    work->tabulated = layout->forces_only && ls_two_body_is_usable(work->network);
    work->block_count = 0;
    for (ls_block_pass block = before_first(work); next_block(&block); work->block_count++) {
        if (!layout->for_gradient && !layout->forces_only) total += bytes_of(work, block, false);
        largest.atom_count = ls_max_size(largest.atom_count, block.atom_count);
        largest.edge_count = ls_max_size(largest.edge_count, block.edge_count);
    }
    ls_scratch room = {0};
    take_units(work, &room);
    if (layout->for_gradient) {
        room.used += bytes_of(work, largest, true);
        work->parts = ls_gradient_parts_lay_out(work->network->weights, layout->scratch,
                                                BLOCKS_FOR_A_THREAD * ls_team_size());
    } else {
        work->keeps = !layout->forces_only && total <= KEPT_BYTES;
        work->kept.capacity = work->keeps ? total : 0;
        LS_TAKE(layout->scratch, work->blocks, work->block_count);
        LS_TAKE(layout->scratch, work->kept.base, work->kept.capacity);
    }
    work->rooms = ls_scratch_take_rooms(layout->scratch,
                                        room.used + (work->keeps ? 0 : bytes_of(work, largest, false)));
}

static void place_blocks(const allegro_work *work) {
    size_t offset = 0;
    placed_block *placed = work->blocks;
    for (ls_block_pass block = before_first(work); next_block(&block);) {
        *placed++ = (placed_block){block, offset};
        if (work->keeps) offset += bytes_of(work, block, false);
    }
}

static void run_block(void *context, size_t index, size_t worker) {
    const allegro_work *work = context;
    const placed_block *placed = &work->blocks[work->first_block + index];
    ls_scratch room = ls_room_of(work->rooms, worker), kept = work->kept;
    ls_allegro_block_work arrays = arrays_of(work, placed->block, take_units(work, &room));
    memset(arrays.units, 0, room.used);
    kept.used = placed->kept_offset;
    ls_allegro_lay_out_block(&arrays, work->keeps ? &kept : &room, false);
    if (!work->gradients || !work->keeps) {
        ls_allegro_run_pass(&arrays, LS_VALUE, NULL);
        ls_allegro_run_pass(&arrays, LS_ADJOINT, NULL);
    }
    if (!work->gradients) return;

    const ls_gradients part = ls_gradient_part(&work->parts, index);
    ls_gradients_reset(&part);
    ls_allegro_lay_out_block(&arrays, &room, true);
    ls_allegro_run_pass(&arrays, LS_TANGENT, NULL);
    ls_allegro_run_pass(&arrays, LS_SECOND, placed == work->blocks ? work->gradients : &part);
}

static void run(void *context, ls_quantity outputs, const ls_gradients *gradients) {
    allegro_work *work = context;
    work->outputs = outputs;
    work->gradients = gradients;
    work->first_block = 0;
    if (!gradients) {
        place_blocks(work);
        ls_team_share(work->block_count, run_block, work);
        return;
    }
    for (size_t count; work->first_block < work->block_count; work->first_block += count) {
        const size_t helpers = ls_team_idle();
        count = ls_min_size(helpers ? BLOCKS_FOR_A_THREAD * (helpers + 1) : 1,
                            work->block_count - work->first_block);
        ls_team_share(count, run_block, work);
        ls_gradients_add(gradients, &work->parts, count);
    }
}

const ls_architecture_ops ls_allegro_ops = {ls_allegro_declare, create_work, lay_out, run};
