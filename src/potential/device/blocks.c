#include "potential/device/blocks.h"

#include "atoms/neighbours.h"
#include "potential/program/lean.h"

ls_status ls_blocks_place(ls_blocks *self, ls_pool *pool, const ls_routine *routine, ls_dtype dtype,
                          bool has_ghosts) {
    ls_placement *placement = &self->placements[has_ghosts];
    self->placement = placement;
    if (placement->routine) return LS_OK;

    const bool has_reverse = routine->calls.at[routine->calls.count - 1].pass == LS_ADJOINT;
    if (!routine->convolves || !has_reverse)
        return ls_place_routine(pool, routine, dtype, (ls_placing){.has_ghosts = has_ghosts}, placement);

    ls_lean_routine *lean;
    LS_CHECK(LS_POOL_ALLOC(pool, lean, 1));
    LS_CHECK(ls_make_lean(pool, routine, has_ghosts, lean));
    return ls_place_routine(pool, &lean->routine, dtype, (ls_placing){has_ghosts, .cuts = lean->cuts},
                            placement);
}

/* The most rows that kernels/blocks.cl gives a block, provided that its last atom has at most
 * LS_MAX_NEIGHBOURS edges. */
static size_t block_rows(int kind, size_t rows) {
    if (kind == LS_ATOM_ROWS) return 3 * rows / 2 / LS_BLOCKS + 1;
    return ls_min_size(3 * rows / LS_BLOCKS + LS_MAX_NEIGHBOURS, rows);
}

size_t ls_blocks_bytes(const ls_blocks *self, const size_t rows[LS_ROW_KINDS]) {
    const size_t of_block[LS_ROW_KINDS] = {[LS_ATOM_ROWS] = block_rows(LS_ATOM_ROWS, rows[LS_ATOM_ROWS]),
                                           [LS_EDGE_ROWS] = block_rows(LS_EDGE_ROWS, rows[LS_EDGE_ROWS])};
    return ls_arena_bytes(&self->banks, rows) + ls_arena_bytes(&self->widest, of_block);
}

static void add_cutting(const ls_binding *whole, ls_job_view extents, ls_job_view spoilt) {
    const ls_job_rows one = ls_one_row();
    const size_t edges = block_rows(LS_EDGE_ROWS, whole->rows[LS_EDGES].capacity);
    ls_schedule_add(whole->schedule, &one,
                    &(ls_job_draft){{LS_JOB_CUT_BLOCKS, .inputs = (int32_t)edges},
                                    (size_t)LS_CUTS * LS_BLOCKS,
                                    .out = {extents, spoilt}});
}

/* Only a network that convolves has more than one stretch, and its arrays all go by atom. */
void ls_blocks_begin(ls_blocks *self, const ls_binding *whole, size_t offset) {
    const ls_placement *placement = self->placement;
    self->banks = self->widest = (ls_arena){LS_WORK_BUFFER, .used = offset};
    ls_job_rows atoms = whole->rows[LS_ATOMS];
    atoms.arena = &self->banks;

    for (size_t bank = LS_OWNED_BANK; bank <= LS_ALL_ATOMS_BANK; bank++) {
        const ls_address start = ls_take_rows(&atoms, placement->row_bytes[bank]);
        for (size_t array = LS_GIVEN_ARRAYS; array < placement->routine->array_count; array++)
            if (placement->places[array].bank == bank)
                whole->arrays[array] = start + (ls_address)(atoms.capacity * placement->places[array].before);
    }

    add_cutting(whole, ls_whole_view(self->extents, 0), (ls_job_view){0});
    ls_schedule_fence(whole->schedule);
}

ls_binding ls_block_begin(ls_blocks *self, const ls_binding *whole, const ls_stretch *stretch, int links,
                          size_t block) {
    self->current = (ls_arena){LS_WORK_BUFFER, .used = self->banks.used};
    ls_binding binding = *whole;
    binding.placement = self->placement;
    binding.links = links;

    /* Arrays of the previous block are forgotten, so that this one takes its own. */
    for (size_t array = 0; array < whole->routine->array_count; array++)
        if (ls_is_block_array(&binding, array)) whole->arrays[array] = 0;

    const size_t index = (size_t)(2 * stretch->has_ghosts + links) * LS_BLOCKS + block;
    const ls_address extents = self->extents + (ls_address)(index * sizeof(ls_block_extents));
    binding.rows[LS_ATOMS].extent = extents + (ls_address)offsetof(ls_block_extents, atoms);
    binding.rows[LS_EDGES].extent = extents + (ls_address)offsetof(ls_block_extents, edges);
    for (ls_job_rows *rows = &binding.rows[LS_ATOMS]; rows <= &binding.rows[LS_EDGES]; rows++) {
        rows->arena = &self->current;
        rows->capacity = block_rows(rows->kind, rows->capacity);
        rows->is_block = true;
    }
    return binding;
}

void ls_block_end(ls_blocks *self, const ls_binding *whole) {
    ls_arena *widest = &self->widest;
    ls_schedule_fence(whole->schedule);

    widest->used = ls_max_size(widest->used, self->current.used);
    widest->array_count = ls_max_size(widest->array_count, self->current.array_count);
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
        widest->row_bytes[kind] = ls_max_size(widest->row_bytes[kind], self->current.row_bytes[kind]);
}

void ls_blocks_end(const ls_binding *whole) {
    add_cutting(whole, (ls_job_view){0}, ls_bind_array(whole, LS_OUTPUT + LS_VALUE));
}
